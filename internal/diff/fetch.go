package diff

import (
	"math/bits"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// revisit reads the first rows of a segment again. It tells use how many rows came before each batch, and how many of
// the batch's are wanted.
func (w *work) revisit(side int, split source.Split, columns []int, rows int64, use func(s *scan, before int64, rows int) error) error {
	done := int64(0)
	err := w.visit(side, split, columns, func(s *scan) error {
		n := min(int64(s.batch.Rows), rows-done)
		if err := use(s, done, int(n)); err != nil {
			return err
		} else if done += n; done == rows {
			return errStop
		}
		return nil
	})
	if err == nil && done != rows {
		return onSide(side, fault.Inputf("the data has changed since this run began; start a new run"))
	}
	return err
}

// fetch adds a shard's strays to the residue, and returns the chunks that hold them.
func (w *work) fetch(m *manifest, shard int) ([]chunk, error) {
	wanted, err := w.straysOf(m, shard)
	if err != nil {
		return nil, err
	}
	residue := w.residue()
	var picked []int32
	for i, c := range m.Shards[shard] {
		for side, s := range c.Sides {
			set := wanted[i][side]
			if len(set) == 0 {
				continue
			}
			rows := int64(len(set)*64 - bits.LeadingZeros64(set[len(set)-1]))
			err := w.revisit(side, s.Split, w.all(), rows, func(s *scan, before int64, rows int) (err error) {
				picked = set.appendRange(picked[:0], int(before), rows)
				if residue.add(side, &s.batch.Batch, picked); residue.full() {
					_, err = residue.flush(false)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	if _, err := residue.flush(false); err != nil {
		return nil, err
	}
	return residue.out.take()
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
	return sets, w.stream(chunks, shard, shard+1, w.Memory/4, func(_ int, section []byte) error {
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

// appendRange appends the members among n rows, counted from the first of them.
func (s rowSet) appendRange(rows []int32, first, n int) []int32 {
	for word := first / 64; word*64 < first+n; word++ {
		for set := s[word]; set != 0; set &= set - 1 {
			if row := word*64 + bits.TrailingZeros64(set) - first; row >= 0 && row < n {
				rows = append(rows, int32(row))
			}
		}
	}
	return rows
}
