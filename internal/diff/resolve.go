package diff

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// resolved is the commit of a resolve task.
type resolved struct {
	Equal   int64 `json:"equal"`
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	Added   int64 `json:"added"`
	// Columns counts the changed rows for each compared column.
	Columns []int64 `json:"columns"`
	// Runs hold the differences. No key is in more than one.
	Runs []sorted `json:"runs"`
}

func (r *resolved) add(other resolved) {
	r.Equal, r.Changed, r.Removed, r.Added = r.Equal+other.Equal, r.Changed+other.Changed, r.Removed+other.Removed, r.Added+other.Added
	r.Runs = append(r.Runs, other.Runs...)
	for c, changed := range other.Columns {
		if c == len(r.Columns) {
			r.Columns = append(r.Columns, 0)
		}
		r.Columns[c] += changed
	}
}

// resolve finds the differences in some partitions of the residue.
func (w *work) resolve(m *manifest, index int) (resolved, error) {
	fetched, err := commits[[]chunk](w, m, Fetch)
	if err != nil {
		return resolved{}, err
	}
	chunks := slices.Concat(fetched...)
	for _, c := range slices.Concat(m.Shards...) {
		chunks = append(chunks, c.Residue...)
	}
	r := &resolver{work: w, sorters: [2]*sorter{w.sorter(canon.Left), w.sorter(canon.Right)}, verdicts: w.verdicts(), columns: w.all()}
	budget := min(w.Memory/16, 8<<20)
	for from, end := m.share(Task{Resolve, index}, w.plan.ResidueBits); from < end; {
		to, _ := store.Slab(chunks, from, end, budget)
		if err := r.resolve(chunks, from, to, 2*budget); err != nil {
			return resolved{}, err
		}
		from = to
	}
	return r.verdicts.take()
}

type resolver struct {
	*work
	sorters  [2]*sorter
	verdicts *verdicts
	columns  []int
}

func (r *resolver) resolve(chunks []chunk, from, to int, budget int64) error {
	var batch table.Batch
	err := store.Stream(r.ctx, r.Store, chunks, from, to, budget, func(_ int, section []byte) (err error) {
		for side := 0; side < 2 && err == nil; side++ {
			if section, err = batch.Decode(section); err == nil {
				err = r.sorters[side].add(&batch)
			}
		}
		return err
	})
	shelf := &shelf{ctx: r.ctx, store: r.Store, budget: budget / 4}
	var cursors [2]cursor
	for side := 0; side < 2 && err == nil; side++ {
		cursors[side], err = r.sorters[side].finish(shelf)
		defer r.sorters[side].reset()
	}
	if err != nil {
		return err
	}
	r.join(&cursors[canon.Left], &cursors[canon.Right])
	return cmp.Or(shelf.err, r.verdicts.endRun())
}

// join pairs two sorted sides by key.
func (r *resolver) join(left, right *cursor) {
	for (left.block != nil || right.block != nil) && r.verdicts.err == nil {
		order := 1
		if right.block == nil {
			order = -1
		} else if left.block != nil {
			order = bytes.Compare(left.key(), right.key())
		}
		switch {
		case order < 0:
			r.verdicts.add(left, nil)
			left.next()
		case order > 0:
			r.verdicts.add(nil, right)
			right.next()
		case left.alone() && right.alone():
			r.verdicts.add(left, right)
			left.next()
			right.next()
		default:
			r.joinKey(left, right)
		}
	}
}

// alone reports whether the row is known to be the last of its key.
func (c *cursor) alone() bool {
	if c.at+1 == len(c.block.order) {
		return len(c.loaded) == 0 && len(c.rest) == 0
	}
	return !bytes.Equal(c.key(), c.block.key(c.at+1))
}

// joinKey pairs the rows of a key that has several: twins first, then the rest in order. Each side's rest is found by
// a walk of its own over both sides, so that no rows need be held.
func (r *resolver) joinKey(left, right *cursor) {
	key := left.key()
	var walks [2]walk
	for side := range walks {
		walks[side] = walk{resolver: r, key: key, side: side, cursors: [2]cursor{*left, *right}}
	}
	for {
		l, rest := walks[canon.Left].nextUntwinned(), walks[canon.Right].nextUntwinned()
		if l == nil && rest == nil {
			break
		}
		r.verdicts.add(l, rest)
	}
	r.verdicts.Equal += walks[canon.Left].twins
	*left, *right = walks[canon.Left].cursors[canon.Left], walks[canon.Right].cursors[canon.Right]
}

// walk finds one side's rows of a key that have no twin.
type walk struct {
	*resolver
	key     []byte
	side    int
	cursors [2]cursor
	// encoded holds each cursor's row, or nothing if that is still to be done.
	encoded [2][]byte
	given   bool
	twins   int64
}

// encoding returns a side's row, or nil past the key's last.
func (w *walk) encoding(side int) []byte {
	c := &w.cursors[side]
	if len(w.encoded[side]) == 0 {
		if c.block == nil || !bytes.Equal(c.key(), w.key) {
			return nil
		}
		w.encoded[side] = w.pairing.AppendRow(w.encoded[side], w.columns, side, &c.block.Batch, int(c.row()))
	}
	return w.encoded[side]
}

func (w *walk) advance(side int) {
	w.cursors[side].next()
	w.encoded[side] = w.encoded[side][:0]
}

func (w *walk) nextUntwinned() *cursor {
	if w.given {
		w.advance(w.side)
	}
	for w.given = false; w.encoding(w.side) != nil; w.advance(1 - w.side) {
		other := w.encoding(1 - w.side)
		order := bytes.Compare(w.encoding(w.side), other)
		if w.given = other == nil || order < 0; w.given {
			return &w.cursors[w.side]
		} else if order == 0 {
			w.advance(w.side)
			w.twins++
		}
	}
	return nil
}
