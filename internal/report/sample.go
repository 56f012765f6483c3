package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// byChange is indexed by diff.Change.
func byChange(s schema.Summary) [3]int64 { return [3]int64{s.Changed, s.Removed, s.Added} }

// sampleSizes shares n rows out among the kinds of change, so that a rare kind is not crowded out.
func sampleSizes(s schema.Summary, n int) (sizes [3]int64) {
	for turn, all := 0, byChange(s); n > 0 && sizes != all; turn++ {
		if sizes[turn%3] < all[turn%3] {
			sizes[turn%3]++
			n--
		}
	}
	return sizes
}

func sampleNote(sizes [3]int64, s schema.Summary) string {
	if sizes == byChange(s) {
		return "Every difference is listed."
	}
	return fmt.Sprintf("This is only a sample: %s of %s differences, the first of each kind by key. An .xlsx, .csv, .jsonl or .parquet output has them all.",
		number(sizes[0]+sizes[1]+sizes[2]), number(s.Differences()))
}

var errEnough = errors.New("enough")

// sample calls use with the first differences of each kind, n in all, in key order.
func sample(results *diff.Results, s schema.Summary, n int, use func(Difference)) error {
	left := sampleSizes(s, n)
	err := results.InOrder(0, func(d diff.Differences, row int) error {
		if change := d.Change(row); left[change] > 0 {
			left[change]--
			use(differenceAt(results.Pairing, d, row))
		}
		if left == [3]int64{} {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// shownFirst orders the compared columns for reading: the key, then those with most changes.
func shownFirst(p *canon.Pairing, s schema.Summary) []int {
	var rest []int
	for c := range p.Columns {
		if !slices.Contains(p.Key, c) {
			rest = append(rest, c)
		}
	}
	slices.SortStableFunc(rest, func(a, b int) int {
		return cmp.Compare(s.Columns[p.Columns[b].Name].Changed, s.Columns[p.Columns[a].Name].Changed)
	})
	return slices.Concat(p.Key, rest)
}
