package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/schema"
)

// shownDifferences is how many differences a person is shown.
const shownDifferences = 10

// present prints a summary, and says on stderr why it is incomplete if it is.
func (t *attempt) present(ctx context.Context, summary schema.Summary, took time.Duration) (err error) {
	t.job.Params = summary.Params
	page := report.Page{Job: t.job, Summary: summary, Took: took}
	if resolved := !t.elsewhere && summary.Shards.Failed == 0 && summary.Differences() > 0; resolved {
		if page.Findings, err = causes.Of(ctx, t.results(), summary); err == nil && !t.json {
			err = page.Load(ctx, t.results(), shownDifferences)
		}
		if err != nil {
			return err
		}
	}
	if t.json {
		err = printJSON(schema.Explain(summary, page.Findings))
	} else {
		err = page.Print(os.Stdout)
	}
	saySpellings("", page.Findings)
	for _, alert := range summary.Alerts {
		say("alert: %s", alert)
	}
	for _, failure := range summary.Undelivered {
		say("%s", failure)
	}
	if shards := summary.Shards; shards.Failed > 0 {
		say("%s. The run is incomplete, as %d of %d shards failed; %s", shards.Errors[0], shards.Failed, shards.Total, t.howToResume(ctx))
	} else if summary.Tables != nil {
		for _, name := range slices.Sorted(maps.Keys(summary.Tables)) {
			if table := summary.Tables[name]; table.Status == schema.Incomplete {
				say("table %s is incomplete: %s", name, cmp.Or(table.Error, table.Left.FirstReject, table.Right.FirstReject))
			}
		}
		if summary.Unfinished() {
			say("to compare just the tables that failed, %s", t.howToResume(ctx))
		}
	} else if summary.Status == schema.Incomplete {
		side, first := 0, summary.Left.FirstReject
		if summary.Left.Rejected == 0 {
			side, first = 1, summary.Right.FirstReject
		}
		say("the run is incomplete, with %s; the first is on the %s: %s",
			report.Count(summary.Left.Rejected+summary.Right.Rejected, "rejected row"), schema.Sides[side], first)
	}
	return err
}

// saySpellings names the options that settle numbers and dates whose spelling is never guessed.
func saySpellings(table string, findings schema.Findings) {
	for _, cause := range findings.Causes {
		if cause.Ambiguous {
			say("%sthe spelling of %s is not guessed, but explains %s: %s; if that is right, use %s",
				table, strings.Join(cause.Columns, ", "), report.Count(cause.Rows, cause.Change+" row"), cause.Text, report.Remedy(cause))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(findings.Tables)) {
		saySpellings("table "+name+": ", findings.Tables[name])
	}
}
