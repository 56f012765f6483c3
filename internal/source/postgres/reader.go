package postgres

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// rangeSettings keep a part from costing a scan of the whole table, and keep its rows in the order they are stored.
const rangeSettings = "set local enable_seqscan = off; set local max_parallel_workers_per_gather = 0"

func (db *database) Read(ctx context.Context, layout *source.Layout, read source.Read) (_ source.Reader, err error) {
	defer db.explain(ctx, &err)
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	s, err := db.begin(ctx, d, read.Snapshot)
	if err != nil {
		return nil, err
	}
	if read.Snapshot == "" && !s.locked {
		_, err = s.reinspect(ctx, layout, d)
	}
	if err == nil && (d.Keys != nil || d.Blocks != nil) {
		err = s.exec(ctx, rangeSettings)
	}
	if err == nil {
		err = s.conn.PgConn().SyncConn(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}

	conn := s.conn.PgConn().Conn()
	if s.inbox.Conn == nil {
		s.inbox = relational.NewInbox(conn)
	}
	r := &reader{
		ctx: ctx, session: s, detail: d, part: read.Split.From.Part, end: read.Split.To.Part,
		stream:    stream{Inbox: s.inbox},
		statement: func(part int) string { return db.statement(layout, d, read.Columns, part) },
		unwatch:   context.AfterFunc(ctx, func() { _ = conn.Close() }),
		most:      table.BatchRows(len(read.Columns)),
	}
	for _, c := range read.Columns {
		r.decoders = append(r.decoders, newDecoder(layout.Columns[c].Name, d.Fields[c].Wire, r.most))
	}
	r.batch.Columns = make([]table.Vector, len(read.Columns))
	return r, nil
}

// reader reads a split's parts in turn, in one transaction.
type reader struct {
	ctx       context.Context
	session   *session
	unwatch   func() bool
	detail    *detail
	statement func(part int) string

	stream    stream
	part, end int
	copying   bool
	decoders  []decoder
	most      int
	batch     source.Batch
	// err is final: a stream cannot be picked up again after it.
	err error
}

func (r *reader) Next() (*source.Batch, error) {
	if r.err == nil {
		if r.part >= r.end {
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

// fill makes the next batch. It stops at the end of a part, so that a checkpoint can be taken there.
func (r *reader) fill() error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if !r.copying {
		r.copying = true
		if err := r.stream.start(r.statement(r.part), r.detail.Query); err != nil {
			return err
		}
	}
	r.stream.Release()
	for i := range r.decoders {
		r.decoders[i].reset()
	}
	rows := 0
	for ; rows < r.most; rows++ {
		from, to, err := r.stream.row()
		if err == errEndOfRows {
			r.part, r.copying = r.part+1, false
			break
		}
		if err == relational.ErrInboxFull {
			break
		}
		if err == nil {
			err = decodeRow(r.decoders, r.stream.Buffer[:to], from, rows)
		}
		if err != nil {
			return err
		}
	}
	r.batch.Rows = rows
	for i := range r.decoders {
		r.batch.Columns[i] = r.decoders[i].vector(r.stream.Buffer, rows)
	}
	return nil
}

func (r *reader) Position() (source.Position, bool) {
	return source.Position{Part: r.part}, !r.copying && r.err == nil
}

func (r *reader) Close() error {
	if r.unwatch() && !r.copying && r.err == nil {
		r.session.close()
	} else {
		r.session.HangUp()
	}
	return nil
}
