package report

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/schema"
)

func TestSpansMarkWhatDiffersAndShowTheInvisible(t *testing.T) {
	long := strings.Repeat("é", 100)
	for _, c := range [][3]string{
		{"12.50", "12.05", "12.[50]"},
		{"a ", "a", "a[<·>]"},
		{"a b", "a\u00a0b", "a[<·>]b"},
		{"a\u200b\u202eb\n\xff", "ab\n\xff", `a[<U+200B>][<U+202E>]b<\n><\xff>`},
		{"e\u0301", "\u00e9", "[e][<U+0301>]"},
		{"é", "è", "[é]"},
		{"Ą", "Ä", "[Ą]"},
		{"aa", "aaa", "aa"},
		{"", "x", "[<empty>]"},
		{long + "A" + long, long + "B" + long, "<… 70 more>" + long[:60] + "[A]" + long[:60] + "<… 70 more>"},
	} {
		var got strings.Builder
		for _, s := range spans(&c[0], &c[1], true) {
			if s.Sign {
				s.Text = "<" + s.Text + ">"
			}
			if s.Marked {
				s.Text = "[" + s.Text + "]"
			}
			got.WriteString(s.Text)
		}
		if got.String() != c[2] {
			t.Errorf("%q against %q: got %s, want %s", c[0], c[1], &got, c[2])
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	for _, c := range [][2]string{
		{code("*a*\n<b>"), "`*a* <b>`"},
		{code("a\\|`<b>"), "<code>a&#92;&#124;&#96;&#60;b&#62;</code>"},
		{prose("[a](b) <i> |"), `\[a\](b) \<i\> \|`},
		{prose("ask @admin"), "`ask @admin`"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestARareKindOfChangeIsSampled(t *testing.T) {
	if got := sampleSizes(schema.Summary{Changed: 1e6, Added: 2}, 10); got != [3]int64{8, 0, 2} {
		t.Errorf("got %v", got)
	}
}

func TestEachTableGetsASafeFileOfItsOwn(t *testing.T) {
	taken := map[string]bool{}
	for _, c := range [][2]string{{"public.orders", "public.orders"}, {"../a/{{b}}#", "__a___b___"}, {"PUBLIC.ORDERS", "PUBLIC.ORDERS-2"}} {
		if got := tableFile("out/d.csv", c[0], taken); got != "out/d."+c[1]+".csv" {
			t.Errorf("%s: got %s", c[0], got)
		}
	}
}

func TestRechecksAndRejectsAreSaidWithTheVerdict(t *testing.T) {
	s := schema.Summary{Status: schema.Incomplete, Removed: 1, Unconfirmed: true, Recheck: &schema.RecheckSummary{Rounds: 2, Settled: 5, Unsettled: 1}}
	var page strings.Builder
	_ = Page{Summary: s}.Print(&page)
	for _, text := range []string{page.String(), strings.Join(notes(s), " ")} {
		if !strings.Contains(text, "5 settled") || !strings.Contains(text, "1 unsettled") || !strings.Contains(text, "added rows are unconfirmed") {
			t.Errorf("got %s", text)
		}
	}
}
