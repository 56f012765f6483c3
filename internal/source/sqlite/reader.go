package sqlite

import (
	"context"
	"io"
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// batchBytes ends a batch of long values early.
const batchBytes = 1 << 20

// cursor is the rows of a statement or of a tree.
type cursor interface {
	// step moves to the next row, and reports whether there is one.
	step() (bool, error)
	// load fills cells with the row's values, and appends the bytes that they point to.
	load(cells []cell, data []byte) ([]byte, error)
}

func (db *database) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	c, err := db.open(ctx, d)
	if err != nil {
		return nil, err
	}
	r := &reader{conn: c, layout: layout, read: read, at: read.Split.From, most: table.BatchRows(len(read.Columns))}
	r.batch.Columns, r.cells = make([]table.Vector, len(read.Columns)), make([]cell, len(read.Columns))
	// An index may serve a condition.
	if r.direct = d.Tree != nil && db.conditions(layout, d) == nil; r.direct {
		r.cells = make([]cell, len(layout.Columns))
	}
	for i, c := range read.Columns {
		kind := layout.Columns[c].Type.Kind
		if !r.direct {
			c = i
		}
		r.columns = append(r.columns, column{kind: kind, native: natives[kind], cell: c, words: make([]uint64, r.most), nulls: make([]bool, r.most)})
	}
	return r, nil
}

// column gathers one column of a batch.
type column struct {
	kind    table.Kind
	native  class
	cell    int
	words   []uint64
	nulls   []bool
	hasNull bool
}

type reader struct {
	conn   *conn
	layout *source.Layout
	read   source.Read
	// direct says that rows come from the tree, not from statements.
	direct bool

	at source.Position
	// rows is on the row after at, so that the end of a part is known in time. It is nil between parts.
	rows    cursor
	cells   []cell
	columns []column
	data    []byte
	most    int
	batch   source.Batch
	// err is final.
	err error
}

func (r *reader) Next() (*source.Batch, error) {
	if r.err == nil && r.at.Compare(r.read.Split.To) >= 0 {
		r.err = r.conn.check(io.EOF)
	} else if r.err == nil {
		if r.err = r.fill(); r.err != nil {
			r.err = r.conn.check(r.err)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	for i, c := range r.columns {
		v := &r.batch.Columns[i]
		if *v = (table.Vector{Words: c.words[:r.batch.Rows]}); c.hasNull {
			v.Nulls = c.nulls[:r.batch.Rows]
		}
		if !c.kind.InWord() {
			v.Data = r.data
		}
	}
	return &r.batch, nil
}

// start moves to the first row that is wanted of a part, and reports whether there is one.
func (r *reader) start() (more bool, err error) {
	c, d, part := r.conn, r.conn.detail, r.at.Part
	if !r.direct {
		if _, err := c.start(c.db.statement(r.layout, d, r.read, part), d.Values...); err != nil {
			return false, err
		}
		r.rows = c
		return c.step()
	}
	rows := c.pages(d.Tree)
	if r.rows = rows; d.Keys != nil && part > len(d.Keys.Bounds) {
		return false, nil
	}
	if d.Keys != nil && part > 0 {
		rows.from, _ = strconv.ParseInt(d.Keys.Bounds[part-1], 10, 64)
	}
	if d.Keys != nil && part < len(d.Keys.Bounds) {
		bound, _ := strconv.ParseInt(d.Keys.Bounds[part], 10, 64)
		rows.to = bound - 1
	}
	more, err = rows.step()
	for skipped := int64(0); more && skipped < r.at.Offset; skipped++ {
		more, err = rows.step()
	}
	return more, err
}

func (c *conn) pages(t *tree) *pages {
	return &pages{tree: t, file: c.file, size: c.detail.File.Size, from: math.MinInt64, to: math.MaxInt64}
}

// fill makes the next batch, which stops at the end of a part.
func (r *reader) fill() (err error) {
	more := true
	if err = r.conn.ctx.Err(); err == nil && r.rows == nil {
		more, err = r.start()
	}
	r.batch.Rows, r.data = 0, r.data[:0]
	for i := range r.columns {
		if c := &r.columns[i]; c.hasNull {
			c.hasNull = false
			clear(c.nulls)
		}
	}
	for ; err == nil && more; more, err = r.rows.step() {
		row := r.batch.Rows
		if row == r.most || len(r.data) > batchBytes || r.at == r.read.Split.To {
			return nil
		}
		if r.data, err = r.rows.load(r.cells, r.data); err != nil {
			return err
		}
		for i := range r.columns {
			c := &r.columns[i]
			value, fits := r.cells[c.cell], true
			if value.class == classNull {
				c.nulls[row], c.hasNull = true, true
			} else if value.class != c.native {
				value.word, fits = value.convert(c.kind, &r.data)
			}
			if c.words[row] = value.word; !fits {
				return fault.Inputf("column %q of %s gives values of another type than when the run began; cast it to one type in a query",
					r.layout.Columns[r.read.Columns[i]].Name, r.conn.db.spec.At.Name)
			}
		}
		r.batch.Rows++
		r.at.Offset++
	}
	if err == nil {
		r.at, r.rows = source.Position{Part: r.at.Part + 1}, nil
	}
	return err
}

func (r *reader) Position() (source.Position, bool) {
	return r.at, (r.layout.Pinned || r.at.Offset == 0) && (r.err == nil || r.err == io.EOF)
}

func (r *reader) Close() error {
	if r.conn.close(); r.err == nil && r.conn.ctx.Err() == nil {
		return r.conn.check(nil)
	}
	return nil
}
