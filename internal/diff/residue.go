package diff

import (
	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// residue gathers whole rows that have met no twin. When it has many, it cancels those that are twins after all, and
// stores the rest in a section for each partition: an encoded batch of left rows, then one of right rows.
type residue struct {
	out   *store.Writer
	bits  int
	limit int
	types [2][]table.Type
	held  [2]table.Batch
	rows  [2]*canon.Rows
	twins twins

	marks   []mark
	kept    [2][]int32
	order   [2][]int32
	parts   []uint16
	section table.Batch
}

func (w *work) residue() *residue {
	r := &residue{out: w.writer(scratchChunks), bits: w.plan.ResidueBits, limit: int(min(w.Memory/16, 16<<20))}
	for side := range r.rows {
		r.types[side], r.rows[side] = w.pairing.Types(side), w.pairing.NewRows(side, w.plan.Seed)
		r.held[side].Columns = make([]table.Vector, len(r.types[side]))
	}
	return r
}

func (r *residue) add(side int, batch *table.Batch, rows []int32) {
	if len(rows) > 0 {
		r.held[side].Gather(r.types[side], batch, rows)
	}
}

func (r *residue) count() int { return r.held[canon.Left].Rows + r.held[canon.Right].Rows }

func (r *residue) size() int { return r.held[canon.Left].Size() + r.held[canon.Right].Size() }

// full counts what a flush needs for each row too, which is most of it where rows are narrow.
func (r *residue) full() bool { return r.size()+r.count()*entrySize >= r.limit }

// flush stores the rows. It looks for twins first if asked, and returns how many pairs it cancelled.
func (r *residue) flush(lookForTwins bool) (cancelled int64, err error) {
	if r.count() == 0 {
		return 0, nil
	}
	for side, rows := range r.rows {
		rows.Load(&r.held[side])
		rows.HashKeys()
		r.kept[side] = table.Indexes(r.kept[side], r.held[side].Rows)
	}
	if lookForTwins && r.held[canon.Left].Rows > 0 && r.held[canon.Right].Rows > 0 {
		cancelled = r.cancel()
	}
	var ends [2][]int
	for side, rows := range r.rows {
		r.parts = table.Sized(r.parts, len(r.kept[side]))
		for i, row := range r.kept[side] {
			r.parts[i] = 0
			if r.bits > 0 {
				r.parts[i] = uint16(rows.Home(int(row)) >> (64 - r.bits))
			}
		}
		r.order[side], ends[side] = table.Partitioned(r.order[side], r.parts, 1<<r.bits)
		for i, index := range r.order[side] {
			r.order[side][i] = r.kept[side][index]
		}
	}
	r.out.Reserve(r.size() + (len(r.types[0])+1)<<(6+r.bits))
	var from [2]int
	for part := range 1 << r.bits {
		for side := 0; side < 2 && (from[0] < ends[0][part] || from[1] < ends[1][part]); side++ {
			r.section.Reset()
			r.section.Gather(r.types[side], &r.held[side], r.order[side][from[side]:ends[side][part]])
			r.out.Data = r.section.AppendEncoded(r.out.Data)
		}
		r.out.EndSection()
		from = [2]int{ends[0][part], ends[1][part]}
	}
	r.held[canon.Left].Reset()
	r.held[canon.Right].Reset()
	return cancelled, r.out.EndChunk()
}

// cancel leaves in kept the rows that have no twin here.
func (r *residue) cancel() int64 {
	t := &r.twins
	t.reset(r.count())
	t.cancelled, t.strays = 0, t.strays[:0]
	for side, rows := range r.rows {
		rows.HashRows()
		r.marks = table.Sized(r.marks, r.held[side].Rows)
		for row := range r.marks {
			r.marks[row] = markOf(rows, row, standsLeft<<side|tag(row))
		}
		t.add(r.marks, 0)
		r.kept[side] = r.kept[side][:0]
	}
	t.finish()
	for _, s := range t.strays {
		r.kept[s.side()] = append(r.kept[s.side()], int32(s.row()))
	}
	return t.cancelled
}
