package diff

import (
	"context"
	"errors"
	"io"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// scan reads some of the compared columns of a split, and puts them at their places in the pairing.
type scan struct {
	source.Reader
	side    int
	columns []int
	batch   source.Batch
	rows    *canon.Rows
}

// all lists every compared column.
func (w *work) all() []int {
	columns := make([]int, len(w.pairing.Columns))
	for c := range columns {
		columns[c] = c
	}
	return columns
}

func (w *work) scan(ctx context.Context, side int, split source.Split, columns []int, snapshot string) (*scan, error) {
	read := source.Read{Split: split, Columns: w.columns(side, columns), Snapshot: snapshot, Memory: w.Memory / 4}
	reader, err := w.Sources[side].Read(ctx, w.plan.Layouts[side], read)
	if err != nil {
		return nil, onSide(side, err)
	}
	s := &scan{Reader: reader, side: side, columns: columns, rows: w.pairing.NewRows(side, w.plan.Seed)}
	s.batch.Columns = make([]table.Vector, len(w.pairing.Columns))
	return s, nil
}

// next loads the next batch, and reports whether there was one.
func (s *scan) next() (bool, error) {
	columns := s.batch.Columns
	s.batch = source.Batch{}
	s.batch.Columns = columns
	batch, err := s.Next()
	if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failed read, not the end
		return false, nil
	} else if err != nil {
		return false, onSide(s.side, err)
	}
	s.batch = *batch
	s.batch.Columns = columns
	for i, c := range s.columns {
		columns[c] = batch.Columns[i]
	}
	s.rows.Load(&s.batch.Batch)
	return true, nil
}

// errStop ends a visit early, and is no failure.
var errStop = errors.New("stop")

// visit calls use with each batch of a split of a side.
func (w *work) visit(side int, split source.Split, columns []int, use func(*scan) error) error {
	s, err := w.scan(w.ctx, side, split, columns, "")
	if err != nil {
		return err
	}
	for more := true; more && err == nil; {
		if more, err = s.next(); more {
			err = use(s)
		}
	}
	if closing := onSide(side, s.Close()); err == nil || errors.Is(err, errStop) {
		return closing
	}
	return err
}
