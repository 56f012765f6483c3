package report

import (
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/schema"
)

func TestContrastShowsWhatTheEyeWouldMiss(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range []struct {
		left, right *string
		want        string
	}{
		{new("12.50"), new("12.05"), `12.50 12.05`},
		{new("a"), new("a "), `"a" "a "`},
		{nil, new("NULL"), `NULL "NULL"`},
		{nil, new(""), `NULL ""`},
		{new("a b"), new("a\u00a0b"), `"a b" "a\u00a0b"`},
		{new("ab"), new("a\u200bb"), `"ab" "a\u200bb"`},
		{new("\u00e9"), new("e\u0301"), `"\u00e9" "e\u0301"`},
		{new("ok"), new("\x1b[2J\n\xff"), `"ok" "\x1b[2J\n\xff"`},
		{new(long + "A" + long), new(long + "B"), `…xxxxxAxxxxxxxxxxxx… …xxxxxB`},
	} {
		if left, right := contrast(c.left, c.right, 20); left+" "+right != c.want {
			t.Errorf("got %s %s, want %s", left, right, c.want)
		}
	}
}

func TestAPageEscapesEverythingFromTheData(t *testing.T) {
	const hostile = "\x1b]0;x\a\u202e"
	cells := []Cell{{Column: hostile, Key: true, Left: new(hostile)}, {Column: hostile + "2", Changed: true, Left: new(hostile)}}
	var page strings.Builder
	err := Page{
		Job: schema.Job{Left: schema.Side{Location: hostile}, Out: schema.Files{hostile}},
		Summary: schema.Summary{
			Status: schema.Different, Key: []string{hostile}, Changed: 1, Removed: 1,
			Left:    schema.SideSummary{ExtraColumns: []string{hostile}},
			Columns: map[string]schema.ColumnSummary{hostile: {Changed: 1}},
		},
		First: []Difference{{"changed", cells}, {"removed", cells}},
	}.Print(&page)
	if err != nil || strings.ContainsAny(page.String(), "\x1b\a\u202e") || !strings.Contains(page.String(), `\x1b]0;x\a\u202e`) {
		t.Errorf("got %q, %v", page.String(), err)
	}
}

func TestTheMeterGivesSpeedAndTimeLeft(t *testing.T) {
	var m meter
	start, s := time.Unix(0, 0), screen{width: 66}
	m.line(s, schema.Progress{Step: "cancel", Tasks: 8, Rows: 10e6, Expected: 100e6}, start)
	got := m.line(s, schema.Progress{Step: "cancel", Tasks: 8, Done: 2, Rows: 30e6, Expected: 100e6}, start.Add(3*time.Second))
	if want := "Comparing ━━━───────  30%  30M rows  6.67M rows/s  11s left"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[int64]string{1: "under 0.01%", 2500: "0.25%", 999_999: "99.99%", 1_000_000: "100%"} {
		if got := percent(part, 1_000_000); got != want {
			t.Errorf("%d: got %s, want %s", part, got, want)
		}
	}
}
