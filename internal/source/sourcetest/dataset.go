package sourcetest

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// dataset is a source and the rows that it was loaded with. Rows are compared as text, with a separator after each cell.
type dataset struct {
	source source.Source
	rows   []Row
}

const null, separator = "\x00", "\x1f"

var all = []int{0, 1, 2}

func whole(layout *source.Layout) source.Split { return source.Split{To: layout.End()} }

func (d dataset) describe(t *testing.T) *source.Layout {
	t.Helper()
	layout, err := d.source.Describe(t.Context())
	must(t, err)
	return layout
}

// cut returns a layout as a worker gets it, which is through JSON.
func (d dataset) cut(t *testing.T, cuts source.Cuts) (*source.Layout, []source.Position) {
	t.Helper()
	layout := d.describe(t)
	at, err := d.source.Cut(t.Context(), layout, cuts)
	must(t, err)
	var before source.Position
	for _, cut := range at {
		if cut.Compare(before) <= 0 || cut.Compare(layout.End()) >= 0 {
			t.Fatalf("the cuts %v do not increase strictly between the ends of %v", at, layout.Parts)
		}
		before = cut
	}
	data, err := json.Marshal(layout)
	must(t, err)
	var stored source.Layout
	must(t, json.Unmarshal(data, &stored))
	return &stored, at
}

func (d dataset) open(ctx context.Context, layout *source.Layout, split source.Split, columns []int) (source.Reader, error) {
	return d.source.Read(ctx, layout, source.Read{Split: split, Columns: columns, Memory: 8 << 20})
}

type result struct {
	rows []string
	// stops maps each position at which a split can start to the number of rows before it.
	stops map[source.Position]int
	end   source.Position
}

func (d dataset) read(t *testing.T, layout *source.Layout, split source.Split, columns []int) result {
	t.Helper()
	reader, err := d.open(t.Context(), layout, split, columns)
	must(t, err)
	got := result{stops: map[source.Position]int{}, end: split.From}
	for {
		batch, err := reader.Next()
		if err != io.EOF {
			must(t, err)
			got.rows = appendRows(t, got.rows, layout, columns, batch)
		}
		at, ok := reader.Position()
		if ok {
			if before, seen := got.stops[at]; at.Compare(got.end) < 0 || seen && before != len(got.rows) {
				t.Fatalf("the position %v follows %v, or was given before with other rows", at, got.end)
			}
			got.stops[at], got.end = len(got.rows), at
		}
		if err == io.EOF {
			if !ok {
				t.Fatal("no split can start at the end of this one")
			}
			must(t, reader.Close())
			return got
		}
	}
}

func appendRows(t *testing.T, rows []string, layout *source.Layout, columns []int, batch *source.Batch) []string {
	t.Helper()
	if batch.Rejected > 0 {
		t.Fatal(batch.Rejects())
	}
	if batch.Blank > 0 || batch.Rows > table.BatchRows(len(columns)) {
		t.Fatalf("a batch has %d rows and %d blank lines", batch.Rows, batch.Blank)
	}
	for i := range batch.Rows {
		var row []byte
		for c, column := range columns {
			v := &batch.Columns[c]
			if len(v.Words) != batch.Rows || len(v.Nulls) != 0 && len(v.Nulls) != batch.Rows {
				t.Fatalf("a batch of %d rows has %d words and %d null flags", batch.Rows, len(v.Words), len(v.Nulls))
			}
			if v.Null(i) {
				row = append(row, null...)
			}
			row = append(table.AppendText(row, layout.Columns[column].Type, v, i), separator...)
		}
		rows = append(rows, string(row))
	}
	return rows
}

func (d dataset) want(layout *source.Layout, columns []int) []string {
	rows := make([]string, len(d.rows))
	for i, row := range d.rows {
		cells := row.Text()
		if row.Score == nil && !layout.Columns[2].Type.EmptyIsNull {
			cells[2] = null
		}
		for _, column := range columns {
			rows[i] += cells[column] + separator
		}
	}
	return rows
}

func same(t *testing.T, got, want []string, ordered bool) {
	t.Helper()
	if !ordered {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("read %d rows, want %d; row %d is %.80q, want %.80q", len(got), len(want), i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("read %d rows, want %d", len(got), len(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
