package diff

import (
	"cmp"
	"context"
	"io"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/table"
)

// Preview is what a run would do.
type Preview struct {
	Pairing *canon.Pairing
	Shards  int
	Sides   [2]Sample
}

// Sample is the start of a side.
type Sample struct {
	Layout *source.Layout
	// Rows holds all the layout's columns.
	Rows    table.Batch
	Rejects []source.Reject
	// Request is what the first shard would ask the source for, if the source can say.
	Request string
}

// mostSampled is how many batches are searched for rows, which where may have left empty.
const mostSampled = 500

// Preview plans the run, and reads up to so many rows of each side.
func (r *Run) Preview(ctx context.Context, rows int) (*Preview, error) {
	if _, err := r.Plan(ctx); err != nil {
		return nil, err
	}
	w, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	p := &Preview{Pairing: w.pairing, Shards: len(w.plan.Shards)}
	for side, layout := range w.plan.Layouts {
		p.Sides[side].Layout = layout
		if explainer, ok := r.Sources[side].(source.Explainer); ok {
			p.Sides[side].Request = explainer.Explain(layout, source.Read{Split: w.plan.Shards[0][side], Columns: w.columns(side, w.all())})
		}
		if err := w.sample(&p.Sides[side], side, rows); err != nil {
			return nil, onSide(side, err)
		}
	}
	return p, nil
}

func (w *work) sample(s *Sample, side, rows int) (err error) {
	read := source.Read{Split: source.Split{To: s.Layout.End()}, Memory: w.Memory / 4}
	var types []table.Type
	for c, column := range s.Layout.Columns {
		read.Columns, types = append(read.Columns, c), append(types, column.Type)
	}
	reader, err := w.Sources[side].Read(w.ctx, s.Layout, read)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, reader.Close()) }()
	for i := 0; i < mostSampled && s.Rows.Rows < rows; i++ {
		batch, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failed read, not the end
			break
		} else if err != nil {
			return err
		}
		if batch.Rows > 0 {
			s.Rows.Gather(types, &batch.Batch, table.Indexes(nil, min(batch.Rows, rows-s.Rows.Rows)))
		}
		if batch.Rejected > 0 && len(s.Rejects) < rows {
			described, err := rejects.Describe(batch)
			if err != nil {
				return err
			}
			s.Rejects = append(s.Rejects, described[:min(len(described), rows-len(s.Rejects))]...)
		}
	}
	return nil
}
