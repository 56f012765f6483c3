package causes

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trial is two files, and the rest of a job as YAML.
type trial struct {
	left, right, job string
	memory           int64
}

// resolve does what the workflow does.
func (c trial) resolve(t testing.TB) (*diff.Run, schema.Summary) {
	t.Helper()
	job, err := schema.ParseJob([]byte(cmp.Or(c.job, "{}")))
	must(t, err)
	access, err := connections.Load("")
	must(t, err)
	access.Dir = t.TempDir()
	for side, text := range []string{c.left, c.right} {
		name := schema.Sides[side] + map[bool]string{true: ".jsonl", false: ".csv"}[text[0] == '{']
		job.Sides()[side].Location = name
		must(t, os.WriteFile(filepath.Join(access.Dir, name), []byte(text), 0o600))
	}
	run := &diff.Run{Store: store.Dir(t.TempDir()), Job: job, Memory: cmp.Or(c.memory, 64<<20)}
	run.Sources, err = sides.Open(access, job, run.Store, run.Memory)
	must(t, err)
	outline, err := run.Plan(t.Context())
	must(t, err)
	for stages := []diff.Stage{{Step: diff.Cancel, Tasks: outline.Shards}}; len(stages) > 0; {
		stage := stages[0]
		for index := range max(stage.Tasks, outline.Shards) {
			if slices.Contains(stage.Only, index) || stage.Only == nil && index < stage.Tasks {
				_, err := run.Do(t.Context(), diff.Task{Step: stage.Step, Index: index})
				must(t, err)
			}
		}
		if stages = stages[1:]; stage.Step == diff.Cancel {
			stages, err = run.Check(t.Context())
			must(t, err)
		}
	}
	summary, err := run.Summarise(t.Context(), nil)
	must(t, err)
	return run, summary
}

func (c trial) findings(t testing.TB) schema.Findings {
	t.Helper()
	run, summary := c.resolve(t)
	findings, err := Of(t.Context(), run, summary)
	must(t, err)
	return findings
}

// column makes a file of an id and a column of values, given with | between them.
func column(name, values string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	_ = w.Write([]string{"id", name})
	for i, value := range strings.Split(values, "|") {
		_ = w.Write([]string{fmt.Sprint(i + 1), value})
	}
	w.Flush()
	return text.String()
}

func keyed(left, right string) trial {
	return trial{left: column("v", left), right: column("v", right), job: "key: [id]\n"}
}

// expect checks that one cause explains every difference, and that its rule accepts them. No kind means no cause.
func (c trial) expect(t *testing.T, kind, says string) {
	t.Helper()
	causes := c.findings(t).Causes
	if kind == "" {
		if len(causes) > 0 {
			t.Errorf("found %+v", causes)
		}
		return
	}
	if len(causes) != 1 || causes[0].Kind != kind || causes[0].Rows != causes[0].Of || !strings.Contains(causes[0].Text+" "+causes[0].Option+" "+causes[0].Rule, says) {
		t.Fatalf("found %+v, want all explained by %s with %q", causes, kind, says)
	}
	if rule := causes[0].Rule; rule != "" {
		c.job += rule
		if _, summary := c.resolve(t); summary.Status != schema.Equal {
			t.Errorf("%s leaves the sides %s", rule, summary.Status)
		}
	}
}

func TestCausesInAColumn(t *testing.T) {
	for _, c := range []struct{ name, left, right, kind, says string }{
		{"a time zone", "2024-01-01 10:00|2024-06-02 23:30", "2024-01-01 18:00|2024-06-03 07:30", "time_shift", "8h later: a time zone?"},
		{"a zone facing none", "2024-01-01 18:00|2024-06-03 07:30", "2024-01-01T10:00Z|2024-06-02T23:30Z", "time_shift", "timezone: Etc/GMT-8"},
		{"half an hour", "2024-01-01 15:30|2024-06-03 07:30", "2024-01-01T10:00Z|2024-06-03T02:00Z", "time_shift", "5h30m earlier"},
		{"summer time", "2024-01-01 10:00|2024-06-02 10:00:00.5|2024-07-01 00:00", "2024-01-01 11:00|2024-06-02 12:00:00.5|2024-07-01 02:00", "time_shift", "Europe/Berlin"},
		{"summer time facing a zone", "2024-01-01T10:00Z|2024-06-02T10:00Z", "2024-01-01 05:00|2024-06-02 06:00", "time_shift", "timezone: America/New_York"},
		{"one moved time", "2024-01-01 10:00", "2024-01-01 18:00", "", ""},
		{"several shifts", "2024-01-01 10:00|2024-01-02 10:00|2024-01-03 10:00", "2024-01-01 18:00|2024-01-02 13:00|2024-01-03 10:01", "", ""},
		{"milliseconds", "2024-01-01 10:00:00.123456|2024-01-01 10:00:01.999999", "2024-01-01 10:00:00.123|2024-01-01 10:00:01.999", "lost_precision", "--tolerance v=1ms"},
		{"only the date", "2024-01-01 10:20:30|2024-01-02 23:10:00", "2024-01-01|2024-01-02", "lost_precision", "only the date"},
		{"other fractions", "2024-01-01 10:00:00.123456|2024-01-01 10:00:01.999999", "2024-01-01 10:00:00.125|2024-01-01 10:00:01.997", "", ""},
		{"a float32", "0.1|1234.56789", "0.10000000149011612|1234.5679", "lost_precision", "32-bit"},
		{"a double", "9007199254740993|0.3|1234567890123456789", "9007199254740992|0.30000000000000004|1234567890123450000", "lost_precision", "15 digits"},
		{"neighbouring identifiers", "123456789012345678|223456789012345671", "123456789012345679|223456789012345673", "", ""},
		{"cents on large amounts", "1234567.81|2234567.81", "1234567.82|2234567.83", "", ""},
		{"rounding", "1.234|-5.675|9.999", "1.23|-5.68|10.00", "rounding", "--tolerance v=0.005"},
		{"cutting", "1.239|-5.675|9.999", "1.23|-5.67|9.99", "rounding", "cut to 2 decimal places"},
		{"one round number", "10.04", "10", "", ""},
		{"wrong rounding", "1.234|5.675", "1.24|5.66", "", ""},
		{"cents", "19.9|0.05|-7", "1990|5|-700", "factor", `"v * 100"`},
		{"signs", "19.9|-3", "-19.9|3", "factor", "times -1"},
		{"tax", "19.99|1234.56|777.77", "23.79|1469.13|925.55", "factor", "times 1.19, rounded to 2"},
		{"one changed number", "10", "20", "", ""},
		{"one change, repeated", "10|10|10", "20|20|20", "", ""},
		{"a constant gap", "1000|1001|1002|1003", "1200|1201|1202|1203", "", ""},
		{"truncated", "Alexandria|Köln-Ehrenfeld", "Alexa|Köln-", "truncated", "the right is cut off after 5"},
		{"one longer name", "Anna", "Ann", "", ""},
		{"a suffix", "ab (old)|cd (old)", "ab|cd", "", ""},
		{"case", "Straße|a", "STRASSE|A", "case", "ignore_case"},
		{"other letters", "résumé", "RESUME", "", ""},
		{"spaces", "a |\u00a0b|5 ", "a|b|5", "spaces", "trim"},
		{"inner spaces", "a  b|c\r\nd", "a b|c\nd", "spaces", "regexReplace"},
		{"case and spaces", "a |b ", "A|B", "case", "trim: true"},
		{"joined words", "a b", "ab", "", ""},
		{"Unicode form", "caf\u00e9", "cafe\u0301", "unicode_form", "NFD"},
		{"a lost accent", "caf\u00e9", "cafe", "", ""},
		{"mis-decoded", "Köln|é", "KÃ¶ln|Ã©", "encoding", "the right is utf-8 text that was read as windows-1252"},
		{"question marks", "K?ln|??", "Köln|福州", "encoding", "the left has ?"},
		{"a question", "Köln?", "Köln", "", ""},
		{"leading zeros", "00123|007", "123|7", "leading_zeros", "--as v=number"},
		{"trailing zeros", "1230", "123", "", ""},
		{"a token for NULL", `\N|\N`, "|", "null", `--left-null '\N'`},
		{"one emptied value", "x", "", "", ""},
		{"a column that was not loaded", "x|y", "|", "missing", "the right has no value"},
		{"decimal commas", "19,90|1234,5", "19.90|1234.5", "number_spelling", `--left-columns 'v: {decimal: ","}'`},
		{"thousands", "1234.5", "1,234.50", "number_spelling", `--right-columns 'v: {thousands: ","}'`},
		{"points between thousands", "1.234,5|7,5", "1234.5|7.5", "number_spelling", `thousands: "."`},
		{"two spellings", "1.234,5", "1,234.50", "number_spelling", "--right-columns"},
		{"brackets", "(5.00)", "-5", "number_spelling", "type: number"},
		{"another number", "19,90", "19.91", "", ""},
		{"day first", "03/04/2024", "2024-04-03", "date_spelling", "format: dd/mm/yyyy"},
		{"month first", "2024-03-04|2024-12-31", "3/4/2024|12/31/2024", "date_spelling", "--right-columns 'v: {format: mm/dd/yyyy}'"},
		{"points and a clock", "03.04.24 17:05:09", "2024-04-03T17:05:09", "date_spelling", "dd.mm.yy hh:mm:ss"},
		{"month names", "3 Apr 2024|12 December 2023", "2024-04-03|2023-12-12", "date_spelling", "dd mmm yyyy"},
		{"a meridiem", "Apr 3, 2024 5:05 PM", "2024-04-03 17:05", "date_spelling", "mmm dd, yyyy hh:mm am/pm"},
		{"bare digits", "20240403", "2024-04-03", "date_spelling", "yyyymmdd"},
		{"day against month", "03/04/2024|25/12/2024", "04/03/2024|12/25/2024", "date_spelling", "--right-columns"},
		{"another day", "03/04/2024", "2024-04-05", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			keyed(c.left, c.right).expect(t, c.kind, c.says)
		})
	}
}

func lines(header string, from, to int, line func(i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := from; i <= to; i++ {
		if row := line(i); row != "" {
			text.WriteString(row + "\n")
		}
	}
	return text.String()
}

// without makes two files of 200 rows, of which the right lacks some.
func without(line func(i int) string, lacks func(i int) bool) trial {
	return trial{job: "key: [id]\n", left: lines("id,at", 1, 200, line), right: lines("id,at", 1, 200, func(i int) string {
		return map[bool]string{false: line(i)}[lacks(i)]
	})}
}

func TestCausesAcrossColumnsAndRows(t *testing.T) {
	const key = "key: [id]\n"
	numbered := func(i int) string { return fmt.Sprintf("%d,2024-01-%02d 10:00", i, 1+i%28) }
	hashed := func(i int) string { return fmt.Sprintf("%xk,2024-01-%02d 10:00", i*7919, 1+i%28) }
	middle := func(i int) bool { return i >= 95 && i <= 120 }
	for _, c := range []struct {
		name string
		trial
		kind, says string
	}{
		{"NULL against empty", trial{left: `{"id":1,"v":null}` + "\n" + `{"id":2,"v":"x"}`, right: `{"id":1,"v":""}` + "\n" + `{"id":2,"v":"x"}`, job: key}, "null", "the right has empty text"},
		{"swapped", trial{left: "id,lat,lon\n1,1.5,2\n2,3,4\n", right: "id,lat,lon\n1,2.0,1.5\n2,4,3\n", job: key}, "swapped", "lat and lon"},
		{"flags that both flip", trial{left: "id,a,b\n1,y,n\n2,n,y\n", right: "id,a,b\n1,n,y\n2,y,n\n", job: key}, "", ""},
		{"odd names", trial{left: column("Unit Price", "1.5|2"), right: column("unit_price", "150|200"), job: key}, "factor", `$env["Unit Price"]`},
		{"the right's own name", trial{left: column("Day", "2024-04-03"), right: column("d a y", "03.04.2024"), job: key}, "date_spelling", `"d a y"`},
		{"keys in another case", trial{left: "id,v\nab,1\ncd,2\n", right: "id,v\nAB,1\nCD,2\n", job: key}, "key_spelling", "ignore_case"},
		{"keys without zeros", trial{left: "id,v\n001,1\n020,2\n", right: "id,v\n1,1\n20,2\n", job: key}, "key_spelling", "--as id=number"},
		{"keys with a fraction", trial{left: "id,v\n1.0,1\n2.0,2\n", right: "id,v\n1,1\n2,2\n", job: key}, "key_spelling", "--as id=number"},
		{"keys with thousands", trial{left: "id,v\n1.000,1\n2.500,2\n", right: "id,v\n1000,1\n2500,2\n", job: key}, "key_spelling", "thousands"},
		{"a date in the key", trial{left: "id,v\n2024-03-04,1\n", right: "id,v\n03/04/2024,1\n", job: key}, "key_spelling", "--right-columns 'id: {format: mm/dd/yyyy}'"},
		{"other keys", trial{left: "id,v\nab,1\n03/04/2024,2\n", right: "id,v\nba,1\n2024-04-05,2\n", job: key}, "", ""},
		{"no key", trial{left: "n;day;amount\na;03/04/2024;1,234\nb;05/04/2024;2,500\n", right: "n,day,amount\na,2024-03-04,1.234\nb,2024-05-04,2.5\n"}, "key_spelling", `--left-columns 'amount: {decimal: ","}'`},
		{"no key, and thousands", trial{left: "n;amount\na;1234.5\nb;7\n", right: "n;amount\na;1.234,5\nb;7\n"}, "key_spelling", "--right-columns"},
		{"a range of keys", without(numbered, middle), "range", "from 95 to 120"},
		{"a range of references", without(func(i int) string { return fmt.Sprintf("INV-%04d,x", i) }, middle), "range", "from INV-0095 to INV-0120"},
		{"a range of dates as keys", without(func(i int) string { return fmt.Sprintf("2024-%02d-%02d,x", 1+i/28, 1+i%28) }, func(i int) bool { return i > 30 && i < 40 }), "range", "from 2024-02-04 to 2024-02-12"},
		{"scattered keys", without(numbered, func(i int) bool { return i%3 == 0 }), "", ""},
		{"a missing day", without(hashed, func(i int) bool { return i%28 == 6 }), "range", "at on 2024-01-07"},
		{"scattered days", without(hashed, func(i int) bool { return i%3 == 0 }), "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.expect(t, c.kind, c.says)
		})
	}
}

func TestTheEncodingIsNamedWhereTheJobChoseIt(t *testing.T) {
	c := keyed("Köln", "Köln")
	c.job += "right: {encoding: windows-1252}"
	if causes := c.findings(t).Causes; len(causes) != 1 || causes[0].Option != "--right-encoding utf-8" {
		t.Errorf("found %+v", causes)
	}
}

func TestRandomEditsHaveNoCause(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		file := func() string {
			return lines("id,quantity,amount,at,word", 1, 40, func(i int) string {
				return fmt.Sprintf("%d,%d,%.2f,2024-01-%02d %02d:00,%c%c", i, 1+random.IntN(9), 1000*random.Float64(), 1+random.IntN(3), random.IntN(24), 'a'+random.IntN(4), 'a'+random.IntN(4))
			})
		}
		trial{left: file(), right: file(), job: "key: [id]"}.expect(t, "", "")
	}
}

func TestSharesAreExactOverAllTheDifferences(t *testing.T) {
	const rows = 20_000
	c := trial{memory: 1 << 20, job: "key: [id]\nshards: 4",
		left: lines("id,name,rare", 1, rows, func(i int) string { return fmt.Sprintf("k%d,name %[1]d,x", i) }),
		right: lines("id,name,rare", 1, rows, func(i int) string {
			formats := []string{"k%d,NAME %[1]d", "k%d,NAME %[1]d", "k%d, name %[1]d", "k%d,other", "K%d,name %[1]d"}
			return fmt.Sprintf(formats[i%5], i) + map[bool]string{false: ",x", true: ",X"}[i == 15_000]
		})}
	var got []string
	for _, cause := range c.findings(t).Causes {
		got = append(got, fmt.Sprint(cause.Kind, cause.Columns, cause.Rows, cause.Of))
	}
	if want := []string{"case[name] 8000 16000", "spaces[name] 4000 16000", "case[rare] 1 1", "key_spelling[id] 4000 4000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTotalsAreExact(t *testing.T) {
	big := strings.Repeat("9", 30)
	got := trial{job: "key: [id]",
		left:  "id,amount,wide,note\n1,0.10,900000000000000000,a\n2,0.20," + big + ",5\n3,7,1,c\n4,,0.5,d\n",
		right: "id,amount,wide,note\n1,0.11,900000000000000000,a\n2,0.20," + big + ",6\n3,7,1,c\n5,-1.005,,e\n"}.findings(t).Totals
	want := []schema.Total{
		{Column: "amount", Left: "0.300", Right: "-0.695", Gap: "-0.995"},
		{Column: "wide", Left: "1000000000000899999999999999999.5", Right: "1000000000000899999999999999999.0", Gap: "-0.5"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	many := func(n int) string {
		return lines("id,v", 1, 100, func(i int) string { return fmt.Sprint(i, ",", 900000000000000000+n) })
	}
	if got := (trial{left: many(0), right: many(1), job: "key: [id]"}).findings(t).Totals; got[0].Left != "90000000000000000000" || got[0].Gap != "100" {
		t.Errorf("past 64 bits, got %v", got)
	}
}

func TestSuggestedKeys(t *testing.T) {
	file := func(header string, rows, edit int, line func(i, edit int) string) string {
		return lines(header, 1, rows, func(i int) string { return line(i, edit) })
	}
	for _, c := range []struct {
		header string
		rows   int
		line   func(i, edit int) string
		want   string
	}{
		{"city,order_id,amount", 1, func(i, edit int) string { return fmt.Sprint("Wien,", i, ",", edit) }, "order_id"},
		{"status,name,amount", 9000, func(i, edit int) string { return fmt.Sprint(i%3, ",n", i, ",", i+edit*1e6) }, "name"},
		{"shop,receipt,amount", 9000, func(i, edit int) string { return fmt.Sprint(i/90, ",", i%90, ",", edit) }, "shop,receipt"},
		{"a,b,c", 50, func(i, edit int) string { return fmt.Sprint(i%2, ",", i%3, ",", edit) }, ""},
	} {
		got := trial{left: file(c.header, c.rows, 0, c.line), right: file(c.header, c.rows, 1, c.line)}.findings(t).SuggestedKey
		if strings.Join(got, ",") != c.want {
			t.Errorf("%s: got %v, want %s", c.header, got, c.want)
		}
	}
}

// A hint must never end a run, whatever the values are.
func TestAwkwardValuesInEveryPair(t *testing.T) {
	values := strings.Split("|0|-0|-|.|1e400|1e-400|1E+11|1e99999|NaN|infinity|-infinity|9223372036854775807|-9223372036854775808|0.000000000000000000000001|"+
		"0000-01-01|9999-12-31 23:59:59.999999999999|1969-12-31|00/00/0000|99999999|Mon 1 x 2|1/2/3 4:56|?|\ufffd|(|%s|"+strings.Repeat("7", 1200), "|")
	var left, right []string
	for _, a := range values {
		left, right = append(left, slices.Repeat([]string{a}, len(values))...), append(right, values...)
	}
	trials := []trial{{left: column("v", strings.Join(values[:14], "|")), right: column("v", strings.Join(values[14:], "|")), job: "key: [v]"}}
	for from := 0; from < len(left); from += samplePairs { // So few are all sampled.
		to := min(from+samplePairs, len(left))
		c := keyed(strings.Join(left[from:to], "|"), strings.Join(right[from:to], "|"))
		trials = append(trials, c, trial{left: c.left, right: c.right})
	}
	for _, c := range trials {
		for _, cause := range c.findings(t).Causes {
			if _, err := schema.ParseJob([]byte(cmp.Or(cause.Rule, "{}"))); err != nil || cause.Rows > cause.Of {
				t.Errorf("%+v: %v", cause, err)
			}
		}
	}
}
