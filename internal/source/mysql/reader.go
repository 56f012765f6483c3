package mysql

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

var errAltered = errors.New("a column's type has changed since the run began")

func (db *database) Read(ctx context.Context, layout *source.Layout, read source.Read) (_ source.Reader, err error) {
	defer db.explain(ctx, &err)
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	s, err := db.begin(ctx, d.Mode)
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, session: s, layout: layout, detail: d, read: read, part: read.Split.From.Part, most: table.BatchRows(len(read.Columns))}
	r.batch.Columns = make([]table.Vector, len(read.Columns))
	return r, nil
}

// reader reads a split's parts in turn, in one transaction.
type reader struct {
	ctx     context.Context
	session *session
	layout  *source.Layout
	detail  *detail
	read    source.Read

	part int
	// decoders is nil between parts.
	decoders []decoder
	most     int
	batch    source.Batch
	// err is final: a result cannot be picked up again after it.
	err error
}

func (r *reader) Next() (*source.Batch, error) {
	if r.err == nil {
		if r.part >= r.read.Split.To.Part {
			return nil, io.EOF
		}
		r.err = r.fill()
		r.session.db.explain(r.ctx, &r.err)
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.batch, nil
}

func (r *reader) start() error {
	columns, err := r.session.start(r.detail.statement(r.read.Columns, r.part), r.detail.Values)
	if err != nil {
		return err
	}
	asPlanned := func(column definition, c int) bool {
		model := column.model()
		return model.Kind == r.detail.Fields[c].Wire && model.Zoned == r.layout.Columns[c].Type.Zoned
	}
	if !slices.EqualFunc(columns, r.read.Columns, asPlanned) {
		return errAltered
	}
	r.decoders = newDecoders(columns, r.most)
	for i, c := range r.read.Columns {
		r.decoders[i].flag = r.layout.Columns[c].Type.Kind == table.Bool
	}
	return nil
}

// fill makes the next batch. It stops at the end of a part, so that a checkpoint can be taken there.
func (r *reader) fill() (err error) {
	if err = r.ctx.Err(); err == nil && r.decoders == nil {
		err = r.start()
	}
	s, decoders := r.session, r.decoders
	s.Release()
	for i := range decoders {
		decoders[i].reset()
	}
	for r.batch.Rows = 0; err == nil && r.batch.Rows < r.most; {
		var from, to int
		if from, to, err = s.row(); err == nil {
			err = decodeRow(decoders, s.Buffer[:to], from, r.batch.Rows)
			r.batch.Rows++
		}
	}
	if err == errEndOfRows {
		r.part, r.decoders = r.part+1, nil
	} else if err != nil && err != relational.ErrInboxFull {
		return err
	}
	for i := range decoders {
		r.batch.Columns[i] = decoders[i].vector(s.Buffer, r.batch.Rows)
	}
	return nil
}

func (r *reader) Position() (source.Position, bool) {
	return source.Position{Part: r.part}, r.decoders == nil && r.err == nil
}

func (r *reader) Close() error {
	r.session.close()
	return nil
}
