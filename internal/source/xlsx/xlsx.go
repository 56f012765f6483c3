// Package xlsx reads a sheet of an Excel workbook, as a stream. Offsets are the numbers of rows. Values are untyped
// text, as in a clean CSV file of the sheet, but for columns of booleans, which other formats spell in many ways.
package xlsx

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

// format is the fileset.Format of workbooks.
type format struct {
	spec source.Spec
	// inspecting bounds how many files' shared strings are held at once.
	inspecting chan struct{}
}

// New returns the format.
func New(spec source.Spec) fileset.Format { return format{spec, make(chan struct{}, 2)} }

// region is where the table is.
type region struct {
	Sheet string `json:"sheet"`
	Part  string `json:"part"`
	// Header is the number of the header's row. The table has so many Columns from column First on.
	Header  int64 `json:"header"`
	First   int   `json:"first"`
	Columns int   `json:"columns"`
}

func (r *region) place(file fileset.File, row int64) string {
	return fmt.Sprintf("%s sheet %q row %d", file.Name, r.Sheet, row)
}

// Inspect implements fileset.Format.
func (f format) Inspect(file fileset.File) (fileset.Info, error) {
	info := fileset.Info{Extent: file.Size, Whole: true, Inferred: true}
	if err := source.CheckOptions(f.spec.Side, file.Name, "an Excel workbook", "header_row", "skip_footer", "null"); err != nil {
		return info, err
	}
	f.inspecting <- struct{}{}
	defer func() { <-f.inspecting }()
	book, err := openWorkbook(file)
	if err != nil {
		return info, err
	}
	defer book.close()
	t, err := book.choose(f.spec.At.Part)
	if err != nil {
		return info, err
	}
	s, err := book.openSheet(t, f.spec.SkipFooter)
	if err != nil {
		return info, err
	}
	defer s.close()
	rows, err := s.sample(int64(f.spec.HeaderRow))
	if err != nil {
		return info, err
	} else if len(rows) == 0 && f.spec.HeaderRow > 1 {
		return info, fault.Inputf("%s sheet %q has no data from row %d on; correct header_row", file.Name, t.name, f.spec.HeaderRow)
	}
	at := region{Sheet: t.name, Part: t.part}
	if len(rows) > 0 {
		info.Rows = int64(float64(len(rows)+len(s.held)) * float64(s.part.entry.UncompressedSize64) / float64(s.passed+int64(s.at)))
		rows = rows[max(0, text.HeaderAt(records(rows), ',', f.spec.HeaderRow == 0)):]
		if rows[0].fault != "" {
			return info, fault.Inputf("%s is the header, but %s", at.place(file, rows[0].number), rows[0].fault)
		}
		info.Columns = text.Columns(at.measure(rows), f.spec.Null)
		f.findNumbers(info.Columns, at.First, rows[1:])
		if err := f.findBooleans(info.Columns, at.First, rows[1:], s); err != nil {
			return info, err
		}
	}
	info.Detail, err = json.Marshal(at)
	return info, err
}

// sample returns the first rows from a number on.
func (s *sheet) sample(from int64) (rows []*row, _ error) {
	for size := 0; len(rows) < text.MaxRecords && size < maxText; {
		r, err := s.nextRow()
		if r == nil {
			return rows, err
		} else if r.number >= from {
			rows, size, s.given = append(rows, r), size+len(r.data), nil
		}
	}
	return rows, nil
}

// records lays rows out as lines of delimited text, in the columns where any has more than a lone cell. A lone cell
// elsewhere, as a title may be, comes first in its line.
func records(rows []*row) (all []text.Record) {
	used := make([]bool, maxColumns)
	for _, r := range rows {
		for _, c := range r.cells {
			used[c.column] = used[c.column] || len(r.cells) > 1
		}
	}
	places, width := make([]int, maxColumns), 0
	for column := range used {
		if used[column] {
			places[column], width = width, width+1
		}
	}
	for i, r := range rows {
		cells, record := make([]string, max(width, 1)), text.Record{AfterBlank: i > 0 && r.number > rows[i-1].number+1}
		for _, c := range r.cells {
			cells[places[c.column]] = string(r.text(c))
		}
		for _, cell := range cells {
			record.Add(cell)
		}
		all = append(all, record)
	}
	return all
}

// measure takes the table to span the values of its first rows, and returns the names that the first gives.
func (r *region) measure(rows []*row) (names []string) {
	r.Header, r.First = rows[0].number, maxColumns
	last := 0
	for _, one := range rows {
		if len(one.cells) > 0 {
			r.First, last = min(r.First, one.cells[0].column), max(last, one.cells[len(one.cells)-1].column)
		}
	}
	r.Columns = last - r.First + 1
	names = make([]string, r.Columns)
	for _, c := range rows[0].cells {
		names[c.column-r.First] = string(rows[0].text(c))
	}
	return names
}

// findNumbers marks the columns whose first values are all real numbers, or all real dates.
func (f format) findNumbers(columns []table.Column, first int, rows []*row) {
	mixed := make([]bool, len(columns))
	for _, r := range rows {
		for _, c := range r.cells {
			var kind table.Kind
			switch cell := r.text(c); {
			case isNull(cell, f.spec.Null):
				continue
			case c.number && canon.IsPlain(cell):
				kind = table.Numeric
			case c.number && canon.IsTime(string(cell)):
				kind = table.Timestamp
			}
			at := c.column - first
			t := &columns[at].Type
			if mixed[at] = mixed[at] || kind == 0 || t.Seems != 0 && t.Seems != kind; mixed[at] {
				kind = 0
			}
			t.Seems = kind
		}
	}
}

// findBooleans types the columns that hold nothing else. It reads on past the first rows only while some column may.
func (f format) findBooleans(columns []table.Column, first int, rows []*row, rest *sheet) error {
	var found []int
	for _, r := range rows {
		for _, c := range r.cells {
			if c.boolean && columns[c.column-first].Type.Kind != table.Bool {
				columns[c.column-first].Type.Kind, found = table.Bool, append(found, c.column)
			}
		}
	}
	check := func(r *row) {
		found = slices.DeleteFunc(found, func(column int) bool {
			var c cell
			if at, filled := slices.BinarySearchFunc(r.cells, column, func(c cell, column int) int { return c.column - column }); filled {
				c = r.cells[at]
			}
			other := !c.boolean && !isNull(r.text(c), f.spec.Null)
			if other {
				columns[column-first].Type.Kind = table.Untyped
			}
			return other
		})
	}
	for _, r := range rows {
		check(r)
	}
	for len(found) > 0 && !f.spec.Preview {
		r, err := rest.nextRow()
		if r == nil {
			return err
		}
		check(r)
	}
	return nil
}

func isNull(cell []byte, token *string) bool {
	return token == nil && len(cell) == 0 || token != nil && string(cell) == *token
}

// Near implements fileset.Format. A sheet is one split, so it is never called.
func (format) Near(fileset.File, fileset.Info, int64) (int64, error) { return 0, nil }
