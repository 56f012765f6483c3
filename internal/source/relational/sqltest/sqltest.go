// Package sqltest holds the checks that every source which speaks SQL passes, and what their tests read rows with.
package sqltest

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// Must fails a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Same fails a test unless it got the wanted rows, in any order.
func Same(t testing.TB, got []string, want ...string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("got %d rows, want %d\n got %.300q\nwant %.300q", len(got), len(want), got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

// Refused fails a test unless an error is one line of an input error, with some words in it.
func Refused(t testing.TB, err error, words string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want an input error that says %q", err, words)
	}
}

// Plan describes a source and cuts it.
func Plan(t testing.TB, s source.Source, cuts source.Cuts) (*source.Layout, []source.Position) {
	t.Helper()
	layout, err := s.Describe(t.Context())
	Must(t, err)
	at, err := s.Cut(t.Context(), layout, cuts)
	Must(t, err)
	return layout, at
}

// Everything asks for all rows and columns.
func Everything(layout *source.Layout) source.Read {
	read := source.Read{Split: source.Split{To: layout.End()}, Memory: 64 << 20}
	for c := range layout.Columns {
		read.Columns = append(read.Columns, c)
	}
	return read
}

// Drain returns the rest of a read's rows as text, sorted, with | between cells and ∅ for NULL.
func Drain(reader source.Reader, layout *source.Layout, read source.Read) (rows []string, err error) {
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			slices.Sort(rows)
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		cells := make([]string, len(read.Columns))
		for row := range batch.Rows {
			for i, c := range read.Columns {
				if cells[i] = string(table.AppendText(nil, layout.Columns[c].Type, &batch.Columns[i], row)); batch.Columns[i].Null(row) {
					cells[i] = "∅"
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
}

// Fetch returns a read's rows as Drain does.
func Fetch(ctx context.Context, s source.Source, layout *source.Layout, read source.Read) ([]string, error) {
	reader, err := s.Read(ctx, layout, read)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return Drain(reader, layout, read)
}

// Try returns all of a source's rows.
func Try(t testing.TB, s source.Source) ([]string, error) {
	layout, err := s.Describe(t.Context())
	if err != nil {
		return nil, err
	}
	return Fetch(t.Context(), s, layout, Everything(layout))
}

// All is Try for a source that must not fail.
func All(t testing.TB, s source.Source) []string {
	t.Helper()
	rows, err := Try(t, s)
	Must(t, err)
	return rows
}

// Splits returns the rows of each split between some cuts.
func Splits(t testing.TB, s source.Source, layout *source.Layout, cuts []source.Position) (splits [][]string) {
	t.Helper()
	read := Everything(layout)
	read.Split.To = source.Position{}
	for _, to := range append(slices.Clone(cuts), layout.End()) {
		read.Split = source.Split{From: read.Split.To, To: to}
		rows, err := Fetch(t.Context(), s, layout, read)
		Must(t, err)
		splits = append(splits, rows)
	}
	return splits
}
