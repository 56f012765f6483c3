package schema

import (
	"strings"
	"testing"
	"time"
)

func TestJudge(t *testing.T) {
	sides := func(s Summary) Summary {
		s.Left.Rows, s.Right.Rows, s.Status = 1000, 999, Different
		return s
	}
	extra := Summary{Left: SideSummary{ExtraColumns: []string{"note"}}}
	for _, c := range []struct {
		failIf  string
		summary Summary
		alerts  string
	}{
		{"different > 0.1%", Summary{Removed: 1}, ""},
		{"different >= .1 %", Summary{Removed: 1}, "different >= .1 %, as it is 1 of 1000 rows"},
		{"Added > 0 OR changed>2", Summary{Changed: 3, Removed: 9}, "changed>2, as it is 3"},
		{"different > 5", extra, "extra_columns > 0, as it is 1"},
		{"extra_columns > 1", extra, ""},
		{"different > 5", Summary{Tables: map[string]Summary{"a": extra, "b": extra}}, "extra_columns > 0, as it is 2"},
		{"different > 5", Summary{Tables: map[string]Summary{"a": {Only: "left"}}}, "extra_tables > 0, as it is 1"},
	} {
		job, s := Job{FailIf: c.failIf}, sides(c.summary)
		job.Judge(&s)
		if got := strings.Join(s.Alerts, "; "); job.validateAlerts() != nil || got != c.alerts || s.Passed != (got == "") || s.Status != Different {
			t.Errorf("%s: got %+v, want the alerts %q", c.failIf, s, c.alerts)
		}
	}
	for _, bad := range []string{"different", "different < 1", "different > -1", "different > 1,000", "added > 0 and removed > 0", "extra_columns > 1%", " "} {
		if (&Job{FailIf: bad}).validateAlerts() == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestAParameterStaysAValue(t *testing.T) {
	for _, value := range []string{"", "..", ".x", "a/b", `a\b`, "*", "a?", "[a]", "{a}", "a#b", "@b", "~", "a\n", "%2e%2e", "a&b"} {
		if got, err := Fill("@lake/{{v}}/x.csv", map[string]string{"v": value}); err == nil {
			t.Errorf("%q gave %s", value, got)
		}
	}
	if got, _ := Fill("https://h/{{v}}?q={{ v }}", map[string]string{"v": "a/b&c d"}); got != "https://h/a%2Fb%26c%20d?q=a%2Fb%26c%20d" {
		t.Errorf("got %s", got)
	}
	if got, err := Fill("https://h/a/{{v}}/b", map[string]string{"v": ".."}); err == nil {
		t.Errorf("got %s", got)
	}
}

func TestTodayIsInTheZoneOfTheScheduleOrElseOfTheJob(t *testing.T) {
	at := time.Date(2024, 2, 29, 23, 30, 0, 0, time.UTC)
	for zone, want := range map[string]string{"": "2024-02-29", "America/Lima": "2024-02-28"} {
		job := Job{Timezone: "Asia/Tokyo", Params: map[string]string{"day": "yesterday"}}
		if job.Freeze(job.Today(at, zone)); job.Params["day"] != want {
			t.Errorf("in %q, got %v", zone, job.Params)
		}
	}
}
