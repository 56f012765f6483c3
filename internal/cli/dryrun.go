package cli

import (
	"context"
	"errors"
	"os"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/store"
)

// shownRows is how many rows of each side a dry run shows.
const shownRows = 5

// dryRun shows what the job would do. It plans in a store of its own, which it removes.
func (t *attempt) dryRun(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "tieout-dry-run-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	run := &diff.Run{Store: store.Dir(dir), Job: t.job, Memory: memory.Share(t.memory, 1)}
	if run.Readers, err = t.access.Readers(t.job); err != nil {
		return err
	} else if run.Sources, err = sides.Preview(t.access, t.job, run.Store, run.Memory); err != nil {
		return err
	}
	preview, err := run.Preview(ctx, shownRows)
	if err != nil {
		return err
	}
	page := report.NewDryRun(t.job, preview)
	if t.json {
		return printJSON(page)
	}
	return page.Print(os.Stdout)
}
