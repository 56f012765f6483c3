package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/tables"
)

// shownRows is how many rows of each side a dry run shows.
const shownRows = 5

// dryRun shows what the job would do. It plans in a store of its own, which it removes.
func (t *attempt) dryRun(ctx context.Context) (err error) {
	if len(t.job.Tables) > 0 {
		return t.showPairs(ctx)
	}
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

// showPairs shows which tables a run over many would compare.
func (t *attempt) showPairs(ctx context.Context) error {
	pairs, err := tables.Run{Run: &diff.Run{Job: t.job}, Access: t.access}.List(ctx)
	if err != nil {
		return err
	}
	type shown struct {
		Left  string `json:"left,omitempty"`
		Right string `json:"right,omitempty"`
		Error string `json:"error,omitempty"`
	}
	all, page := map[string]shown{}, tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(page, "LEFT\tRIGHT")
	for _, p := range pairs {
		all[p.Name] = shown{p.Sides[0].Name, p.Sides[1].Name, p.Clash}
		fmt.Fprintf(page, "%s\t%s\t%s\n", report.OneLine(cmp.Or(p.Sides[0].Name, "-")), report.OneLine(cmp.Or(p.Sides[1].Name, "-")), report.OneLine(p.Clash))
	}
	if t.json {
		return printJSON(map[string]map[string]shown{"tables": all})
	}
	return page.Flush()
}
