package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/table"
)

// batchBytes bounds a batch of very wide rows.
const batchBytes = 2 << 20

// reader streams a range of a file's rows.
type reader struct {
	file   fileset.File
	footer *footer
	// row is the next row, in row group number group. The range ends before row end.
	row, end  int64
	group     int
	started   bool
	batchRows int

	columns []column
	leaves  []*leaf
	current string // the column being read, for errors
	batch   source.Batch

	ahead *ahead
	// planned holds the pieces of each leaf's chunk, for the row groups from group on that have been planned.
	planned [][][]*piece
}

// column is a flat leaf, or else nested.
type column struct {
	name   string
	leaf   *leaf
	nested *nested
}

// Read implements fileset.Format.
func (p Format) Read(file fileset.File, _ fileset.Info, within fileset.Range) (fileset.Reader, error) {
	f, err := p.Footers.read(file)
	if err != nil {
		return nil, err
	}
	if filters := p.filters(f); len(filters) > 0 {
		return &skipper{file: file, footer: f, within: within, filters: filters}, nil
	}
	return newReader(file, f, within), nil
}

func newReader(file fileset.File, f *footer, within fileset.Range) *reader {
	r := &reader{file: file, footer: f, row: within.From, end: min(within.To, f.starts[len(f.RowGroups)])}
	r.group = f.groupOf(r.row)
	r.batch.Columns = make([]table.Vector, len(within.Columns))
	for _, index := range within.Columns {
		n, first := f.columns[index], len(r.leaves)
		r.addLeaves(n)
		c := column{name: n.name, leaf: r.leaves[first]}
		if !n.flat() {
			c = column{name: n.name, nested: &nested{root: n}}
			for _, l := range r.leaves[first:] {
				c.nested.cursors = append(c.nested.cursors, cursor{leaf: l})
			}
		}
		r.columns = append(r.columns, c)
	}
	if file.Remote() {
		r.ahead = newAhead(file, within.Memory, len(r.leaves))
		r.planAhead()
	}
	return r
}

func (r *reader) addLeaves(n *node) {
	if n.children == nil {
		r.leaves = append(r.leaves, &leaf{node: n, chunk: chunk{file: r.file}})
	}
	for _, child := range n.children {
		r.addLeaves(child)
	}
}

// spanOf returns where a leaf's chunk of a row group lies, within the file.
func (r *reader) spanOf(group int, l *leaf) span {
	meta := &r.footer.RowGroups[group].Columns[l.first].MetaData
	start := meta.DataPageOffset
	// Writers mark a missing dictionary, and a missing data page, with 0.
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < start || start == 0) {
		start = meta.DictionaryPageOffset
	}
	start = min(max(start, 0), r.file.Size)
	return span{start, start + min(max(meta.TotalCompressedSize, 0), r.file.Size-start)}
}

// planAhead keeps enough row groups planned for the fetches to run ahead.
func (r *reader) planAhead() {
	for g := r.group + len(r.planned); g < len(r.footer.RowGroups) && r.footer.starts[g] < r.end; g++ {
		if len(r.planned) > 0 && len(r.ahead.waiting) > 2*maxRequests {
			break
		}
		spans := make([]span, len(r.leaves))
		for i, l := range r.leaves {
			spans[i] = r.spanOf(g, l)
		}
		r.planned = append(r.planned, r.ahead.plan(spans))
	}
	r.ahead.pump()
}

func (r *reader) startGroup() error {
	group := &r.footer.RowGroups[r.group]
	pieces := make([][]*piece, len(r.leaves))
	if r.ahead != nil {
		r.planAhead()
		pieces = r.planned[0]
	}
	size := int64(1)
	for i, l := range r.leaves {
		chunk := &group.Columns[l.first]
		if codec := chunk.MetaData.Codec; codec == format.LZO {
			return unsupported("pages compressed with the LZO codec")
		} else if codec < 0 || codec > format.Lz4Raw {
			return unsupported(fmt.Sprintf("pages compressed with codec %d", codec))
		} else if chunk.FilePath != "" {
			return unsupported("columns that are kept in other files")
		}
		l.start(&chunk.MetaData, r.spanOf(r.group, l), pieces[i])
		size += max(chunk.MetaData.TotalUncompressedSize, 0)
	}
	r.started = true
	r.batchRows = int(max(1, min(int64(table.BatchRows(len(r.columns))), batchBytes/(size/max(group.NumRows, 1)+1))))

	skip := r.row - r.footer.starts[r.group]
	for _, c := range r.columns {
		r.current = c.name
		if c.leaf != nil {
			if err := c.leaf.skip(skip); err != nil {
				return err
			}
			continue
		}
		for left := skip; left > 0; left -= int64(r.batchRows) {
			if err := c.nested.read(int(min(left, int64(r.batchRows)))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) finishGroup() error {
	for _, c := range r.columns {
		r.current = c.name
		for i := 0; c.nested != nil && i < len(c.nested.cursors); i++ {
			if !c.nested.cursors[i].ended() {
				return damage("the chunk has more rows than its row group")
			}
		}
	}
	for _, l := range r.leaves {
		r.current = l.name
		if r.footer.RowGroups[r.group].NumRows > 0 {
			if err := l.finish(); err != nil {
				return err
			}
		}
	}
	r.group, r.started = r.group+1, false
	if r.ahead != nil {
		r.planned = r.planned[1:]
	}
	return nil
}

// Next implements fileset.Reader.
func (r *reader) Next() (_ *source.Batch, err error) {
	defer func() {
		blame(&err, recover(), r.file, func() string { return fmt.Sprintf(" in row group %d, column %q", r.group+1, r.current) })
		if what, ok := errors.AsType[unsupported](err); ok {
			err = fault.Inputf("%s has %s, which tieout cannot read; write it again with Snappy or zstd and a current writer", r.file.Name, what)
		}
	}()
	for !r.started || r.row == r.footer.starts[r.group+1] {
		switch {
		case r.started:
			err = r.finishGroup()
		case r.row >= r.end:
			err = io.EOF
		default:
			err = r.startGroup()
		}
		if err != nil {
			return nil, err
		}
	}
	rows := int(min(int64(r.batchRows), min(r.end, r.footer.starts[r.group+1])-r.row))
	if rows == 0 {
		return nil, io.EOF
	}
	for _, c := range r.columns {
		if r.current = c.name; c.leaf != nil {
			available, err := c.leaf.available()
			if err != nil {
				return nil, err
			}
			rows = min(rows, available)
		}
	}
	if err := r.decompressInPairs(rows); err != nil {
		return nil, err
	}
	for i, c := range r.columns {
		if r.current = c.name; c.leaf != nil {
			err = c.leaf.read(rows)
			r.batch.Columns[i] = c.leaf.vector
		} else {
			err = c.nested.read(rows)
			r.batch.Columns[i] = c.nested.vector
		}
		if err != nil {
			return nil, err
		}
	}
	r.batch.Rows, r.row = rows, r.row+int64(rows)
	return &r.batch, nil
}

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.row }

// Close implements fileset.Reader.
func (r *reader) Close() {
	for _, l := range r.leaves {
		l.close()
	}
}
