package group

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// groups is a hash table of groups, in the order in which they were first met.
type groups struct {
	// slots holds the low half of a group's hash above its index plus 1, or 0.
	slots   []uint64
	entries []entry
	// data holds each group's key, then its values unless they are the key.
	data []byte
	// sums holds width numbers for each group, and wide counts the bytes of those that are held as text.
	sums        []expression.Value
	width, wide int

	pending []record
	scratch []byte
}

type entry struct {
	hash        uint64
	count       int64
	start       int
	key, values uint32
}

// record is a row or a stored group, on its way into the table.
type record struct {
	hash        uint64
	key, values []byte
}

func (g *groups) size() int64 {
	return int64(len(g.entries))*overhead(g.width) + int64(len(g.data)+g.wide)
}

// overhead is the most that a group with so many sums takes in the table, besides its bytes.
func overhead(sums int) int64 {
	return 4*8 + int64(unsafe.Sizeof(entry{})) + int64(sums)*int64(unsafe.Sizeof(expression.Value{}))
}

func (g *groups) reset() {
	clear(g.slots)
	g.entries, g.data, g.sums, g.wide = g.entries[:0], g.data[:0], g.sums[:0], 0
}

func (g *groups) keyOf(e *entry) []byte { return g.data[e.start:][:e.key] }

func (g *groups) valuesOf(e *entry) []byte { return g.data[e.start+int(e.key):][:e.values] }

// find returns the index of a record's group, which it adds if it is new.
func (g *groups) find(r *record) int {
	if 2*len(g.entries) >= len(g.slots) {
		g.grow()
	}
	mask, tag := uint64(len(g.slots)-1), r.hash<<32
	at := r.hash & mask
	for ; g.slots[at] != 0; at = (at + 1) & mask {
		if i := int(uint32(g.slots[at])) - 1; g.slots[at]>>32 == tag>>32 && bytes.Equal(g.keyOf(&g.entries[i]), r.key) {
			return i
		}
	}
	g.entries = append(g.entries, entry{hash: r.hash, start: len(g.data), key: uint32(len(r.key)), values: uint32(len(r.values))})
	g.slots[at], g.data = tag|uint64(len(g.entries)), append(append(g.data, r.key...), r.values...)
	for range g.width {
		g.sums = append(g.sums, expression.Value{})
	}
	return len(g.entries) - 1
}

func (g *groups) grow() {
	old := g.slots
	g.slots = make([]uint64, max(1024, 2*len(old)))
	mask := uint64(len(g.slots) - 1)
	for _, slot := range old {
		at := slot >> 32 & mask
		for slot != 0 && g.slots[at] != 0 {
			at = (at + 1) & mask
		}
		g.slots[at] |= slot
	}
}

var errTooLarge = fault.Inputf("a sum is out of range, or is of both infinities; leave such rows out with where")

// addTo adds a number's text, which is empty for NULL, to one of a group's sums.
func (g *groups) addTo(group, column int, text []byte) error {
	if len(text) == 0 {
		return nil
	} else if len(text) > 18 {
		g.wide += len(text)
	}
	sum, n := &g.sums[group*g.width+column], expression.ParseNumber(text)
	if !sum.Null() {
		n = expression.Add(*sum, n)
	}
	if *sum = n; n.Failed() {
		return errTooLarge
	}
	return nil
}

// addRows adds a batch of the source's. It hashes all the keys first, so that the table's cache misses overlap.
func (g *groups) addRows(k *keys, seed uint64, b *table.Batch) error {
	g.pending, g.scratch = table.Sized(g.pending, b.Rows), g.scratch[:0]
	for row := range b.Rows {
		r, start := &g.pending[row], len(g.scratch)
		g.scratch = k.appendValues(g.scratch, b, row)
		r.key, r.values = g.scratch[start:], nil
		if start = len(g.scratch); k.pairing != nil {
			g.scratch = k.pairing.AppendRow(g.scratch, k.pairing.Key, 0, b, row)
			r.key, r.values = g.scratch[start:], r.key
		}
		r.hash = xxh3.HashSeed(r.key, seed)
	}
	for row := range g.pending {
		group := g.find(&g.pending[row])
		g.entries[group].count++
		for c := range g.width {
			if err := g.addTo(group, c, b.Columns[len(k.columns)+c].Bytes(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// spill is groups on their way to the store, by partition. A group is its count as a uvarint, then its key, its values
// and the text of each sum, each after its length.
type spill struct {
	parts [][]byte
	size  int64
}

// take empties a table.
func (s *spill) take(g *groups) {
	for i := range g.entries {
		e := &g.entries[i]
		part, _ := bits.Mul64(e.hash, uint64(len(s.parts)))
		data := appendSized(appendSized(binary.AppendUvarint(s.parts[part], uint64(e.count)), g.keyOf(e)), g.valuesOf(e))
		for _, sum := range g.sums[i*g.width:][:g.width] {
			if g.scratch = g.scratch[:0]; !sum.Null() {
				g.scratch = expression.AppendNumber(g.scratch, sum)
			}
			data = appendSized(data, g.scratch)
		}
		s.parts[part], s.size = data, s.size+int64(len(data)-len(s.parts[part]))
	}
	g.reset()
}

// flush makes a chunk of the groups so far.
func (s *spill) flush(out *store.Writer) error {
	out.Reserve(int(s.size) + len(s.parts)*store.SumSize)
	for part, data := range s.parts {
		out.Data, s.parts[part] = append(out.Data, data...), data[:0]
		out.EndSection()
	}
	s.size = 0
	return out.EndChunk()
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func cutSized(src []byte) (b, rest []byte) {
	size, n := binary.Uvarint(src)
	return src[n : n+int(size)], src[n+int(size):]
}

// addStored adds those of a section's groups that belong to one of some passes over it.
func (g *groups) addStored(section []byte, seed uint64, pass, passes int) error {
	for len(section) > 0 {
		var r record
		count, n := binary.Uvarint(section)
		r.key, section = cutSized(section[n:])
		r.values, section = cutSized(section)
		r.hash = xxh3.HashSeed(r.key, seed)
		group := -1
		if passes == 1 || int(r.hash>>24&(1<<30-1))%passes == pass {
			group = g.find(&r)
			g.entries[group].count += int64(count)
		}
		for c := range g.width {
			var sum []byte
			if sum, section = cutSized(section); group < 0 {
				continue
			} else if err := g.addTo(group, c, sum); err != nil {
				return err
			}
		}
	}
	return nil
}
