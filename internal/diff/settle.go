package diff

import (
	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
)

// settler judges facing rows in their shard, which spares dense changes the round trip through the residue. Such a
// pair is final only if neither side has its key twice, so a shard settles only while it expects to prove that, and is
// redone if the proof fails.
type settler struct {
	// left and right hold rows that face each other, one for one.
	left     *sorter
	right    block
	types    []table.Type
	verdicts *verdicts
	limit    int
}

func (w *work) settler() *settler {
	return &settler{left: w.sorter(canon.Left), types: w.pairing.Types(canon.Right), verdicts: w.verdicts(), limit: int(min(w.Memory/32, 4<<20))}
}

func (s *settler) add(batches [2]*table.Batch, rows [2][]int32) error {
	s.left.held.Gather(s.left.types[:len(s.types)], batches[canon.Left], rows[canon.Left])
	s.right.Gather(s.types, batches[canon.Right], rows[canon.Right])
	if max(s.left.held.Size(), s.right.Size()) < s.limit {
		return nil
	}
	return s.flush()
}

func (s *settler) flush() error {
	if s.right.Rows == 0 {
		return nil
	}
	s.left.addKeys()
	s.left.sort()
	s.right.order = s.left.held.order
	for left, right := (cursor{block: &s.left.held}), (cursor{block: &s.right}); left.block != nil; left.next() {
		s.verdicts.add(&left, &right)
		right.next()
	}
	err := s.verdicts.endRun()
	s.left.reset()
	s.right.Reset()
	return err
}

// take returns the verdicts since the last call.
func (s *settler) take() (resolved, error) {
	if err := s.flush(); err != nil {
		return resolved{}, err
	}
	return s.verdicts.take()
}
