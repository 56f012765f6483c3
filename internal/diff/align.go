package diff

import (
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
)

// aligner keeps two sides in step where they are in one order, so that runs of rows can be compared column by column.
// It only steers: a row that it fails to line up goes to the residue, and meets its twin there.
type aligner struct {
	// passed holds, for each side, some of the keys that found no row facing them.
	passed [2][]uint64
	runs   []canon.Run
	// kept holds the rows of each batch that go to the residue.
	kept [2][]int32
	// faced counts pairs of rows with one key, and unfaced the other rows, since the residue was flushed.
	faced, unfaced int
	// compared counts all the pairs with one key, and changed those that were not twins.
	compared, changed int64
}

const passedSlots = 1 << 16

// align cancels the twins among the rows that the two batches have left, until one has none.
func (s *shard) align() error {
	left, right := &s.sides[canon.Left], &s.sides[canon.Right]
	s.runs, s.kept[canon.Left], s.kept[canon.Right] = s.runs[:0], s.kept[canon.Left][:0], s.kept[canon.Right][:0]
	for i := range s.sides {
		for alone := s.sides[1-i].left() == 0 && len(s.kept[1-i]) == 0; alone && s.sides[i].left() > 0; {
			s.pass(i)
		}
	}
	for left.left() > 0 && right.left() > 0 {
		keys := left.rows.Keys[0][left.at:][:min(left.left(), right.left())]
		n := canon.SameWords(keys, right.rows.Keys[0][right.at:])
		switch {
		case n > 0:
			s.runs = append(s.runs, canon.Run{Left: left.at, Right: right.at, Rows: n})
			s.marker.add(left.rows, left.at, left.at+n, left.counts|right.counts)
			left.consume(n)
			right.consume(n)
			s.faced += n
			s.cancelled, s.compared = s.cancelled+int64(n), s.compared+int64(n)
		case s.wasPassed(canon.Right, keys[0]):
			s.pass(canon.Left)
		case s.wasPassed(canon.Left, right.rows.Keys[0][right.at]):
			s.pass(canon.Right)
		default:
			s.pass(canon.Left)
			s.pass(canon.Right)
		}
	}
	unfaced := [2]int{len(s.kept[canon.Left]), len(s.kept[canon.Right])}
	s.compareRuns()
	var changed [2][]int32
	for i := range s.sides {
		if s.settles() {
			s.kept[i], changed[i] = s.kept[i][:unfaced[i]], s.kept[i][unfaced[i]:]
		}
		s.residue.add(i, &s.sides[i].batch.Batch, s.kept[i])
	}
	if len(changed[canon.Left]) == 0 {
		return nil
	} else if s.settler == nil {
		s.settler = s.work.settler()
	}
	return s.settler.add([2]*table.Batch{&left.batch.Batch, &right.batch.Batch}, changed)
}

// settles reports whether changes are dense enough to be worth the risk of settling, and keys still seem unique.
func (s *shard) settles() bool {
	const fewest, sparsest = 4096, 50
	return s.changed<<s.magnify >= fewest && s.changed*sparsest >= s.compared && len(s.pairing.Key) > 0 && !s.history.wary &&
		s.sides[canon.Left].counts|s.sides[canon.Right].counts == 0
}

// pass sends a side's next row to the residue.
func (s *shard) pass(i int) {
	side := &s.sides[i]
	if s.passed[i] == nil {
		s.passed[i] = make([]uint64, passedSlots)
	}
	key := side.rows.Keys[0][side.at]
	s.passed[i][key%passedSlots] = key
	s.kept[i] = append(s.kept[i], int32(side.at))
	s.marker.add(side.rows, side.at, side.at+1, side.counts)
	side.consume(1)
	s.unfaced++
}

// wasPassed reports whether a side has gone past a key, which means that the other side is behind.
func (s *shard) wasPassed(side int, key uint64) bool {
	if s.passed[side] == nil || s.passed[side][key%passedSlots] != key {
		return false
	}
	s.passed[side][key%passedSlots] = 0
	return true
}

// compareRuns keeps the facing rows that are not twins.
func (s *shard) compareRuns() {
	if len(s.runs) == 0 {
		return
	}
	left, right := s.sides[canon.Left].rows, s.sides[canon.Right].rows
	rows, had := s.kept[canon.Left], len(s.kept[canon.Left])
	for c, column := range s.pairing.Columns {
		rows = column.Unequal(rows, left.Form(c), right.Form(c), s.runs)
	}
	slices.Sort(rows[had:])
	rows = rows[:had+len(slices.Compact(rows[had:]))]
	runs := s.runs
	for _, row := range rows[had:] {
		for int(row) >= runs[0].Left+runs[0].Rows {
			runs = runs[1:]
		}
		s.kept[canon.Right] = append(s.kept[canon.Right], row+int32(runs[0].Right-runs[0].Left))
	}
	s.kept[canon.Left] = rows
	s.cancelled, s.changed = s.cancelled-int64(len(rows)-had), s.changed+int64(len(rows)-had)
}
