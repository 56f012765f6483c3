package diff

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// Change is the way in which a row differs.
type Change uint64

// The changes. A removed row is on the left only, and an added row on the right only.
const (
	Changed Change = iota
	Removed
	Added
)

func (c Change) String() string { return [...]string{"changed", "removed", "added"}[c] }

// Has reports whether a side has the row.
func (c Change) Has(side int) bool { return c == Changed || (c == Removed) == (side == canon.Left) }

// Differences is a batch of differing rows. It is stored as the left's compared columns, the right's, the change, a bit
// for each changed column, and the canonical key. A side that lacks the row is all NULL. A right vector that is a
// copy of the left one is empty.
type Differences struct {
	batch   *table.Batch
	columns int
}

func differenceTypes(p *canon.Pairing) []table.Type {
	return slices.Concat(p.Types(canon.Left), p.Types(canon.Right), []table.Type{{Kind: table.Int}, {Kind: table.Binary}, {Kind: table.Binary}})
}

// Len is the number of rows.
func (d Differences) Len() int { return d.batch.Rows }

// Value returns one side's values of a compared column.
func (d Differences) Value(side, column int) *table.Vector {
	if v := &d.batch.Columns[side*d.columns+column]; len(v.Words) > 0 {
		return v
	}
	return &d.batch.Columns[column]
}

// dropCopies empties each right vector that is a copy of the left one, as most are where a few columns changed.
func (d Differences) dropCopies() {
	for c := range d.columns {
		left, right := &d.batch.Columns[c], &d.batch.Columns[d.columns+c]
		if bytes.Equal(table.Raw(left.Words), table.Raw(right.Words)) && bytes.Equal(left.Data, right.Data) && bytes.Equal(table.Raw(left.Nulls), table.Raw(right.Nulls)) {
			right.Reset()
		}
	}
}

func (d Differences) changes() *table.Vector { return &d.batch.Columns[2*d.columns] }
func (d Differences) masks() *table.Vector   { return &d.batch.Columns[2*d.columns+1] }
func (d Differences) keys() *table.Vector    { return &d.batch.Columns[2*d.columns+2] }

// Change returns the way in which a row differs.
func (d Differences) Change(row int) Change { return Change(d.changes().Words[row] &^ unsettled) }

// unsettled is a bit beside a row's change.
const unsettled = 1 << 8

// Unsettled reports whether a row's key was still changing when it was last read again.
func (d Differences) Unsettled(row int) bool { return d.changes().Words[row]&unsettled != 0 }

// ChangedColumns returns a bit for each compared column, from the low bit of the first byte on.
func (d Differences) ChangedColumns(row int) []byte { return d.masks().Bytes(row) }

// IsChanged reports whether a column of a row is changed.
func (d Differences) IsChanged(row, column int) bool {
	return d.ChangedColumns(row)[column/8]>>(column%8)&1 != 0
}

// Results are the differences of a resolved run.
type Results struct {
	// Pairing names and types the columns.
	Pairing *canon.Pairing
	work    *work
	runs    []sorted
	parts   []chunk
}

// Results opens a resolved run's differences.
func (r *Run) Results(ctx context.Context) (*Results, error) {
	w, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	all, err := store.GetJSON[resolved](ctx, r.Store, recheckedName)
	if errors.Is(err, fs.ErrNotExist) {
		all, err = w.results()
	}
	return w.newResults(all), err
}

func (w *work) newResults(all resolved) *Results {
	results := &Results{Pairing: w.pairing, work: w, runs: all.Runs}
	for _, run := range all.Runs {
		results.parts = append(results.parts, run.Chunks...)
	}
	return results
}

// results adds up all the verdicts that have been committed.
func (w *work) results() (all resolved, err error) {
	names, err := w.Store.List(w.ctx, resultsFolder)
	if err != nil {
		return all, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".json") })
	commits, err := each(len(names), func(i int) (resolved, error) {
		return store.GetJSON[resolved](w.ctx, w.Store, resultsFolder+"/"+names[i])
	})
	for _, commit := range commits {
		all.add(commit)
	}
	return all, err
}

// InOrder calls use with each difference, in key order, holding about budget bytes. The rows stay valid.
func (r *Results) InOrder(budget int64, use func(d Differences, row int) error) error {
	from := &shelf{ctx: r.work.ctx, store: r.work.Store, budget: min(budget/int64(len(r.runs)+1), 4<<20)}
	return from.merge(r.runs, nil, func(c *cursor) error {
		return use(Differences{&c.block.Batch, len(r.Pairing.Columns)}, int(c.row()))
	})
}

// Parts is the number of parts that the differences are stored in.
func (r *Results) Parts() int { return len(r.parts) }

// Part calls use with all the differences of a part, which last until it returns. It is safe for concurrent use.
func (r *Results) Part(part int, use func([]Differences) error) error {
	c := r.parts[part]
	buffer := pool.Get(int(c.Size(0, len(c.Ends))))
	defer pool.Put(buffer)
	sections, err := c.Read(r.work.ctx, r.work.Store, 0, len(c.Ends), buffer)
	if err != nil {
		return err
	}
	batches := make([]Differences, len(sections))
	for i, section := range sections {
		batches[i] = Differences{&table.Batch{}, len(r.Pairing.Columns)}
		if _, err := batches[i].batch.Decode(section); err != nil {
			return err
		}
	}
	return use(batches)
}
