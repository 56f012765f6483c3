package diff

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// sieve is a side with only the rows of some keys. Every read of it must ask for the key's columns.
type sieve struct {
	source.Source
	side  int
	keys  prints
	first *work
}

func (s *sieve) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	w, err := s.first.with(ctx, s.first.plan) // for a pairing of the reader's own
	if err != nil {
		return nil, err
	}
	r := &sieved{sieve: s, pairing: w.pairing}
	for _, column := range w.columns(s.side, w.pairing.Identity) {
		r.places = append(r.places, slices.Index(read.Columns, column))
	}
	for _, column := range read.Columns {
		r.types = append(r.types, layout.Columns[column].Type)
	}
	r.Reader, err = s.Source.Read(ctx, layout, read)
	return r, err
}

type sieved struct {
	source.Reader
	sieve   *sieve
	pairing *canon.Pairing
	// places holds where each of the key's columns is in a batch.
	places []int
	types  []table.Type
	key    []byte
	rows   []int32
	batch  source.Batch
}

func (r *sieved) Next() (*source.Batch, error) {
	all, err := r.Reader.Next()
	if err != nil {
		return nil, err
	}
	r.rows = r.rows[:0]
	for row := range all.Rows {
		r.key = r.key[:0]
		for i, c := range r.pairing.Identity {
			r.key = r.pairing.Columns[c].Append(r.key, r.sieve.side, &all.Columns[r.places[i]], row)
		}
		if _, wanted := r.sieve.keys[xxh3.Hash128(r.key)]; wanted {
			r.rows = append(r.rows, int32(row))
		}
	}
	r.batch.Reset()
	r.batch.Gather(r.types, &all.Batch, r.rows)
	r.batch.Rejected, r.batch.Rejects = all.Rejected, all.Rejects
	return &r.batch, nil
}

// mostListed is how many values a database is asked for by name. Of more numbers it is asked for their range.
const mostListed = 1000

// narrower gathers the values of a key's first column, where their spelling means the same to both sides.
type narrower struct {
	column      *canon.Column
	index       int
	kind        table.Kind
	values      map[string]bool
	least, most *big.Int
}

func newNarrower(p *canon.Pairing) *narrower {
	if len(p.Key) == 0 {
		return &narrower{}
	}
	n := &narrower{column: p.Columns[p.Key[0]], index: p.Key[0], values: map[string]bool{}}
	both := func(kinds ...table.Kind) bool {
		return n.column.Faithful(canon.Left) && n.column.Faithful(canon.Right) &&
			slices.Contains(kinds, n.column.Types[canon.Left].Kind) && slices.Contains(kinds, n.column.Types[canon.Right].Kind)
	}
	if both(table.Int, table.Uint) {
		n.kind = table.Numeric
	} else if both(table.Text) {
		n.kind = table.Text
	}
	return n
}

func (n *narrower) add(d Differences, row int) {
	side := canon.Right
	if d.Change(row).Has(canon.Left) {
		side = canon.Left
	}
	if v := d.Value(side, n.index); n.kind == 0 || v.Null(row) {
		n.kind = 0
		return
	}
	text := string(table.AppendText(nil, n.column.Types[side], d.Value(side, n.index), row))
	if len(n.values) <= mostListed {
		n.values[text] = true
	}
	if number, ok := new(big.Int).SetString(text, 10); ok && n.kind == table.Numeric {
		if n.least == nil || number.Cmp(n.least) < 0 {
			n.least = number
		}
		if n.most == nil || number.Cmp(n.most) > 0 {
			n.most = number
		}
	}
}

func (n *narrower) conditions(layouts [2]*source.Layout, job schema.Job) (only [2][]source.Condition) {
	for side, written := range job.Sides() {
		// A rule may have given the column its name or its values.
		if n.kind == 0 || !written.Rules.Empty() {
			continue
		}
		name := layouts[side].Columns[n.column.Index[side]].Name
		if len(n.values) <= mostListed {
			only[side] = []source.Condition{{Column: name, Operator: "==", Kind: n.kind, Values: slices.Sorted(maps.Keys(n.values))}}
		} else if n.least != nil {
			only[side] = []source.Condition{
				{Column: name, Operator: ">=", Kind: n.kind, Values: []string{n.least.String()}},
				{Column: name, Operator: "<=", Kind: n.kind, Values: []string{n.most.String()}},
			}
		}
	}
	return only
}
