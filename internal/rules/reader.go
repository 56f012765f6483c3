package rules

import (
	"slices"

	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// reader applies the rules to each batch of a source's.
type reader struct {
	source.Reader
	*program
	own    []table.Column
	filter func() expression.Value
	// appenders each add a row's value to a vector of computed.
	appenders []func() expression.Value
	computed  []*table.Vector
	// outputs holds the vector of each column that was asked for.
	outputs []*table.Vector

	// converted and picked are memory for the vectors that the columns option and where make.
	converted, picked []table.Vector
	kept              []int32
	batch             source.Batch
	places            places
}

// prepare returns a reader of some columns that lacks only its source's.
func (s *ruled) prepare(layout *source.Layout, columns []int) (*reader, error) {
	shape, err := s.bind(layout.Inner.Columns)
	if err != nil {
		return nil, err
	}
	r := &reader{program: shape.program(), own: layout.Inner.Columns, outputs: make([]*table.Vector, len(columns))}
	for i, c := range columns {
		if !shape.out[c].computed() {
			r.outputs[i] = r.need(shape.out[c].from)
		}
	}
	where, err := r.condition()
	if r.filter = where.Eval; err != nil {
		return nil, err
	}
	for at, c := range shape.out {
		i := slices.Index(columns, at)
		if !c.computed() || i < 0 && slices.Contains(s.ignored, c.Name) {
			continue
		}
		term, err := r.output(c)
		if err != nil {
			return nil, err
		}
		v := &table.Vector{}
		r.computed, r.appenders = append(r.computed, v), append(r.appenders, r.machine.Appender(r.fieldOf(c), term, v))
		if i >= 0 {
			r.outputs[i] = v
		}
	}
	if len(r.needed) == 0 && len(r.own) > 0 {
		r.need(0)
	}
	r.converted, r.picked = make([]table.Vector, len(r.needed)), make([]table.Vector, len(columns))
	return r, nil
}

func (r *reader) Next() (*source.Batch, error) {
	in, err := r.Reader.Next()
	if err != nil {
		return nil, err
	}
	columns := table.Sized(r.batch.Columns, len(r.outputs))
	r.batch = *in
	r.batch.Columns = columns
	if in.Rows == 0 {
		clear(columns)
		return &r.batch, nil
	}
	for i, from := range r.needed {
		if r.vectors[from] = in.Columns[i]; r.conversions[from] != nil {
			r.conversions[from].apply(&r.converted[i], r.own[from].Type, &in.Columns[i])
			r.vectors[from] = r.converted[i]
		}
	}
	if r.filter != nil || len(r.appenders) > 0 {
		r.evaluate(in)
	}
	for i, v := range r.outputs {
		if len(v.Words) > r.batch.Rows {
			v = pick(&r.picked[i], v, r.kept)
		}
		columns[i] = *v
	}
	r.places.rows += int64(in.Rows)
	return &r.batch, nil
}

// evaluate finds the rows that are kept, and computes their columns.
func (r *reader) evaluate(in *source.Batch) {
	for _, v := range r.computed {
		v.Reset()
	}
	var rejects []reject
	kept := r.kept[:0]
	for row := range in.Rows {
		r.machine.Seek(row)
		var v expression.Value
		if r.filter != nil {
			if v = r.filter(); !v.True() && !v.Failed() {
				continue
			}
		}
		for i := 0; i < len(r.appenders) && !v.Failed(); i++ {
			v = r.appenders[i]()
		}
		if !v.Failed() {
			kept = append(kept, int32(row))
			continue
		}
		rejects = append(rejects, r.reject(in, row, v.Reason()))
		for _, v := range r.computed {
			v.Words, v.Nulls = v.Words[:len(kept)], v.Nulls[:min(len(kept), len(v.Nulls))]
		}
	}
	if r.kept, r.batch.Rows = kept, len(kept); len(rejects) > 0 {
		r.batch.Rejected, r.batch.Rejects = in.Rejected+len(rejects), describe(in.Rejects, rejects)
	}
	if place := in.Place; place != nil {
		r.batch.Place = func(row int) func() (string, error) { return place(int(kept[row])) }
	}
}

// pick makes a vector of some rows of another, whose bytes it shares.
func pick(into, from *table.Vector, rows []int32) *table.Vector {
	into.Words, into.Data, into.Nulls = table.Sized(into.Words, len(rows)), from.Data, into.Nulls[:0]
	words, all := into.Words[:len(rows)], from.Words
	for i, row := range rows {
		words[i] = all[row]
	}
	if len(from.Nulls) > 0 {
		into.Nulls = table.Sized(into.Nulls, len(rows))
		for i, row := range rows {
			into.Nulls[i] = from.Nulls[row]
		}
	}
	return into
}
