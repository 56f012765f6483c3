// Package report shows a run's differences: in a file, or to a person at a terminal.
package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/table"
)

// format has one way to be written: for a whole run, or for one table at a time.
type format struct {
	whole func(r *result, w io.Writer) error
	flat  func(results *diff.Results, memory int64, w io.Writer) error
	// samples says that it may not hold every difference.
	samples bool
}

var formats = map[string]format{
	".jsonl":   {whole: writeJSONLines},
	".csv":     {flat: writeCSV},
	".parquet": {flat: writeParquet},
	".xlsx":    {whole: writeWorkbook},
	".html":    {whole: writeHTML, samples: true},
	".md":      {whole: writeMarkdown, samples: true},
}

func formatOf(name string) format { return formats[strings.ToLower(path.Ext(name))] }

// CheckName returns an error unless a file's extension names a format.
func CheckName(name string) error {
	if f := formatOf(name); f.whole == nil && f.flat == nil {
		return fmt.Errorf("the format of %s is not known; end its name in .jsonl, .csv, .parquet, .xlsx, .html or .md", name)
	}
	return nil
}

// writeLines writes a header, then a line for each difference, in key order.
func writeLines(results *diff.Results, memory int64, w io.Writer, header []byte, line func([]byte, diff.Differences, int) []byte) error {
	buffer := header
	err := results.InOrder(min(memory/4, 32<<20), func(d diff.Differences, row int) (err error) {
		if buffer = append(line(buffer, d, row), '\n'); len(buffer) >= 256<<10 {
			_, err = w.Write(buffer)
			buffer = buffer[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(buffer)
	}
	return err
}

// keySide is the side whose spelling of a row's key is shown.
func keySide(change diff.Change) int {
	if change.Has(canon.Left) {
		return canon.Left
	}
	return canon.Right
}

// Difference is one differing row, as text.
type Difference struct {
	// Change is changed, removed or added.
	Change string
	Cells  []Cell
}

// Cell is one compared column of a Difference. Left or Right is nil for NULL, and for the side that lacks the row.
type Cell struct {
	Column       string
	Key, Changed bool
	Left, Right  *string
}

// First returns a resolved run's first n differences, in key order.
func First(ctx context.Context, run *diff.Run, n int) ([]Difference, error) {
	results, err := run.Results(ctx)
	if err != nil {
		return nil, err
	}
	var first []Difference
	err = results.InOrder(0, func(d diff.Differences, row int) error {
		if len(first) == n {
			return errEnough
		}
		first = append(first, differenceAt(results.Pairing, d, row))
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, err
}

func differenceAt(p *canon.Pairing, d diff.Differences, row int) Difference {
	difference := Difference{Change: d.Change(row).String()}
	for c, column := range p.Columns {
		var texts [2]*string
		for side := range texts {
			if v := d.Value(side, c); !v.Null(row) {
				texts[side] = new(string(table.AppendText(nil, column.Types[side], v, row)))
			}
		}
		difference.Cells = append(difference.Cells, Cell{column.Name, column.Key, d.IsChanged(row, c), texts[canon.Left], texts[canon.Right]})
	}
	return difference
}
