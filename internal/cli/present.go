package cli

import (
	"context"
	"os"
	"time"

	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/schema"
)

// shownDifferences is how many differences a person is shown.
const shownDifferences = 10

// present prints a summary, and says on stderr why it is incomplete if it is.
func (t *attempt) present(ctx context.Context, summary schema.Summary, took time.Duration) (err error) {
	t.job.Params = summary.Params
	if t.json {
		err = printJSON(summary)
	} else {
		page := report.Page{Job: t.job, Summary: summary, Took: took}
		if !t.elsewhere && summary.Shards.Failed == 0 && summary.Changed+summary.Removed+summary.Added > 0 {
			if page.First, err = report.First(ctx, t.results(), shownDifferences); err != nil {
				return err
			}
		}
		err = page.Print(os.Stdout)
	}
	for _, alert := range summary.Alerts {
		say("alert: %s", alert)
	}
	for _, failure := range summary.Undelivered {
		say("%s", failure)
	}
	if shards := summary.Shards; shards.Failed > 0 {
		say("%s. The run is incomplete, as %d of %d shards failed; %s", shards.Errors[0], shards.Failed, shards.Total, t.howToResume(ctx))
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
