package lines

import (
	"bytes"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// window is how much is read at a time.
const window = 256 << 10

// reader streams the lines that start in a range of a file. Its vectors point into its buffer.
type reader struct {
	file    text.File
	text    *text.Reader
	options schema.Side
	cutter  cutter
	columns []int

	// buffer[used:] holds the text from offset on, and the lines before ready can be given out. The rest may turn out to
	// be the footer. Once the text has ended all can, and those from footer on are dropped.
	buffer              []byte
	used, ready, footer int
	offset, to          int64
	ended               bool
	batch               source.Batch
	// starts holds the offset of each of the batch's rows.
	starts []int64
}

// Read implements fileset.Format.
func (f format) Read(raw fileset.File, info fileset.Info, within fileset.Range) (fileset.Reader, error) {
	file, start, err := open(raw, info)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, options: f.options, columns: within.Columns, offset: max(within.From, start), to: within.To}
	r.batch.Place = func(row int) func() (string, error) { return r.text.Place(r.starts[row]) }
	r.batch.Columns = make([]table.Vector, len(within.Columns))
	if r.cutter, _, err = f.cutter(); err != nil {
		return nil, err
	} else if r.text, err = file.Open(r.offset, within.To); err != nil {
		return nil, err
	}
	return r, nil
}

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.offset }

// Close implements fileset.Reader.
func (r *reader) Close() {
	r.text.Close()
	pool.Put(r.buffer)
}

// fill reads until the buffer holds a line that can be given out.
func (r *reader) fill() (err error) {
	r.buffer, r.used = r.buffer[:copy(r.buffer, r.buffer[r.used:])], 0
	for size := window; ; size *= 4 {
		if had := len(r.buffer); !r.ended && had < size {
			var n int
			r.buffer = pool.Resize(r.buffer, size)
			n, r.ended, err = r.text.Fill(r.buffer[had:])
			if r.buffer = r.buffer[:had+n]; err != nil {
				return err
			}
		}
		r.findFooter()
		switch {
		case r.ready > 0:
			return nil
		case r.ended:
			return io.EOF
		case len(r.buffer) >= maxLine:
			return r.file.ErrAt(r.offset, fmt.Sprintf("starts a line, or a footer, of more than %d MiB; check the file's line ends, and skip_footer", maxLine>>20))
		}
	}
}

// findFooter holds back the last lines of the buffer. Whether a line is data depends only on what follows it, so every
// split agrees, wherever it starts.
func (r *reader) findFooter() {
	if r.footer = len(r.buffer); !r.ended {
		r.footer = bytes.LastIndexByte(r.buffer, r.file.Newline()) + 1
	}
	for left := r.options.SkipFooter; left > 0 && r.footer > 0; {
		start := bytes.LastIndexByte(r.buffer[:r.footer-1], r.file.Newline()) + 1
		if !isBlank(r.buffer[start:r.footer]) {
			left--
		}
		r.footer = start
	}
	if r.ready = r.footer; r.ended {
		r.ready = len(r.buffer)
	}
}

// Next implements fileset.Reader.
func (r *reader) Next() (*source.Batch, error) {
	if r.offset >= r.to {
		return nil, io.EOF
	} else if r.used >= r.ready {
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	b, most, newline := &r.batch, table.BatchRows(len(r.columns)), r.file.Newline()
	b.Rows, b.Blank, b.Rejected, b.Rejects = 0, 0, 0, nil
	for i := range b.Columns {
		b.Columns[i].Words, b.Columns[i].Data = table.Sized(b.Columns[i].Words, most), r.buffer
	}
	at, until := r.used, r.used+int(min(int64(r.ready-r.used), r.to-r.offset))
	for at < until && b.Rows+b.Rejected < most {
		line, next := r.buffer[at:], len(r.buffer)
		if end := bytes.IndexByte(line, newline); end >= 0 {
			line, next = line[:end], at+end+1
		}
		for len(line) > 0 && line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		if isBlank(line) {
			b.Blank++
		} else if at < r.footer {
			r.add(line, at)
		}
		at = next
	}
	if err := r.file.Check(r.buffer[r.used:at], r.offset); err != nil {
		return nil, err
	}
	for i := range b.Columns {
		v := &b.Columns[i]
		if v.Words = v.Words[:b.Rows]; r.options.Null != nil {
			text.MarkNulls(v, *r.options.Null)
		}
	}
	r.offset, r.used = r.offset+int64(at-r.used), at
	return b, nil
}

// add adds the line at an offset of the buffer to the batch.
func (r *reader) add(line []byte, at int) {
	b := &r.batch
	bounds, why := r.cutter.cut(line)
	if why != "" {
		r.text.Reject(b, r.offset+int64(at-r.used), why, line)
		return
	}
	empty := true
	for i := 0; empty && i < len(bounds); i += 2 {
		empty = bounds[i] == bounds[i+1]
	}
	if empty {
		b.Blank++
		return
	}
	for place, column := range r.columns {
		start, end := bounds[2*column], bounds[2*column+1]
		b.Columns[place].Words[b.Rows] = table.Span(at+start, end-start)
	}
	r.starts = append(r.starts[:b.Rows], r.offset+int64(at-r.used))
	b.Rows++
}
