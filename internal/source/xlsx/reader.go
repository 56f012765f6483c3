package xlsx

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

// batchBytes bounds a batch of very wide rows.
const batchBytes = 2 << 20

// reader streams the rows after one number, up to another.
type reader struct {
	region
	sheet *sheet
	null  *string
	types []table.Type
	// places holds each column's place in the batch, or -1.
	places []int

	// offset is the number of the last row that was given out.
	offset, to int64
	done       bool
	data       []byte
	batch      source.Batch
	// numbers holds that of each of the batch's rows.
	numbers []int64
}

// Read implements fileset.Format.
func (f format) Read(file fileset.File, info fileset.Info, within fileset.Range) (fileset.Reader, error) {
	r := &reader{null: f.spec.Null, types: within.Types, offset: within.From, to: within.To}
	if err := json.Unmarshal(info.Detail, &r.region); err != nil {
		return nil, err
	}
	r.places, r.batch.Columns = slices.Repeat([]int{-1}, r.Columns), make([]table.Vector, len(within.Columns))
	for place, column := range within.Columns {
		r.places[column] = place
	}
	r.batch.Place = func(row int) func() (string, error) {
		place := r.place(file, r.numbers[row])
		return func() (string, error) { return place, nil }
	}
	book, err := openWorkbook(file)
	if err != nil {
		return nil, err
	} else if r.sheet, err = book.openSheet(tab{part: r.Part}, f.spec.SkipFooter); err != nil {
		book.close()
		return nil, err
	}
	return r, nil
}

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.offset }

// Close implements fileset.Reader.
func (r *reader) Close() {
	r.sheet.close()
	r.sheet.book.close()
}

// Next implements fileset.Reader.
func (r *reader) Next() (*source.Batch, error) {
	b, most := &r.batch, table.BatchRows(len(r.types))
	b.Rows, b.Blank, b.Rejected, b.Rejects, r.data = 0, 0, 0, nil, r.data[:0]
	for i := range b.Columns {
		b.Columns[i].Words = table.Sized(b.Columns[i].Words, most)
		b.Columns[i].Numbers = table.Sized(b.Columns[i].Numbers, most)
		clear(b.Columns[i].Words)
		clear(b.Columns[i].Numbers)
	}
	var rejects []source.Reject
	for size := 0; !r.done && r.offset < r.to && b.Rows+len(rejects) < most && size < batchBytes; {
		one, err := r.sheet.nextRow()
		if err != nil {
			return nil, err
		} else if r.done = one == nil; r.done {
			break
		}
		last := max(r.offset, r.Header)
		if one.number <= last {
			continue
		}
		b.Blank, r.offset, size = b.Blank+int(one.number-last-1), one.number, size+len(one.data)
		if why := r.add(one); why != "" {
			rejects = append(rejects, source.Reject{Place: r.place(r.sheet.book.file, one.number), Reason: why, Text: one.line(r.First)})
		}
	}
	if b.Rejected = len(rejects); b.Rejected > 0 {
		b.Rejects = func() ([]source.Reject, error) { return rejects, nil }
	} else if b.Rows == 0 {
		return nil, io.EOF
	}
	for i := range b.Columns {
		r.finish(&b.Columns[i], r.types[i].Kind)
	}
	return b, nil
}

// add adds a row to the batch, or returns why it cannot.
func (r *reader) add(one *row) (why string) {
	if one.fault != "" {
		return one.fault
	}
	for _, c := range []cell{one.cells[0], one.cells[len(one.cells)-1]} {
		if c.column < r.First || c.column >= r.First+r.Columns {
			return "has a value in column " + columnName(c.column) + ", which the header does not name"
		}
	}
	for _, c := range one.cells {
		if place := r.places[c.column-r.First]; place >= 0 {
			r.batch.Columns[place].Words[r.batch.Rows] = table.Span(len(r.data)+c.start, c.end-c.start)
			r.batch.Columns[place].Numbers[r.batch.Rows] = c.number
		}
	}
	r.data, r.numbers = append(r.data, one.data...), append(r.numbers[:r.batch.Rows], one.number)
	r.batch.Rows++
	return ""
}

// finish turns a vector of text into one of its kind.
func (r *reader) finish(v *table.Vector, kind table.Kind) {
	v.Words, v.Data = v.Words[:r.batch.Rows], r.data
	if r.null != nil {
		text.MarkNulls(v, *r.null)
	} else if kind == table.Bool {
		text.MarkNulls(v, "")
	}
	for i := 0; kind == table.Bool && i < len(v.Words); i++ {
		truth := string(v.Bytes(i)) == "TRUE"
		if v.Words[i] = 0; truth {
			v.Words[i] = 1
		}
	}
}

// line returns the row's cells with tabs between them, as Excel copies them, from a column on or from its first.
func (r *row) line(column int) string {
	var line strings.Builder
	for _, c := range r.cells {
		line.WriteString(strings.Repeat("\t", max(0, c.column-column)))
		line.Write(r.text(c))
		column = c.column
	}
	return line.String()
}
