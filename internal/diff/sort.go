package diff

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// sorter puts one side's residue in canonical order: by key, then by the whole row. What does not fit its budget goes
// to the store in sorted runs, which it then merges, so neither a large partition nor a common key needs more memory.
type sorter struct {
	*work
	side   int
	budget int
	// types are the side's, then the key's.
	types   []table.Type
	held    block
	spilled []sorted
	out     *store.Writer

	ranked, spare []ranked
	encoded       [2][]byte
	scratch       table.Batch
}

// ranked is a row, with eight bytes of its key that mostly settle its order.
type ranked struct {
	prefix uint64
	row    int32
}

func (w *work) sorter(side int) *sorter {
	s := &sorter{work: w, side: side, budget: int(min(w.Memory/8, 1<<30)), out: w.writer(scratchChunks)}
	s.types = append(w.pairing.Types(side), table.Type{Kind: table.Binary})
	s.held.Columns = make([]table.Vector, len(s.types))
	return s
}

func (s *sorter) add(b *table.Batch) error {
	s.held.Append(s.types[:len(s.types)-1], b)
	s.addKeys()
	if s.held.Size()+s.held.Rows*entrySize < s.budget {
		return nil
	}
	return s.spill()
}

// addKeys encodes the keys of the rows that are held without one.
func (s *sorter) addKeys() {
	keys := &s.held.Columns[len(s.types)-1]
	for row := len(keys.Words); row < s.held.Rows; row++ {
		start := len(keys.Data)
		keys.Data = s.pairing.AppendRow(keys.Data, s.pairing.Identity, s.side, &s.held.Batch, row)
		keys.Words = append(keys.Words, table.Span(start, len(keys.Data)-start))
	}
}

// blockSize is about the most bytes in a stored block. Hundreds of them are held at once in a merge.
func (w *work) blockSize() int { return int(min(max(w.Memory/512, 1<<10), 512<<10)) }

// chunkSize is about the most bytes in a chunk of blocks.
func (w *work) chunkSize() int { return int(min(w.Memory/16, 16<<20)) }

func (s *sorter) spill() error {
	s.sort()
	for rows := range slices.Chunk(s.held.order, max(1, s.blockSize()*s.held.Rows/max(1, s.held.Size()))) {
		s.scratch.Reset()
		s.scratch.Gather(s.types, &s.held.Batch, rows)
		if err := appendBlock(s.out, &s.scratch, s.chunkSize()); err != nil {
			return err
		}
	}
	chunks, err := s.out.Take()
	s.spilled = append(s.spilled, sorted{Chunks: chunks})
	s.held.Reset()
	return err
}

// finish returns a cursor at the first of the rows, which lasts until reset.
func (s *sorter) finish(from *shelf) (cursor, error) {
	if len(s.spilled) == 0 && s.held.Rows == 0 {
		return cursor{}, nil
	} else if len(s.spilled) == 0 {
		s.sort()
		return cursor{block: &s.held}, nil
	} else if err := s.spill(); err != nil {
		return cursor{}, err
	}
	s.scratch.Reset()
	write := func() error {
		defer s.scratch.Reset()
		return appendBlock(s.out, &s.scratch, s.chunkSize())
	}
	tie := func(a, b *cursor) int {
		s.encoded[0] = s.appendTie(s.encoded[0][:0], &a.block.Batch, int(a.row()))
		s.encoded[1] = s.appendTie(s.encoded[1][:0], &b.block.Batch, int(b.row()))
		return bytes.Compare(s.encoded[0], s.encoded[1])
	}
	merging := &shelf{ctx: s.ctx, store: s.Store, budget: int64(s.budget / len(s.spilled))}
	err := merging.merge(s.spilled, tie, func(c *cursor) error {
		if s.scratch.Gather(s.types, &c.block.Batch, c.block.order[c.at:c.at+1]); s.scratch.Size() < s.blockSize() {
			return nil
		}
		return write()
	})
	if err == nil && s.scratch.Rows > 0 {
		err = write()
	}
	if err != nil {
		return cursor{}, err
	}
	chunks, err := s.out.Take()
	return from.open(chunks), err
}

func (s *sorter) reset() {
	s.held.Reset()
	s.spilled = nil
}

// appendTie appends what orders the rows of one key: their canonical encoding, and then their spelling.
func (s *sorter) appendTie(dst []byte, b *table.Batch, row int) []byte {
	for c, column := range s.pairing.Columns {
		dst = column.Append(dst, s.side, &b.Columns[c], row)
	}
	for c, t := range s.types[:len(s.pairing.Columns)] {
		if dst = table.AppendText(dst, t, &b.Columns[c], row); !b.Columns[c].Null(row) {
			dst = append(dst, 1)
		}
		dst = append(dst, 0)
	}
	return dst
}

func (s *sorter) sort() {
	s.ranked, s.spare = table.Sized(s.ranked, s.held.Rows), table.Sized(s.spare, s.held.Rows)
	for row := range s.ranked {
		s.ranked[row].row = int32(row)
	}
	keys := &s.held.Columns[len(s.types)-1]
	var ties table.Vector
	sortByBytes(s.ranked, s.spare, keys, 0, func(tied []ranked) {
		ties.Reset()
		rows := make([]int32, len(tied))
		for i := range tied {
			start := len(ties.Data)
			ties.Data = s.appendTie(ties.Data, &s.held.Batch, int(tied[i].row))
			ties.AppendWord(table.Span(start, len(ties.Data)-start))
			rows[i], tied[i].row = tied[i].row, int32(i)
		}
		slices.SortFunc(tied, func(a, b ranked) int { return bytes.Compare(ties.Bytes(int(a.row)), ties.Bytes(int(b.row))) })
		for i := range tied {
			tied[i].row = rows[tied[i].row]
		}
	})
	s.held.order = table.Sized(s.held.order, s.held.Rows)
	for i, r := range s.ranked {
		s.held.order[i] = r.row
	}
}

// sortByBytes sorts rows by keys that agree before depth, eight bytes at a time, and passes each stretch of rows with
// one key to tied. No key may be the start of another.
func sortByBytes(rows, spare []ranked, keys *table.Vector, depth int, tied func([]ranked)) {
	if len(rows) < 2 {
		return
	}
	first := keys.Bytes(int(rows[0].row))
	shared := len(first)
	for _, r := range rows[1:] {
		if key := keys.Bytes(int(r.row)); len(key) < shared || !bytes.Equal(key[depth:shared], first[depth:shared]) {
			for shared = depth; key[shared] == first[shared]; {
				shared++
			}
			if shared == depth {
				break
			}
		}
	}
	if shared == len(first) {
		tied(rows)
		return
	}
	for i := range rows {
		var prefix [8]byte
		copy(prefix[:], keys.Bytes(int(rows[i].row))[shared:])
		rows[i].prefix = binary.BigEndian.Uint64(prefix[:])
	}
	sortByPrefix(rows, spare)
	for from, to := 0, 1; from < len(rows); from, to = to, to+1 {
		for to < len(rows) && rows[to].prefix == rows[from].prefix {
			to++
		}
		if to-from > 1 {
			sortByBytes(rows[from:to], spare, keys, min(shared+8, len(keys.Bytes(int(rows[from].row)))), tied)
		}
	}
}

// sortByPrefix is a radix sort, on the bytes that vary.
func sortByPrefix(rows, spare []ranked) {
	if len(rows) < 128 {
		slices.SortFunc(rows, func(a, b ranked) int { return cmp.Compare(a.prefix, b.prefix) })
		return
	}
	varying, inOrder := uint64(0), true
	for i, r := range rows[1:] {
		varying, inOrder = varying|(r.prefix^rows[0].prefix), inOrder && rows[i].prefix <= r.prefix
	}
	if inOrder {
		return
	}
	from, to := rows, spare[:len(rows)]
	for shift := uint(0); shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int32
		for _, r := range from {
			next[byte(r.prefix>>shift)]++
		}
		at := int32(0)
		for b, n := range next {
			next[b], at = at, at+n
		}
		for _, r := range from {
			b := byte(r.prefix >> shift)
			to[next[b]] = r
			next[b]++
		}
		from, to = to, from
	}
	copy(rows, from)
}
