package diff

import (
	"math/bits"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// revisited is some rows of a batch that is read again.
type revisited struct {
	*scan
	from, to int
	// The row at from is row number row of the segment of a checkpoint.
	checkpoint, row int
}

// revisit reads again the first wanted rows of each of a side's segments. It reads them in one pass, as a compressed
// file can only be entered at its start.
func (w *work) revisit(checkpoints []checkpoint, side int, columns []int, wanted func(checkpoint int) int, use func(revisited) error) error {
	at, last := 0, len(checkpoints)-1
	for at <= last && wanted(at) == 0 {
		at++
	}
	for at <= last && wanted(last) == 0 {
		last--
	}
	if at > last {
		return nil
	}
	row := 0
	err := w.visit(side, source.Split{From: checkpoints[at].Sides[side].Split.From, To: checkpoints[last].Sides[side].Split.To}, columns, func(s *scan) error {
		for from := 0; from < s.batch.Rows; {
			rows := int(checkpoints[at].Sides[side].Rows)
			n := min(s.batch.Rows-from, rows-row)
			if some := min(n, wanted(at)-row); some > 0 {
				if err := use(revisited{s, from, from + some, at, row}); err != nil {
					return err
				}
			}
			if from, row = from+n, row+n; at == last && row >= wanted(at) {
				return errStop
			} else if row == rows {
				at, row = at+1, 0
			}
		}
		return nil
	})
	if err == nil && (at < last || row < wanted(at)) {
		return onSide(side, fault.Inputf("the data has changed since this run began; start a new run"))
	}
	return err
}

// fetch adds a shard's strays to the residue, and returns the chunks that hold them.
func (w *work) fetch(m *manifest, shard int) ([]chunk, error) {
	sets, err := w.straysOf(m, shard)
	residue := w.residue()
	var picked []int32
	for side := 0; side < 2 && err == nil; side++ {
		err = w.revisit(m.Shards[shard], side, w.all(), func(c int) int { return sets[c][side].end() }, func(r revisited) (err error) {
			picked = sets[r.checkpoint][side].appendRange(picked[:0], r.row, r.to-r.from, r.from)
			if residue.add(side, &r.batch.Batch, picked); residue.full() {
				_, err = residue.flush(false)
			}
			return err
		})
	}
	if err == nil {
		_, err = residue.flush(false)
	}
	if err != nil {
		return nil, err
	}
	return residue.out.Take()
}

// straysOf returns the strays of each side of each of a shard's checkpoints.
func (w *work) straysOf(m *manifest, shard int) ([][2]rowSet, error) {
	results, err := commits[matched](w, m, Match)
	if err != nil {
		return nil, err
	}
	var chunks []chunk
	for _, result := range results {
		chunks = append(chunks, result.Strays...)
	}
	first := 0
	for _, checkpoints := range m.Shards[:shard] {
		first += len(checkpoints)
	}
	sets := make([][2]rowSet, len(m.Shards[shard]))
	return sets, store.Stream(w.ctx, w.Store, chunks, shard, shard+1, w.Memory/4, func(_ int, section []byte) error {
		for _, s := range table.Cast[stray](section) {
			sets[int(s.origin)-first][s.side()].add(s.row())
		}
		return nil
	})
}

// rowSet has a bit for each row, up to the word of the last that is in it.
type rowSet []uint64

func (s *rowSet) add(row int) {
	if short := row/64 + 1 - len(*s); short > 0 {
		*s = append(*s, make([]uint64, short)...)
	}
	(*s)[row/64] |= 1 << (row % 64)
}

// end is the row after the last member.
func (s rowSet) end() int {
	if len(s) == 0 {
		return 0
	}
	return len(s)*64 - bits.LeadingZeros64(s[len(s)-1])
}

// appendRange appends the members among n rows, numbered so that the first of those rows is base.
func (s rowSet) appendRange(rows []int32, first, n, base int) []int32 {
	for word := first / 64; word*64 < first+n; word++ {
		for set := s[word]; set != 0; set &= set - 1 {
			if row := word*64 + bits.TrailingZeros64(set) - first; row >= 0 && row < n {
				rows = append(rows, int32(base+row))
			}
		}
	}
	return rows
}
