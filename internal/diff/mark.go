package diff

import (
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/pool"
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

// marker gathers marks, and stores them in a section for each partition.
type marker struct {
	out   *writer
	bits  int
	limit int
	// marks start out in buffer.
	marks  []mark
	buffer []byte
}

func (w *work) marker() *marker {
	// Few enough marks to be dealt out in the cache, and enough for each partition to be worth a read.
	size := max(4<<20, int64(8<<10)<<w.plan.MarkBits)
	return &marker{out: w.writer(scratchChunks), bits: w.plan.MarkBits, limit: int(min(w.Memory/8, size) / markSize)}
}

// appendMarks marks the rows from one up to another. A tag that stands for rows numbers them from its own row.
func appendMarks(marks []mark, rows *canon.Rows, from, to int, t tag) []mark {
	had := len(marks)
	marks = slices.Grow(marks, to-from)[:had+to-from]
	added, keys, rests := marks[had:], rows.Keys[0][from:to], rows.Keys[1][from:to]
	if t&stands == 0 {
		for i := range added {
			added[i] = mark{key: keys[i], keyRest: uint32(rests[i]), tag: t}
		}
		return marks
	}
	for i, print := range rows.Prints[from:to] {
		added[i] = mark{key: keys[i], keyRest: uint32(rests[i]), tag: t + tag(i), print: print}
	}
	return marks
}

func (m *marker) add(rows *canon.Rows, from, to int, t tag) {
	if t == 0 {
		return
	}
	if m.buffer == nil {
		m.buffer = pool.Get((m.limit + m.limit/16) * markSize)
		m.marks = table.Cast[mark](m.buffer)[:0]
	}
	m.marks = appendMarks(m.marks, rows, from, to, t)
}

// spill stores the marks if there are many.
func (m *marker) spill() error {
	if len(m.marks) < m.limit {
		return nil
	}
	return m.flush()
}

func (m *marker) flush() error {
	if len(m.marks) == 0 {
		return nil
	}
	shift := 64 - m.bits
	next := make([]int, 1<<m.bits)
	for i := range m.marks {
		next[m.marks[i].key>>shift] += markSize
	}
	m.out.reserve(len(m.marks)*markSize + len(next)*sumSize)
	data, at := m.out.data[:cap(m.out.data)], 0
	for part, size := range next {
		next[part], at = at, at+size+min(size, sumSize)
	}
	for _, one := range m.marks {
		to := &next[one.key>>shift]
		table.Cast[mark](data[*to : *to+markSize])[0] = one
		*to += markSize
	}
	for _, end := range next {
		m.out.data = data[:end]
		m.out.endSection()
	}
	m.marks = m.marks[:0]
	return m.out.endChunk()
}

// take returns the chunks that hold all marks since the last call.
func (m *marker) take() ([]chunk, error) {
	if err := m.flush(); err != nil {
		return nil, err
	}
	pool.Put(m.buffer)
	m.marks, m.buffer = nil, nil
	return m.out.take()
}

// stray is a row that a mark stood for, and that found no twin.
type stray struct {
	// origin is what the mark was added with.
	origin uint32
	tag    tag
}

// twins cancels marks against their twins, and counts the keys that occur more than once. It keeps one waiting row
// for each key: more rows of a key are strays at once, which is safe, as strays are compared by their values.
type twins struct {
	// slots holds one more than an index of entries, or 0.
	slots   []uint32
	entries []entry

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
	t.entries = table.Sized(t.entries, keys)[:0]
}

func (t *twins) add(marks []mark, origin uint32) {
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
		if slots[slot] == 0 {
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
		default:
			e.tag |= counted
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
