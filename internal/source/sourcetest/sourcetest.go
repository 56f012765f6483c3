// Package sourcetest is the conformance suite that every source passes.
package sourcetest

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/source"
)

// Run checks a source against the contract of package source. Load stores rows under the names in Columns,
// and returns the source that reads them.
func Run(t *testing.T, load func(t *testing.T, rows []Row) source.Source) {
	for name, n := range map[string]int{"no rows": 0, "one row": 1, "many rows": 6000} {
		t.Run(name, func(t *testing.T) {
			rows := sample(n)
			d := dataset{load(t, rows), rows}
			t.Run("layout", d.describes)
			t.Run("splits", d.splits)
			t.Run("resuming", d.resumes)
			t.Run("columns", d.columns)
			t.Run("closing early", d.closesEarly)
			t.Run("cancelling", d.cancels)
			if _, ok := d.source.(source.Seeker); ok {
				t.Run("seeking", d.seeks)
			}
		})
	}
}

func (d dataset) describes(t *testing.T) {
	layout := d.describe(t)
	var names []string
	for _, column := range layout.Columns {
		names = append(names, column.Name)
	}
	if !slices.Equal(names, Columns) {
		t.Fatalf("the columns are %q, want %q", names, Columns)
	}
	if n := int64(len(d.rows)); n > 1000 && (layout.Rows < n/10 || layout.Rows > n*10) {
		t.Errorf("%d rows are estimated as %d", n, layout.Rows)
	}
	if again := d.describe(t); layout.Version == "" || again.Version != layout.Version {
		t.Errorf("the same data has the versions %q and %q", layout.Version, again.Version)
	}
}

func (d dataset) splits(t *testing.T) {
	for _, cuts := range []source.Cuts{
		{Splits: 1}, {Splits: 2}, {Splits: 17},
		{Splits: 1, Key: []int{0}}, {Splits: 3, Key: []int{0}}, {Splits: 64, Key: []int{0}},
		{Splits: 7, Key: []int{1, 0}}, {Splits: 5, Key: []int{2}},
	} {
		layout, at := d.cut(t, cuts)
		d.covers(t, layout, at)
		cuts.Like, cuts.LikeCuts = layout, at
		layout, at = d.cut(t, cuts)
		d.covers(t, layout, at)
	}
}

// covers reads the splits between some cuts. A cut in text is a guess, so each split starts at the true end of the last.
func (d dataset) covers(t *testing.T, layout *source.Layout, cuts []source.Position) {
	t.Helper()
	var rows []string
	var from source.Position
	for _, to := range append(cuts, layout.End()) {
		if from.Compare(to) >= 0 {
			continue
		}
		got := d.read(t, layout, source.Split{From: from, To: to}, all)
		if _, guesses := d.source.(source.Seeker); got.end.Compare(to) < 0 || got.end != to && !guesses {
			t.Fatalf("the split from %v to %v ended at %v", from, to, got.end)
		}
		rows, from = append(rows, got.rows...), got.end
	}
	if from != layout.End() {
		t.Fatalf("the last split ended at %v, want %v", from, layout.End())
	}
	same(t, rows, d.want(layout, all), false)
	if layout.Pinned {
		same(t, rows, d.read(t, layout, whole(layout), all).rows, true)
	}
}

func (d dataset) resumes(t *testing.T) {
	layout, _ := d.cut(t, source.Cuts{Splits: 5, Key: []int{0}})
	first := d.read(t, layout, whole(layout), all)
	for at, before := range first.stops {
		rest := d.read(t, layout, source.Split{From: at, To: layout.End()}, all)
		same(t, rest.rows, first.rows[before:], layout.Pinned)
	}
}

func (d dataset) columns(t *testing.T) {
	layout, _ := d.cut(t, source.Cuts{Splits: 1})
	for _, columns := range [][]int{{0}, {1}, {2}, {2, 0}, {2, 1, 0}} {
		same(t, d.read(t, layout, whole(layout), columns).rows, d.want(layout, columns), false)
	}
}

func (d dataset) closesEarly(t *testing.T) {
	layout, _ := d.cut(t, source.Cuts{Splits: 1})
	for batches := range 3 {
		reader, err := d.open(t.Context(), layout, whole(layout), all)
		must(t, err)
		for range batches {
			if _, err := reader.Next(); err == io.EOF {
				break
			} else {
				must(t, err)
			}
		}
		must(t, reader.Close())
	}
	d.covers(t, layout, nil)
}

// cancels allows a reader to finish what it has already fetched, but never to end early as if it were done.
func (d dataset) cancels(t *testing.T) {
	layout, _ := d.cut(t, source.Cuts{Splits: 1})
	for _, beforehand := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		if beforehand {
			cancel()
		}
		rows := 0
		reader, err := d.open(ctx, layout, whole(layout), all)
		for opened := err == nil; opened; {
			var batch *source.Batch
			if batch, err = reader.Next(); err != nil {
				_ = reader.Close()
				break
			}
			rows += batch.Rows
			cancel()
		}
		cancel()
		finished := err == io.EOF && rows == len(d.rows) && (!beforehand || rows == 0)
		if !finished && !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled read gave %d of %d rows and the error %v", rows, len(d.rows), err)
		}
	}
}

func (d dataset) seeks(t *testing.T) {
	layout, _ := d.cut(t, source.Cuts{Splits: 1})
	for part, extent := range layout.Parts[:min(len(layout.Parts), 3)] {
		for _, offset := range []int64{0, 1, extent / 3, extent / 2, extent - 1} {
			if offset < 0 || offset >= extent {
				continue
			}
			at, err := d.source.(source.Seeker).Near(t.Context(), layout, source.Position{Part: part, Offset: offset})
			must(t, err)
			d.covers(t, layout, []source.Position{at})
		}
	}
}
