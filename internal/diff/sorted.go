package diff

import (
	"bytes"
	"container/heap"
	"context"
	"slices"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// block is a batch whose last column holds each row's key, in its canonical encoding.
type block struct {
	table.Batch
	// order lists the rows in sorted order.
	order []int32
}

func (b *block) key(at int) []byte { return b.Columns[len(b.Columns)-1].Bytes(int(b.order[at])) }

// sorted is a sorted run in the store, with a block in each section.
type sorted struct {
	// First is no greater than the run's first key.
	First  []byte  `json:"first,omitempty"`
	Chunks []chunk `json:"chunks"`
}

// appendBlock adds a batch to the run that a writer is making.
func appendBlock(w *store.Writer, b *table.Batch, chunkSize int) error {
	w.Reserve(max(b.Size()+(len(b.Columns)+1)*24, min(chunkSize, 2*len(w.Data))-len(w.Data)))
	w.Data = b.AppendEncoded(w.Data)
	if w.EndSection(); len(w.Data) < chunkSize {
		return nil
	}
	return w.EndChunk()
}

// cursor is a place in a sorted run. A copy of a cursor moves on its own.
type cursor struct {
	// block is nil after the last row, and after an error.
	block *block
	at    int
	// loaded holds the next blocks, and rest[0] from section on holds those after them.
	loaded  []*block
	rest    []chunk
	section int
	from    *shelf
}

// shelf is where cursors read from, and keeps their first error.
type shelf struct {
	ctx   context.Context
	store store.Store
	// budget is how much each cursor reads at a time.
	budget int64
	err    error
}

func (s *shelf) open(run []chunk) cursor {
	c := cursor{rest: run, from: s}
	c.nextBlock()
	return c
}

func (c *cursor) key() []byte { return c.block.key(c.at) }

func (c *cursor) row() int32 { return c.block.order[c.at] }

func (c *cursor) next() {
	if c.at++; c.at == len(c.block.order) {
		c.nextBlock()
	}
}

func (c *cursor) nextBlock() {
	c.block, c.at = nil, 0
	if len(c.loaded) == 0 && len(c.rest) > 0 && c.from.err == nil {
		c.loaded, c.from.err = c.load()
	}
	if len(c.loaded) > 0 {
		c.block, c.loaded = c.loaded[0], c.loaded[1:]
	}
}

func (c *cursor) load() ([]*block, error) {
	to, size := store.Slab(c.rest[:1], c.section, len(c.rest[0].Ends), c.from.budget)
	sections, err := c.rest[0].Read(c.from.ctx, c.from.store, c.section, to, make([]byte, size))
	if c.section = to; to == len(c.rest[0].Ends) {
		c.rest, c.section = c.rest[1:], 0
	}
	blocks := make([]*block, len(sections))
	for i, section := range sections {
		blocks[i] = &block{}
		if _, err := blocks[i].Decode(section); err != nil {
			return nil, err
		}
		blocks[i].order = table.Indexes(nil, blocks[i].Rows)
	}
	return blocks, err
}

// merge calls use with each row of some sorted runs, in the order of their keys, then of tie. It opens a run only
// as it nears the run's first key, so runs that do not overlap take no memory.
func (s *shelf) merge(runs []sorted, tie func(a, b *cursor) int, use func(*cursor) error) error {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b sorted) int { return bytes.Compare(a.First, b.First) })
	q := &queue{tie: tie}
	for len(runs) > 0 || len(q.cursors) > 0 {
		if len(runs) > 0 && (len(q.cursors) == 0 || bytes.Compare(runs[0].First, q.cursors[0].key()) <= 0) {
			opened, err := each(min(len(runs), requests), func(i int) (*cursor, error) {
				c := (&shelf{ctx: s.ctx, store: s.store, budget: s.budget}).open(runs[i].Chunks)
				return &c, c.from.err
			})
			if err != nil {
				return err
			}
			runs = runs[len(opened):]
			q.cursors = append(q.cursors, slices.DeleteFunc(opened, func(c *cursor) bool { return c.block == nil })...)
			heap.Init(q)
			continue
		}
		c := q.cursors[0]
		if err := use(c); err != nil {
			return err
		}
		if c.next(); c.from.err != nil {
			return c.from.err
		} else if c.block == nil {
			q.cursors[0] = q.cursors[len(q.cursors)-1]
			q.cursors = q.cursors[:len(q.cursors)-1]
		}
		heap.Fix(q, 0)
	}
	return nil
}

// queue is a heap of cursors, which only Init and Fix are used on.
type queue struct {
	heap.Interface
	cursors []*cursor
	tie     func(a, b *cursor) int
}

func (q *queue) Len() int { return len(q.cursors) }

func (q *queue) Swap(i, j int) { q.cursors[i], q.cursors[j] = q.cursors[j], q.cursors[i] }

func (q *queue) Less(i, j int) bool {
	order := bytes.Compare(q.cursors[i].key(), q.cursors[j].key())
	return order < 0 || order == 0 && q.tie != nil && q.tie(q.cursors[i], q.cursors[j]) < 0
}
