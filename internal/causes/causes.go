// Package causes finds simple explanations for a run's differences.
//
// Pairs of values that are sampled from all over the differences each propose the guesses that fit them. The guesses
// with most votes are then tested against every difference, so that the counts are exact and a column that nothing
// explains costs next to nothing.
package causes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

const storedName = "results/findings/all.json"

// Of returns the findings of a resolved run. The first call works them out and stores them.
func Of(ctx context.Context, run *diff.Run, summary schema.Summary) (schema.Findings, error) {
	if summary.Tables == nil || summary.Differences() == 0 {
		return ofTable(ctx, run, summary, "")
	}
	// Each table keeps its own, as a resumed run may come to have more tables.
	tables, err := run.Tables(ctx)
	names := slices.Collect(maps.Keys(tables))
	each := make([]schema.Findings, len(names))
	var group errgroup.Group
	group.SetLimit(2)
	for i, name := range names {
		group.Go(func() (err error) {
			each[i], err = ofTable(ctx, tables[name], summary.Tables[name], name)
			return err
		})
	}
	err = cmp.Or(group.Wait(), err)
	findings := schema.Findings{Tables: map[string]schema.Findings{}}
	for i, name := range names {
		findings.Tables[name] = each[i]
	}
	return findings, err
}

func ofTable(ctx context.Context, run *diff.Run, summary schema.Summary, table string) (schema.Findings, error) {
	if summary.Differences() == 0 {
		return schema.Findings{}, nil
	}
	findings, err := store.GetJSON[schema.Findings](ctx, run.Store, storedName)
	if !errors.Is(err, fs.ErrNotExist) {
		return findings, err
	}
	s, err := open(ctx, run, summary)
	if s.table = table; err == nil {
		findings, err = s.findings()
	}
	if err == nil {
		err = store.CreateJSON(ctx, run.Store, storedName, findings)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return findings, err
	}
	// What is read back is the same for every caller, and is valid UTF-8.
	return store.GetJSON[schema.Findings](ctx, run.Store, storedName)
}

// study is the search for one table's causes.
type study struct {
	*diff.Results
	ctx context.Context
	// table is its name in a run over many.
	table   string
	job     schema.Job
	summary schema.Summary
	zone    *time.Location
	memory  int64
	workers int
	// unmatched lists the blocks that hold removed or added rows.
	unmatched []diff.Block
}

func open(ctx context.Context, run *diff.Run, summary schema.Summary) (*study, error) {
	results, err := run.Results(ctx)
	zone, zoneErr := time.LoadLocation(run.Job.Timezone)
	// A part takes up to a sixteenth of the memory. One more worker than cores hides the wait for the store.
	return &study{Results: results, ctx: ctx, job: run.Job, summary: summary, zone: zone, memory: run.Memory,
		workers: min(runtime.GOMAXPROCS(0)+1, 8)}, cmp.Or(err, zoneErr)
}

func (s *study) findings() (f schema.Findings, err error) {
	guesses, err := s.propose()
	if err != nil {
		return f, err
	}
	if f.Causes, f.Totals, err = s.tally(guesses); err != nil || len(s.unmatched) == 0 {
		return f, err
	}
	respelt, err := s.respelt()
	if f.Causes = append(f.Causes, respelt...); err != nil {
		return f, err
	}
	if len(s.Pairing.Key) == 0 {
		if f.SuggestedKey, err = s.suggestKey(); err != nil {
			return f, err
		}
	}
	if len(respelt) == 0 || 2*respelt[0].Rows < respelt[0].Of {
		ranges, err := s.ranges()
		f.Causes = append(f.Causes, ranges...)
		return f, err
	}
	return f, nil
}

// share does n tasks on several goroutines, and returns the state that each kept.
func share[T any](s *study, n int, start func() T, do func(state T, task int) error) ([]T, error) {
	states := make([]T, max(1, min(s.workers, n)))
	group, ctx := errgroup.WithContext(s.ctx)
	var next atomic.Int64
	for i := range states {
		states[i] = start()
		group.Go(func() (err error) {
			for task := int(next.Add(1)) - 1; task < n && err == nil; task = int(next.Add(1)) - 1 {
				err = cmp.Or(do(states[i], task), ctx.Err())
			}
			return err
		})
	}
	return states, group.Wait()
}

// eachUnmatched shows each removed or added row to one of several goroutines, and returns the state that each kept.
func eachUnmatched[T any](s *study, start func() T, see func(state T, r *row, side int)) ([]T, error) {
	return share(s, len(s.unmatched), start, func(state T, task int) error {
		return s.unmatchedIn(s.unmatched[task], func(r *row, side int) { see(state, r, side) })
	})
}

func (s *study) unmatchedIn(block diff.Block, see func(r *row, side int)) error {
	return s.Block(block, func(d diff.Differences) {
		for r := (&row{study: s, d: d}); r.at < d.Len(); r.at++ {
			switch d.Change(r.at) {
			case diff.Removed:
				see(r, canon.Left)
			case diff.Added:
				see(r, canon.Right)
			case diff.Changed:
			}
		}
	})
}

// alone is how many rows are on one side only.
func (s *study) alone(side int) int64 { return [2]int64{s.summary.Removed, s.summary.Added}[side] }

func (s *study) changes(column int) int64 {
	return s.summary.Columns[s.Pairing.Columns[column].Name].Changed
}
