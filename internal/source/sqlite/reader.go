package sqlite

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// batchBytes ends a batch of long values early.
const batchBytes = 1 << 20

func (db *database) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	c, err := db.open(ctx, d)
	if err != nil {
		return nil, err
	}
	r := &reader{conn: c, layout: layout, read: read, at: read.Split.From}
	r.batch.Columns = make([]table.Vector, len(read.Columns))
	for _, column := range read.Columns {
		r.kinds = append(r.kinds, layout.Columns[column].Type.Kind)
	}
	return r, nil
}

type reader struct {
	conn   *conn
	layout *source.Layout
	read   source.Read
	kinds  []table.Kind

	at source.Position
	// onRow says that the statement has stepped to the row after at, so that the end of a part is known in time.
	onRow bool
	batch source.Batch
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
	return &r.batch, nil
}

// fill makes the next batch, which stops at the end of a part.
func (r *reader) fill() (err error) {
	c := r.conn
	if err = c.ctx.Err(); err == nil && !r.onRow {
		if _, err = c.start(c.db.statement(r.layout, c.detail, r.read, r.at.Part), c.detail.Values...); err == nil {
			r.onRow, err = c.step()
		}
	}
	r.batch.Reset()
	for most, size := table.BatchRows(len(r.kinds)), 0; err == nil && r.onRow; r.onRow, err = c.step() {
		if r.batch.Rows == most || size > batchBytes || r.at == r.read.Split.To {
			return nil
		}
		size = 0
		for i, kind := range r.kinds {
			if !c.cell(i).append(&r.batch.Columns[i], kind) {
				return fault.Inputf("column %q of %s gives values of another type than when the run began; cast it to one type in a query",
					r.layout.Columns[r.read.Columns[i]].Name, c.db.spec.At.Name)
			}
			size += len(r.batch.Columns[i].Data)
		}
		r.batch.Rows++
		r.at.Offset++
	}
	if err == nil {
		r.at = source.Position{Part: r.at.Part + 1}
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
