package csv

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

// reader streams the rows that start in a range of a file. Its vectors point into its buffer.
type reader struct {
	file    text.File
	dialect *dialect
	null    *string
	text    *text.Reader
	columns []int
	// places holds each field's place in the batch, or -1.
	places []int

	// buffer[used:] holds the text from offset on, and window is how much is read at a time.
	buffer       []byte
	used, window int
	offset, to   int64
	ended        bool
	// added is 1 once a line end has been added to a text that lacks its last.
	added int

	// index covers the buffer, and its rows before row have been given out.
	index index
	row   int
	// ready is how many of its rows can be given out: the rest may turn out to be the footer, of so many rows that are
	// not blank. Once the text has ended all can, and those from row number footer on are dropped.
	ready, footer, footerRows int
	// base is the offset of the buffer's start, as of the last batch.
	base int64
	// firsts holds the index in starts of each good row's first field.
	firsts []uint32
	batch  source.Batch
}

// Read implements fileset.Format.
func (f Format) Read(file fileset.File, info fileset.Info, within fileset.Range) (fileset.Reader, error) {
	d, err := decodeDialect(info)
	if err != nil {
		return nil, err
	}
	r := &reader{
		file: text.File{File: file, Coding: d.Coding}, dialect: d, null: f.Options.Null, footerRows: f.Options.SkipFooter, columns: within.Columns, places: slices.Repeat([]int{-1}, d.Fields),
		offset: max(within.From, d.Start), to: within.To, window: min(max(128<<10, d.Columns<<12), 2<<20),
	}
	for place, column := range within.Columns {
		r.places[column] = place
	}
	r.batch.Place = r.place
	r.batch.Columns = make([]table.Vector, len(within.Columns))
	r.text, err = r.file.Open(r.offset, within.To)
	return r, err
}

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.offset }

// Close implements fileset.Reader.
func (r *reader) Close() {
	if r.text != nil {
		r.text.Close()
	}
	pool.Put(r.buffer)
}

// Next implements fileset.Reader.
func (r *reader) Next() (*source.Batch, error) {
	x := &r.index
	if r.offset >= r.to {
		return nil, io.EOF
	} else if r.row >= r.ready {
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	until := min(r.ready, r.row+table.BatchRows(len(r.columns)))
	for int64(int(x.starts[x.rows[until-1]])-r.used) >= r.to-r.offset {
		until--
	}
	end := int(x.starts[x.rows[until]])
	if x.high {
		if err := r.file.Check(r.buffer[r.used:end], r.offset); err != nil {
			return nil, err
		}
	}
	r.base = r.offset - int64(r.used)
	r.sortRows(until)
	for place, column := range r.columns {
		r.cutColumn(place, uint32(column))
	}
	r.undouble()
	r.offset += int64(min(end, len(r.buffer)-r.added) - r.used)
	r.used, r.row = end, until
	return &r.batch, nil
}

// place is source.Batch.Place.
func (r *reader) place(row int) func() (string, error) {
	return r.text.Place(r.base + int64(r.index.starts[r.firsts[row]]))
}

// fill reads and indexes text until it holds a whole row.
func (r *reader) fill() error {
	r.buffer, r.used, r.row = r.buffer[:copy(r.buffer, r.buffer[r.used:])], 0, 0
	for size := r.window; ; size *= 4 {
		if had := len(r.buffer); !r.ended && had < size {
			r.buffer = pool.Resize(r.buffer, size+2*blockSize)
			n, ended, err := r.text.Fill(r.buffer[had:size])
			if r.buffer, r.ended = r.buffer[:had+n], ended; err != nil {
				return err
			} else if ended && len(r.buffer) > 0 && r.buffer[len(r.buffer)-1] != r.dialect.Newline() {
				r.buffer, r.added = append(r.buffer, r.dialect.Newline()), 1
			}
		}
		r.index.build(r.buffer, r.dialect.Delimiter, r.dialect.Newline())
		r.findFooter()
		rows := len(r.index.rows) - 1
		last := r.offset + int64(r.index.starts[r.index.rows[rows]])
		switch {
		case r.ready > 0:
			return nil
		case len(r.buffer) == 0:
			return io.EOF
		case r.ended:
			return r.file.ErrAt(last, "opens a quote that is never closed; fix it, or check that the file is whole")
		case len(r.buffer) >= maxRow && last-r.offset > maxRow/2:
			return r.file.ErrAt(r.offset, fmt.Sprintf("starts a footer of more than %d MiB; lower skip_footer", maxRow>>21))
		case len(r.buffer) >= maxRow:
			return r.file.ErrAt(last, fmt.Sprintf("starts a row of more than %d MiB; look for a quote that is never closed", maxRow>>20))
		}
	}
}

// findFooter holds back the last rows of the buffer. Whether a row is data depends only on what follows it, so every
// split agrees, wherever it starts.
func (r *reader) findFooter() {
	x := &r.index
	rows := len(x.rows) - 1
	r.footer = rows
	for left := r.footerRows; left > 0 && r.footer > 0; r.footer-- {
		left -= int(bit(!r.blank(x.rows[r.footer-1], x.rows[r.footer])))
	}
	if r.ready = r.footer; r.ended && int(x.starts[x.rows[rows]]) == len(r.buffer) {
		r.ready = rows
	}
}

// unused returns those of some rising offsets of the buffer that lie in rows not yet given out.
func (r *reader) unused(offsets []uint32) []uint32 {
	first, _ := slices.BinarySearch(offsets, uint32(r.used))
	return offsets[first:]
}

// field returns a field without its line end and its outer quotes.
func (x *index) field(data []byte, field uint32) (cell []byte, quoted bool) {
	start, end := x.starts[field], x.starts[field+1]-1
	if data[end] == '\n' && end > start && data[end-1] == '\r' {
		end--
	}
	if end-start >= 2 && data[start] == '"' {
		return data[start+1 : end-1], true
	}
	return data[start:end], false
}

// empty reports whether all of some fields are.
func (r *reader) empty(from, to uint32) bool {
	for field := from; field < to; field++ {
		if cell, _ := r.index.field(r.buffer, field); len(cell) > 0 {
			return false
		}
	}
	return true
}

// blank reports whether the row of some fields is no row.
func (r *reader) blank(first, next uint32) bool {
	line := r.buffer[r.index.starts[first]:r.index.starts[next]]
	return r.empty(first, next) || next-first == 1 && r.dialect.Columns != 1 && len(bytes.TrimSpace(line)) == 0
}

// sortRows tells the good rows from the blank and the malformed.
func (r *reader) sortRows(until int) {
	x, d := &r.index, r.dialect
	r.batch.Blank, r.batch.Rejected, r.batch.Rejects = 0, 0, nil
	r.firsts = r.firsts[:0]
	trailing, columns := r.unused(x.trailing), uint32(d.Columns)
	for row := max(r.row, r.footer); row < until; row++ {
		r.batch.Blank += int(bit(r.blank(x.rows[row], x.rows[row+1])))
	}
	for row := r.row; row < min(until, r.footer); row++ {
		first, next := x.rows[row], x.rows[row+1]
		start, end, fields := x.starts[first], x.starts[next], next-first
		// A blank row takes at most two quotes and a separator for each field, and a carriage return.
		if fields == columns && end-start > 3*fields+1 && (len(trailing) == 0 || trailing[0] >= end) {
			r.firsts = append(r.firsts, first)
			continue
		}
		malformed := false
		for ; len(trailing) > 0 && trailing[0] < end; trailing = trailing[1:] {
			malformed = true
		}
		switch {
		case malformed:
			r.reject(start, end, "has text after a closing quote")
		case r.blank(first, next):
			r.batch.Blank++
		case fields < columns || fields > uint32(d.Fields):
			r.reject(start, end, fmt.Sprintf("has %d %s, but the header has %d", fields, "fields"[:5+bit(fields != 1)], columns))
		case !r.empty(first+columns, next):
			r.reject(start, end, "has a value in a column that the header does not name")
		default:
			r.firsts = append(r.firsts, first)
		}
	}
	r.batch.Rows = len(r.firsts)
}

func (r *reader) reject(start, end uint32, why string) {
	r.text.Reject(&r.batch, r.offset+int64(int(start)-r.used), why, bytes.TrimRight(r.buffer[start:end], "\r\n"))
}

// cutColumn points a vector at one field of each good row.
func (r *reader) cutColumn(place int, column uint32) {
	v, starts, data := &r.batch.Columns[place], r.index.starts, r.buffer
	v.Words, v.Data = table.Sized(v.Words, len(r.firsts)), data
	words := v.Words[:len(r.firsts)]
	for row, first := range r.firsts {
		start := starts[first+column]
		words[row] = uint64(start)<<32 | uint64(starts[first+column+1]-start-1)
	}
	if int(column) == r.dialect.Columns-1 {
		for row, w := range words {
			if end := w>>32 + w&0xffffffff; uint32(w) > 0 && data[end-1] == '\r' && data[end] == '\n' {
				words[row]--
			}
		}
	}
	if r.null != nil {
		text.MarkNulls(v, *r.null)
	}
	if r.index.quotes {
		for row, w := range words {
			words[row] = w + bit(data[w>>32] == '"')*bit(uint32(w) >= 2)*(1<<32-2)
		}
	}
}

// undouble turns each pair of quotes inside a field into one, in place.
func (r *reader) undouble() {
	x, row, done := &r.index, 0, uint32(0)
	for _, at := range r.unused(x.doubled) {
		for row < len(r.firsts) && x.starts[r.firsts[row]+uint32(r.dialect.Columns)] <= at {
			row++
		}
		if row == len(r.firsts) {
			return
		} else if at < done || at < x.starts[r.firsts[row]] {
			continue
		}
		starts := x.starts[r.firsts[row]:]
		column, _ := slices.BinarySearch(starts[:r.dialect.Columns], at)
		if done = starts[column]; r.places[column-1] < 0 {
			continue
		}
		v := &r.batch.Columns[r.places[column-1]]
		cell, n := v.Bytes(row), 0
		for i := 0; i < len(cell); i, n = i+1+int(bit(cell[n] == '"')), n+1 {
			cell[n] = cell[i]
		}
		v.Words[row] -= uint64(len(cell) - n)
	}
}
