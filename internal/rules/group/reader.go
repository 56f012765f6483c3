package group

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// reader merges a range of partitions. The first partition also accounts for the source's blank and rejected rows.
type reader struct {
	*grouped
	*outcome
	ctx    context.Context
	layout *source.Layout
	read   source.Read

	// part is the partition that is being given out. One that is too large to merge at once takes several passes.
	part, pass, passes int
	groups             groups
	// next is the next group to give out.
	next int
	// rejects holds the chunks that are still to be given out, and resumable says that none of part has been.
	rejects   []store.Chunk
	resumable bool

	// slab holds the sections of each chunk from slabFrom up to slabTo.
	slab             [][][]byte
	slabFrom, slabTo int
	release          func()

	all   table.Batch
	batch source.Batch
}

func (g *grouped) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	done, err := g.load(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{grouped: g, outcome: done, ctx: ctx, layout: layout, read: read, part: read.Split.From.Part, resumable: true, release: func() {}}
	r.groups.width, r.all.Columns = len(g.Sum), make([]table.Vector, len(layout.Columns))
	if r.part == 0 {
		r.rejects = done.Rejects
	}
	return r, nil
}

func (r *reader) Next() (_ *source.Batch, err error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	} else if r.part >= r.read.Split.To.Part {
		return nil, io.EOF
	}
	r.batch = source.Batch{Batch: table.Batch{Columns: table.Sized(r.batch.Columns, len(r.read.Columns))}}
	if r.part == 0 && r.resumable {
		r.batch.Blank = r.Blank
	}
	r.resumable = false
	r.all.Reset()
	if len(r.rejects) > 0 {
		described, err := rejects.Load(r.ctx, r.Scratch, r.rejects[0])
		if err != nil {
			return nil, err
		}
		r.rejects, r.batch.Rejected, r.batch.Rejects = r.rejects[1:], len(described), func() ([]source.Reject, error) { return described, nil }
	} else if err := r.fill(); err != nil {
		return nil, err
	}
	for i, c := range r.read.Columns {
		r.batch.Columns[i] = r.all.Columns[c]
	}
	return &r.batch, nil
}

// fill gives the batch the next groups of the partition.
func (r *reader) fill() error {
	g := &r.groups
	if r.next == len(g.entries) {
		if err := r.merge(); err != nil {
			return err
		}
	}
	keys := len(r.GroupBy)
	for ; r.next < len(g.entries) && r.batch.Rows < table.BatchRows(len(r.all.Columns)); r.next, r.batch.Rows = r.next+1, r.batch.Rows+1 {
		e := &g.entries[r.next]
		values := g.valuesOf(e)
		if len(values) == 0 {
			values = g.keyOf(e)
		}
		for c := range keys {
			values = cutValue(values, r.layout.Columns[c].Type.Kind, &r.all.Columns[c])
		}
		for c, sum := range g.sums[r.next*g.width:][:g.width] {
			if v := &r.all.Columns[keys+c]; sum.Null() {
				v.AppendNull()
			} else {
				start := len(v.Data)
				v.Data = expression.AppendNumber(v.Data, sum)
				v.AppendWord(table.Span(start, len(v.Data)-start))
			}
		}
		if r.Count != "" {
			r.all.Columns[keys+g.width].AppendWord(uint64(e.count))
		}
	}
	if r.next == len(g.entries) && r.pass == r.passes {
		r.part, r.pass, r.resumable = r.part+1, 0, true
	}
	return nil
}

// merge makes the next pass over the partition.
func (r *reader) merge() (err error) {
	_, size := store.Slab(r.Chunks, r.part, r.part+1, 0)
	// The table needs as much again to grow into.
	r.passes = int(1 + 2*(size+r.Groups/int64(r.Partitions)*overhead(len(r.Sum)))/r.plan.Memory)
	r.groups.reset()
	pass := r.pass
	r.next, r.pass = 0, pass+1
	add := func(_ int, section []byte) error { return r.groups.addStored(section, r.Seed, pass, r.passes) }
	budget := r.read.Memory / 4
	if size > budget {
		return store.Stream(r.ctx, r.Scratch, r.Chunks, r.part, r.part+1, budget, add)
	} else if r.part >= r.slabTo {
		r.release()
		r.slabFrom = r.part
		r.slabTo, _ = store.Slab(r.Chunks, r.part, r.read.Split.To.Part, budget)
		r.slab, r.release, err = store.ReadAll(r.ctx, r.Scratch, r.Chunks, r.slabFrom, r.slabTo)
	}
	for i := 0; i < len(r.slab) && err == nil; i++ {
		err = add(i, r.slab[i][r.part-r.slabFrom])
	}
	return err
}

func (r *reader) Position() (source.Position, bool) {
	return source.Position{Part: r.part}, r.resumable
}

func (r *reader) Close() error {
	r.release()
	r.release = func() {}
	return nil
}
