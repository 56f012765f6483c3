package diff

import (
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// mark stands for a row's key, so that duplicates can be counted, or for the whole row, so that its twin can be found
// without the row being stored. It is stored as it lies in memory.
type mark struct {
	// key and keyRest are 96 bits of the key's hash.
	key     uint64
	keyRest uint32
	tag     tag
	print   uint64
}

const markSize = 24

// tag says what a mark stands for. Its low bits hold the number of the row, if it stands for one.
type tag uint32

const (
	// countsLeft << side counts the key once on that side.
	countsLeft tag = 1 << (28 + iota)
	countsRight
	// standsLeft << side stands for a row of that side.
	standsLeft
	standsRight

	stands  = standsLeft | standsRight
	rowBits = countsLeft - 1
)

// markOf marks a row. Its print means something only if the tag stands for the row.
func markOf(rows *canon.Rows, row int, t tag) mark {
	m := mark{key: rows.Keys[0][row], keyRest: uint32(rows.Keys[1][row]), tag: t}
	if t&stands != 0 {
		m.print = rows.Prints[row]
	}
	return m
}

// marker gathers marks, and stores them in a section for each partition.
type marker struct {
	out          *store.Writer
	bits         int
	count, limit int
	// parts start out in buffer, with a little more than an even share each.
	parts  [][]mark
	buffer []byte
}

func (w *work) marker() *marker {
	// Few enough marks to be dealt out in the cache, and enough for each partition to be worth a read.
	size := min(max(4<<20, int64(32<<10)<<w.plan.MarkBits), 32<<20, w.Memory/8)
	return &marker{out: w.writer(scratchChunks), bits: w.plan.MarkBits, limit: int(size / markSize)}
}

// add marks the rows from one up to another. A tag that stands for rows numbers them from its own row.
func (m *marker) add(rows *canon.Rows, from, to int, t tag) {
	if t == 0 {
		return
	}
	if m.parts == nil {
		share := m.limit>>m.bits*9/8 | 1 // odd, so that the parts' ends do not crowd into a few sets of the cache
		m.buffer = pool.Get(share << m.bits * markSize)
		for part := range slices.Chunk(table.Cast[mark](m.buffer), share) {
			m.parts = append(m.parts, part[:0])
		}
	}
	parts, shift, step := m.parts, uint(16-m.bits)&63, min(t&stands, 1)
	for row := from; row < to; row, t = row+1, t+step {
		part := &parts[rows.Keys[0][row]>>48>>shift]
		*part = append(*part, markOf(rows, row, t))
	}
	m.count += to - from
}

// spill stores the marks if there are many.
func (m *marker) spill() error {
	if m.count < m.limit {
		return nil
	}
	return m.flush()
}

func (m *marker) flush() error {
	if m.count == 0 {
		return nil
	}
	m.out.Reserve(m.count*markSize + len(m.parts)*store.SumSize)
	for _, part := range m.parts {
		m.out.Data = append(m.out.Data, table.Raw(part)...)
		m.out.EndSection()
	}
	pool.Put(m.buffer)
	m.parts, m.buffer, m.count = nil, nil, 0
	return m.out.EndChunk()
}

// take returns the chunks that hold all marks since the last call.
func (m *marker) take() ([]chunk, error) {
	if err := m.flush(); err != nil {
		return nil, err
	}
	return m.out.Take()
}

// stray is a row that a mark stood for, and that found no twin.
type stray struct {
	// origin is what the mark was added with.
	origin uint32
	tag    tag
}

// twins cancels marks against their twins, and counts the keys that occur more than once. One row waits under
// each key, and others of that key under their prints too, while there is room. Any more are strays at once, which is
// safe, as strays are compared by their values.
type twins struct {
	// slots holds one more than an index of entries, or 0.
	slots   []uint32
	entries []entry
	room    int
	crowded []mark

	strays     []stray
	cancelled  int64
	duplicates [2]int64
}

type entry struct {
	mark
	origin uint32
	// again has the counts bits of the sides that have the key more than once.
	again tag
}

// entrySize is about what a key takes in twins.
const entrySize = 48

// reset makes room for so many keys.
func (t *twins) reset(keys int) {
	t.slots = table.Sized(t.slots, 2<<bits.Len(uint(keys)))
	clear(t.slots)
	t.entries, t.room = table.Sized(t.entries, keys)[:0], keys
}

func (t *twins) add(marks []mark, origin uint32) {
	t.crowded = t.crowded[:0]
	t.place(marks, origin, true)
	t.place(t.crowded, origin, false)
}

func (t *twins) place(marks []mark, origin uint32, byKey bool) {
	const counts = countsLeft | countsRight
	slots, mask := t.slots, uint64(len(t.slots)-1)
	for i := range marks {
		m := &marks[i]
		slot, e := m.key&mask, (*entry)(nil)
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			if e = &t.entries[slots[slot]-1]; e.key == m.key && e.keyRest == m.keyRest {
				break
			}
		}
		if slots[slot] == 0 && !byKey && len(t.entries) >= t.room {
			t.strays = append(t.strays, stray{origin, m.tag})
			continue
		} else if slots[slot] == 0 {
			t.entries = append(t.entries, entry{mark: *m, origin: origin})
			slots[slot] = uint32(len(t.entries))
			if 2*len(t.entries) > len(slots) {
				slots, mask = t.grow()
			}
			continue
		}
		e.again |= e.tag & m.tag & counts
		counted := (e.tag | m.tag) & counts
		switch {
		case (e.tag^m.tag)&stands == stands && e.print == m.print:
			e.tag = counted
			t.cancelled++
		case m.tag&stands == 0:
			e.tag |= counted
		case e.tag&stands == 0:
			e.tag, e.print, e.origin = m.tag|counted, m.print, origin
		case byKey:
			e.tag |= counted
			t.crowded = append(t.crowded, mark{m.key ^ (m.print | 1), m.keyRest, m.tag &^ counts, m.print})
		default:
			t.strays = append(t.strays, stray{origin, m.tag})
		}
	}
}

func (t *twins) grow() (slots []uint32, mask uint64) {
	t.slots = make([]uint32, 2*len(t.slots))
	mask = uint64(len(t.slots) - 1)
	for i := range t.entries {
		slot := t.entries[i].key & mask
		for t.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		t.slots[slot] = uint32(i + 1)
	}
	return t.slots, mask
}

// finish adds up the keys since reset.
func (t *twins) finish() {
	for i := range t.entries {
		e := &t.entries[i]
		if e.tag&stands != 0 {
			t.strays = append(t.strays, stray{e.origin, e.tag})
		}
		t.duplicates[canon.Left] += int64(e.again / countsLeft & 1)
		t.duplicates[canon.Right] += int64(e.again / countsRight & 1)
	}
}

func (s stray) side() int { return int(s.tag / standsRight) }

func (s stray) row() int { return int(s.tag & rowBits) }
