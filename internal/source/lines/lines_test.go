package lines

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/schema"
)

func zip(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	filetest.Must(t, w.Close())
	return out.String()
}

func TestConformance(t *testing.T) {
	for name, options := range map[string]schema.Side{
		"pattern": {Pattern: `#(?P<id>-?\d+) <(?P<name>.*)>(?: (?P<score>\S+))?`, HeaderRow: 1, SkipFooter: 2},
		"widths":  {Widths: []string{"8", "60", "5"}, SkipFooter: 2},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				var texts [3]string
				for i, newline := range []string{"\r\n", "\n", "\r"} {
					lines := []string{fmt.Sprintf("%-8s%-60s%s", "id", "name", "score")}
					for r := len(rows) * i / 3; r < len(rows)*(i+1)/3; r++ {
						// A line cannot hold a line end, nor a width its padding.
						rows[r].Name = strings.NewReplacer("\n", "¶", "\r", "¶").Replace(rows[r].Name)
						cells := rows[r].Text()
						line := fmt.Sprintf("#%s <%s> %s", cells[0], cells[1], cells[2])
						if name == "widths" {
							rows[r].Name = strings.TrimSpace(fmt.Sprintf("%.60s", rows[r].Name))
							line = fmt.Sprintf("%8s%-60s%5s", cells[0], rows[r].Name, cells[2])
						}
						lines = append(lines, strings.TrimRight(line, " "))
					}
					texts[i] = strings.Join(append(lines, strings.Repeat("the end ", 5*len(rows)+1), "#1 <a> 2"), newline)
				}
				dir := filetest.Write(t, map[string]string{"0.txt": texts[0], "1.gz": zip(t, texts[1]), "2.txt": texts[2]})
				return filetest.Source(dir, format{options})
			})
		})
	}
}

func TestLines(t *testing.T) {
	pair, named := `(?P<a>\w+)=(?P<b>\S+)?`, []string{"a:2", "b: 3"}
	for _, c := range []struct {
		text, want string
		options    schema.Side
	}{
		{"\xef\xbb\xbfx=1\r\n\r\n \r\ny=", "[a b] [[x 1] [y ]] 2 <nil>", schema.Side{Pattern: pair}},
		{"x=1\ry=2\r", "[a b] [[x 1] [y 2]] 0 <nil>", schema.Side{Pattern: pair}},
		{"x=1\r", "[a b] [[x 1]] 0 <nil>", schema.Side{Pattern: pair}},
		{"", "[a b] [] 0 <nil>", schema.Side{Pattern: pair}},
		{"x=1\ny=2 more\n", "a.txt line 2 does not match the pattern", schema.Side{Pattern: pair}},
		{"x=1\n y=2\n", "a.txt line 2 does not match the pattern", schema.Side{Pattern: pair}},
		{"ab\n", "[a] [[ab]]", schema.Side{Pattern: `a|(?P<a>ab)`}},
		{"aXbx\n", "[a] [[aXbx]]", schema.Side{Pattern: `(?i)(?P<a>(.x)+)`}},
		{"title\n\nx=NA\nsum\n\n", "[a b] [[x <null>]] 1 <nil>", schema.Side{Pattern: pair, HeaderRow: 2, SkipFooter: 1, Null: new("NA")}},
		{"x=1\n", "has no line 2", schema.Side{Pattern: pair, HeaderRow: 2}},
		{"x=\xe9\n", "line 1 is not UTF-8", schema.Side{Pattern: pair}},
		{"x\x00=\x001\x00", "line 1 is not UTF-8", schema.Side{Pattern: pair}},
		{"x=1\n", "no named group", schema.Side{Pattern: `(\w+)`}},
		{"x=1\n", "pattern is not usable", schema.Side{Pattern: `(?P<a>x))|(y`}},
		{"x=1\n", "delimiter is set", schema.Side{Pattern: pair, Delimiter: "="}},
		{"福州é 1    \n 2\n", "[a b] [[福州 é 1] [2 ]] 0 <nil>", schema.Side{Widths: named}},
		{"\xb8\xa3\xd6\xdd  1\n", "[a b] [[福州 1]] 0 <nil>", schema.Side{Widths: named, Encoding: "gbk"}},
		{"\xff\xfe1\x00 \x00\xe9\x00\n\x00", "[a b] [[1 é]] 0 <nil>", schema.Side{Widths: named}},
		{"1 234\n1 2345\n", "line 2 has text past character 5", schema.Side{Widths: named}},
		{"\nid\r\n1 234\r\n", "[id column2] [[1 234]] 0 <nil>", schema.Side{Widths: []string{"2", "3"}}},
		{"a long title\nidv\n1 2\n", "line 1 is the header, but has text past", schema.Side{Widths: []string{"2", "3"}}},
		{"a long title\nidv\n1 2\n", "[id v] [[1 2]] 0 <nil>", schema.Side{Widths: []string{"2", "3"}, HeaderRow: 2}},
		{"1\n", "names only some", schema.Side{Widths: []string{"a:2", "3"}}},
		{"1\n", `width "a:0" is not usable`, schema.Side{Widths: []string{"a:0"}}},
	} {
		got, err := filetest.Read(t, filetest.Source(filetest.Write(t, map[string]string{"a.txt": c.text}), format{c.options}))
		text := fmt.Sprint(err)
		if err == nil {
			text = fmt.Sprint(got.Names(), got.Rows, got.Blank, got.Why)
		}
		if !strings.Contains(text, c.want) {
			t.Errorf("%q reads as %s, want %s", c.text, text, c.want)
		}
	}
}

func randomText(random *rand.Rand, pieces []string, most int) (text string) {
	for range random.IntN(most + 1) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestTrimAgreesWithStrings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		line := randomText(random, []string{" ", "       ", "a", "!"}, 10)
		from := random.IntN(len(line) + 1)
		to := from + random.IntN(len(line)-from+1)
		if start, end := trim([]byte(line), from, to); line[start:end] != strings.Trim(line[from:to], " ") {
			t.Fatalf("%q from %d to %d is trimmed to %q", line, from, to, line[start:end])
		}
	}
}

func randomExpression(random *rand.Rand, depth int) (expression string) {
	atoms := []string{"a", "b", "ab", " ", "é", ".", `\d`, `\S`, `\w`, "[^a]", "[aé]", `\pL`, "^", "$", ""}
	repeats := []string{"", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}"}
	for range 1 + random.IntN(3) {
		atom := "(?:" + atoms[random.IntN(len(atoms))] + ")"
		if depth > 0 && random.IntN(2) == 0 {
			atom = "(" + randomExpression(random, depth-1) + ")"
		}
		expression += atom + repeats[random.IntN(len(repeats))] + "|"[:random.IntN(6)/5]
	}
	return expression
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(2, 2)), 0
	for range 5000 {
		expression := "(?P<all>" + randomExpression(random, 2) + ")"
		c, _, err := newPattern(expression)
		filetest.Must(t, err)
		for p, try := c.(*pattern), 0; p.quick != nil && try < 40; try++ {
			line := []byte(randomText(random, []string{"a", "a", "b", " ", "1", "é", "日"}, 6))
			got, sure := p.quick.match(line)
			want := p.whole.FindSubmatchIndex(line)
			if sure && ((got == nil) != (want == nil) || got != nil && !slices.Equal(got[2:], want[2:])) {
				t.Fatalf("%s on %q gives %v, want %v", expression, line, got, want)
			} else if sure && got != nil {
				matched++
			}
		}
	}
	if matched < 5000 {
		t.Errorf("only %d lines matched", matched)
	}
}

func TestMatcherGivesUpOnExponentialWork(t *testing.T) {
	c, _, err := newPattern(`(?P<a>` + strings.Repeat(`(a*)`, 30) + `)b`)
	filetest.Must(t, err)
	if _, why := c.cut([]byte(strings.Repeat("a", 500))); why == "" || c.(*pattern).quick.budget >= 0 {
		t.Errorf("the line is rejected for %q, with work to spare", why)
	}
}
