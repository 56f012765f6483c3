package diff

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

const (
	// MostRechecked is the most differences that are read again. More than that are no matter of timing.
	MostRechecked = 1_000_000
	// recheckedName holds the differences that replace those of the first reading.
	recheckedName = resultsFolder + "/rechecked"
)

// round is the commit of one reading of the keys that still differed: a run of its own, in a folder of its own.
type round struct {
	Folder  string         `json:"folder"`
	Summary schema.Summary `json:"summary"`
}

func roundName(n int) string { return fmt.Sprintf("scratch/recheck/%d.json", n) }

// Reopen returns the sides as they are now. They may leave out the rows that fail their conditions.
type Reopen func(scratch store.Store, only [2][]source.Condition) ([2]source.Source, error)

// readings returns the first reading's run, then those of the rounds that have been committed.
func (r *Run) readings(ctx context.Context) (runs []*Run, rounds []round, err error) {
	for runs = []*Run{r}; ; {
		next, err := store.GetJSON[round](ctx, r.Store, roundName(len(runs)))
		if errors.Is(err, fs.ErrNotExist) {
			return runs, rounds, nil
		} else if err != nil {
			return nil, nil, err
		}
		runs, rounds = append(runs, &Run{Store: r.Store.Sub(next.Folder), Job: r.Job, Memory: r.Memory}), append(rounds, next)
	}
}

// found returns one reading's own differences, whatever has replaced them.
func (r *Run) found(ctx context.Context) (*Results, resolved, error) {
	w, err := r.open(ctx)
	if err != nil {
		return nil, resolved{}, err
	}
	all, err := w.results()
	return w.newResults(all), all, err
}

func (r resolved) differences() int64 { return r.Changed + r.Removed + r.Added }

// Recheck makes sure that a resolved run's differing keys have been read again n times. It reports whether any are
// left that another round could settle.
func (r *Run) Recheck(ctx context.Context, n int, reopen Reopen) (bool, error) {
	runs, _, err := r.readings(ctx)
	if err != nil {
		return false, err
	}
	last, counts, err := runs[len(runs)-1].found(ctx)
	if worth := counts.differences() > 0 && counts.differences() <= MostRechecked; err != nil || !worth || n < len(runs) {
		return worth, err
	}
	keys, only, err := last.keys()
	if err != nil {
		return false, err
	}
	next := round{Folder: "scratch/recheck/" + rand.Text()}
	again := &Run{Store: r.Store.Sub(next.Folder), Job: r.Job, Memory: r.Memory / 2, Read: r.Read}
	if again.Sources, err = reopen(again.Store, only); err != nil {
		return false, err
	}
	layouts, err := again.describe(ctx)
	if err != nil {
		return false, err
	}
	for side, layout := range layouts {
		was := last.work.plan.Layouts[side]
		stillEmpty := was.Empty && len(layout.Columns) == 0
		if !stillEmpty && (!slices.Equal(layout.Columns, was.Columns) || !slices.Equal(layout.PrimaryKey, was.PrimaryKey)) {
			return false, onSide(side, fault.Inputf("the columns have changed since the first reading, so it cannot be rechecked; start a new run"))
		}
		again.Sources[side] = &sieve{Source: again.Sources[side], side: side, keys: keys, first: last.work}
	}
	if next.Summary, err = again.whole(ctx, layouts); err != nil {
		return false, err
	} else if err := store.CreateJSON(ctx, r.Store, roundName(len(runs)), next); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	return r.Recheck(ctx, n, reopen)
}

// prints holds, for each differing key, a hash of all its differing rows.
type prints map[xxh3.Uint128]uint64

// keys returns the differing keys, and conditions that let a source find them without reading everything.
func (r *Results) keys() (keys prints, only [2][]source.Condition, err error) {
	keys = prints{}
	narrower := newNarrower(r.Pairing)
	var encoded []byte
	err = r.InOrder(0, func(d Differences, row int) error {
		encoded = append(encoded[:0], byte(d.Change(row)))
		for c, column := range r.Pairing.Columns {
			for side := range 2 {
				encoded = column.Append(encoded, side, d.Value(side, c), row)
			}
		}
		keys[xxh3.Hash128(d.keys().Bytes(row))] += xxh3.Hash(encoded)
		narrower.add(d, row)
		return nil
	})
	return keys, narrower.conditions(r.work.plan.Layouts, r.work.Job), err
}

// applyRecheck brings a first reading's summary up to the last round, whose differences become the run's.
func (r *Run) applyRecheck(ctx context.Context, s *schema.Summary) error {
	runs, rounds, err := r.readings(ctx)
	if err != nil {
		return err
	}
	s.Recheck = &schema.RecheckSummary{Rounds: len(rounds)}
	if len(rounds) == 0 {
		s.Recheck.Unsettled = s.Changed + s.Removed + s.Added // There were none, or too many.
		return nil
	}
	for _, round := range rounds {
		now := round.Summary
		// Under a key with several rows, those that were equal before are not counted again.
		s.Equal += max(0, min(now.Equal, s.Changed+s.Removed+s.Added-now.Changed-now.Removed-now.Added))
		s.Changed, s.Removed, s.Added, s.Columns = now.Changed, now.Removed, now.Added, now.Columns
		// A row that could not be read may only seem to have gone.
		s.Left.Rejected, s.Left.FirstReject = max(s.Left.Rejected, now.Left.Rejected), cmp.Or(s.Left.FirstReject, now.Left.FirstReject)
		s.Right.Rejected, s.Right.FirstReject = max(s.Right.Rejected, now.Right.Rejected), cmp.Or(s.Right.FirstReject, now.Right.FirstReject)
	}
	s.Left.Rows, s.Right.Rows = s.Equal+s.Changed+s.Removed, s.Equal+s.Changed+s.Added

	var results [3]*Results
	var keys [3]prints
	for i, run := range []*Run{runs[0], runs[len(runs)-2], runs[len(runs)-1]} {
		if results[i], _, err = run.found(ctx); err == nil {
			keys[i], _, err = results[i].keys()
		}
		if err != nil {
			return err
		}
		if i == 0 {
			s.Recheck.Settled, keys[i] = int64(len(keys[i])), nil
		}
	}
	before, last := keys[1], keys[2]
	for key, print := range last {
		if s.Recheck.Settled--; before[key] == print {
			s.Recheck.Persistent++
		} else {
			s.Recheck.Unsettled++
		}
	}
	return results[0].work.replaceResults(results[2], func(key xxh3.Uint128) bool { return before[key] != last[key] })
}

// replaceResults copies differences out of the scratch data, and marks those of the unsettled keys.
func (w *work) replaceResults(with *Results, isUnsettled func(xxh3.Uint128) bool) error {
	out, types := w.writer(resultsFolder+"/chunks"), differenceTypes(w.pairing)
	block := Differences{&table.Batch{Columns: make([]table.Vector, len(types))}, len(w.pairing.Columns)}
	var run sorted
	flush := func() error {
		defer block.batch.Reset()
		if block.Len() == 0 {
			return nil
		}
		return appendBlock(out, block.batch, w.chunkSize())
	}
	err := with.InOrder(0, func(d Differences, row int) error {
		if run.First == nil {
			run.First = bytes.Clone(d.keys().Bytes(row))
		}
		for c, t := range types {
			from := &d.batch.Columns[c]
			if c < 2*d.columns {
				from = d.Value(c/d.columns, c%d.columns)
			}
			block.batch.Columns[c].Gather(t.Kind, from, []int32{int32(row)})
		}
		if block.batch.Rows++; isUnsettled(xxh3.Hash128(d.keys().Bytes(row))) {
			block.changes().Words[block.Len()-1] |= unsettled
		}
		if block.Len() < 4096 && block.batch.Size() < w.blockSize() {
			return nil
		}
		return flush()
	})
	if err = cmp.Or(err, flush()); err == nil {
		run.Chunks, err = out.Take()
	}
	if err == nil {
		err = store.CreateJSON(w.ctx, w.Store, recheckedName, resolved{Runs: []sorted{run}})
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
