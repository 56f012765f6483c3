package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// finished waits for n finished runs whose IDs have a prefix, and returns them by ID.
func (s *site) finished(prefix string, n int) map[string]schema.Summary {
	s.t.Helper()
	found := map[string]schema.Summary{}
	until(s.t, fmt.Sprint(n, " runs of ", prefix), func() bool {
		time.Sleep(300 * time.Millisecond)
		var all []struct{ Summary *schema.Summary }
		must(s.t, json.Unmarshal([]byte(s.do("env -u TEMPORAL_ADDRESS tieout runs --json")), &all))
		for _, run := range all {
			if run.Summary != nil && strings.HasPrefix(run.Summary.Run, prefix) {
				found[run.Summary.Run] = *run.Summary
			}
		}
		return len(found) >= n
	})
	return found
}

func (s *site) schedules() (all []starter.Scheduled) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.do("tieout schedule list --json")), &all))
	return all
}

func TestSchedules(t *testing.T) {
	s := newSite(t).withCluster(false)
	s.write("data/a.csv", "id\n1\n")
	for _, day := range []string{"2024-03-29", "2024-03-30", "2024-03-31"} {
		s.write("data/"+day+".csv", "id\n1\n")
	}
	s.worker()

	// Half past midnight in Paris is the day before in UTC, and the clocks there went forward on 31 March.
	const nightly = "tieout schedule add nightly @data/a.csv '@data/{{day}}.csv' --param day=yesterday --cron '30 0 * * *' --timezone Europe/Paris --paused"
	s.start(nightly).exits(0).says(`schedule nightly is added; next run: paused`)
	s.start(nightly).exits(2).says(`there is a schedule named nightly already`)
	s.do("tieout schedule backfill nightly --from 2024-03-30 --to 2024-04-01")
	days := map[string]string{}
	for id, summary := range s.finished("nightly", 3) {
		days[id] = summary.Params["day"]
	}
	if !maps.Equal(days, map[string]string{
		"nightly-2024-03-29T23:30:00Z": "2024-03-29", "nightly-2024-03-30T23:30:00Z": "2024-03-30", "nightly-2024-03-31T22:30:00Z": "2024-03-31",
	}) {
		t.Errorf("the backfill ran %v", days)
	}
	s.do("tieout schedule resume nightly")
	paris, err := time.LoadLocation("Europe/Paris")
	must(t, err)
	if got := s.schedules()[0]; got.Paused || got.Next.In(paris).Format("15:04") != "00:30" || got.Overlap != "skip" || got.LastRun != "nightly-2024-03-31T22:30:00Z" {
		t.Errorf("got %+v", got)
	}
	contains(t, s.do("tieout schedule list"), "30 0 * * *", "Europe/Paris", "@data/a.csv against")

	s.do("tieout schedule add often @data/a.csv @data/a.csv --cron '@every 2s' --overlap buffer-one")
	s.finished("often", 2)
	s.do("tieout schedule pause often")
	if all := s.schedules(); !all[slices.IndexFunc(all, func(s starter.Scheduled) bool { return s.ID == "often" })].Paused {
		t.Errorf("got %+v", all)
	}
	s.do("tieout schedule remove often; tieout schedule remove nightly")

	// The backfill stops at the present, and the trigger's run queues behind it.
	year := time.Now().UTC().Year()
	s.do("tieout schedule add yearly @data/a.csv @data/a.csv --cron @yearly")
	s.do("tieout schedule backfill yearly --from %d-01-01 --to %d-01-01", year, year+2)
	s.finished("yearly", 1)
	s.do("tieout schedule trigger yearly")
	for id := range s.finished("yearly", 2) {
		contains(t, id, fmt.Sprint("yearly-", year))
	}
	if all := s.schedules(); len(all) != 1 {
		t.Errorf("got %+v", all)
	}

	for arguments, want := range map[string]string{
		"add s @data/a.csv @data/a.csv":                                    `a schedule needs its times`,
		"add s @data/a.csv @data/a.csv --cron '61 * * * *'":                `.*a cron line is like`,
		"add s @data/a.csv @data/a.csv --cron @daily --timezone Mars/Base": `timezone is "Mars/Base"`,
		"add s @data/a.csv @data/a.csv --cron @daily --overlap never":      `overlap is "never"`,
		"add ../s @data/a.csv @data/a.csv --cron @daily":                   `a schedule's name`,
		"pause often":                       `there is no schedule named often`,
		"backfill yearly --from March":      `--from is "March"`,
		"backfill yearly --from 2999-01-01": `the backfill starts in the future`,
	} {
		s.start("tieout schedule %s", arguments).exits(2).says(want)
	}
}

func TestParametersAreValuesAndStayFrozen(t *testing.T) {
	s := newSite(t).withCluster(false)
	s.write("data/a.csv", asCSV(orders(20_000, false)))
	s.write("data/days/2024-03-29.csv", asCSV(orders(20_000, true)))
	s.worker()
	const sides = "@data/a.csv '@data/days/{{day}}.csv' --key id"
	for _, value := range []string{"../a", "*", ""} {
		s.start("tieout diff %s --param 'day=%s'", sides, value).exits(2).says(`right: the parameter day is part of a location`)
	}
	s.start("tieout diff %s", sides).exits(2).says(`right: {{day}} has no value`)

	// A backfill begins a run on a day long gone. Both ways of resuming it keep that day.
	const run = "s-2024-03-30T00:00:00Z"
	s.do("tieout schedule add s %s --param day=yesterday --rows-per-second 100 --cron @daily --paused", sides)
	s.do("tieout schedule backfill s --from 2024-03-30 --to 2024-03-30")
	until(t, "the run", func() bool { _, _, err := starter.Find(t.Context(), s.client, run); return err == nil })
	for _, resume := range []string{"tieout resume " + run + " --detach", "tieout diff " + sides + " --param day=yesterday --detach --run-id " + run} {
		until(t, "the plan", func() bool { return s.progress(run).Tasks > 0 })
		s.do("tieout cancel %s; %s", run, resume)
	}
	summary := s.watch(run)
	if checkOrders(t, summary, 20_000); summary.Params["day"] != "2024-03-29" {
		t.Errorf("got %v", summary.Params)
	}
}
