package causes

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// sum is exact. It keeps a machine word for each number of places, until that would overflow.
type sum struct {
	words [24]int64
	exact apd.Decimal
	// values counts the terms, and places is the most that any had.
	values int64
	places int
}

// plus adds to a decimal. The base context does not round, and numbers are too short to pass its limits.
func plus(total, more *apd.Decimal) { _, _ = apd.BaseContext.Add(total, total, more) }

func (s *sum) addSmall(n int64, places int) {
	if uint(places) >= uint(len(s.words)) {
		plus(&s.exact, apd.New(n, int32(-places)))
	} else if word := s.words[places]; (word+n < word) != (n < 0) {
		plus(&s.exact, apd.New(word, int32(-places)))
		s.words[places] = n
	} else {
		s.words[places] += n
	}
}

// addAll adds a whole vector, and reports whether all its values are numbers or absent.
func (s *sum) addAll(x *value) bool {
	if x.Kind == table.Int || x.Kind == table.Decimal {
		for _, word := range x.vector.Words { // A NULL's word is 0.
			s.addSmall(int64(word), x.Scale)
		}
		s.values, s.places = s.values+1, max(s.places, x.Scale)
		return true
	}
	for x.at = range x.vector.Words {
		if x.absent() {
			continue
		}
		d, ok := x.number()
		if !ok {
			return false
		}
		if s.values, s.places = s.values+1, max(s.places, d.places); d.long {
			exact, _, _ := apd.NewFromString(string(x.text()))
			plus(&s.exact, exact)
		} else {
			s.addSmall(d.n, d.places)
		}
	}
	return true
}

func (s *sum) addTo(total *apd.Decimal) {
	plus(total, &s.exact)
	for places, word := range s.words[:min(s.places+1, len(s.words))] {
		plus(total, apd.New(word, int32(-places)))
	}
}

// total adds up one column.
type total struct {
	// sums are of the left, of the right, and of the batches in which they are the same.
	sums [3]sum
	none bool
}

const both = 2

// manyChanged is how many changed rows make it too slow to add up the columns that are not changed in any.
const manyChanged = 100_000

func (s *study) newTotals() []total {
	totals := make([]total, len(s.Pairing.Columns))
	for c, column := range s.Pairing.Columns {
		as := column.ComparedAs()
		differs := s.changes(c) > 0 || s.summary.Removed+s.summary.Added > 0 && s.summary.Changed <= manyChanged
		totals[c].none = column.Key && len(s.Pairing.Key) > 0 || !differs ||
			as != "number" && as != "auto" && as != "json" && len(s.Pairing.Key) > 0 ||
			column.Types[canon.Left].Kind == table.Text && column.Types[canon.Right].Kind == table.Text && as != "number"
	}
	return totals
}

func (t *total) add(r *row, column int) {
	left, right := r.value(canon.Left, column), r.value(canon.Right, column)
	switch {
	case t.none:
	case left.vector == right.vector && left.Type == right.Type:
		t.none = !t.sums[both].addAll(left)
	default:
		t.none = !t.sums[canon.Left].addAll(left) || !t.sums[canon.Right].addAll(right)
	}
}

// sum returns the totals of the columns that hold only numbers.
func (s *study) sum(counts []*count) (totals []schema.Total) {
	for c, column := range s.Pairing.Columns {
		var left, right, gap apd.Decimal
		none, values := false, int64(0)
		for _, n := range counts {
			t := &n.totals[c]
			for side, total := range []*apd.Decimal{&left, &right} {
				t.sums[side].addTo(total)
				t.sums[both].addTo(total)
				values += t.sums[side].values + t.sums[both].values
			}
			none = none || t.none
		}
		if !none && values > 0 {
			_, _ = apd.BaseContext.Sub(&gap, &right, &left)
			plus(&left, apd.New(0, gap.Exponent)) // All three get as many places.
			plus(&right, apd.New(0, gap.Exponent))
			totals = append(totals, schema.Total{Column: column.Name, Left: left.Text('f'), Right: right.Text('f'), Gap: gap.Text('f')})
		}
	}
	return totals
}
