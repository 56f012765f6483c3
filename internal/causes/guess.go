package causes

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// pair is a column's two differing values. Its row is nil where they come from a removed and an added row.
type pair struct {
	*study
	row    *row
	column int
	sides  [2]*value
}

func (r *row) pair(p *pair, column int) *pair {
	*p = pair{r.study, r, column, [2]*value{r.value(canon.Left, column), r.value(canon.Right, column)}}
	return p
}

// guess is an explanation. Two with one text are the same.
type guess struct {
	kind, text string
	remedy     remedy
	// holds must be safe for concurrent use.
	holds func(*pair) bool
	// witness is set if the guess could fit by chance. It is then believed only if pairs with different witnesses
	// propose it, and it explains a good share of the column's changes.
	witness string
	// other is a second column that is involved.
	other string

	// voter is the last pair that voted for it, which counts once.
	votes, voter int64
	varied       bool
}

// credible reports whether explaining some of so many differences is enough to be reported.
func (g *guess) credible(rows, of int64) bool {
	if g.witness == "" {
		return rows > 0 && rows*100 >= of
	}
	return g.varied && (rows == of || rows >= 3 && rows*4 >= of)
}

// ballot counts the votes for a column's guesses.
type ballot struct {
	pairs   int64
	guesses []*guess
	byText  map[string]*guess
}

// proposer offers the guesses that may fit a pair. Of those that fit as many pairs, the first is preferred.
type proposer func(p *pair, offer func(guess))

func (b *ballot) vote(p *pair, proposers ...proposer) {
	if b.pairs++; b.byText == nil {
		b.byText = map[string]*guess{}
	}
	for _, propose := range proposers {
		propose(p, func(g guess) {
			if !g.holds(p) {
				return
			}
			known := b.byText[g.text]
			if known == nil {
				known, b.byText[g.text], b.guesses = &g, &g, append(b.guesses, &g)
			}
			if known.voter != b.pairs {
				known.votes, known.voter = known.votes+1, b.pairs
			}
			known.varied = known.varied || known.witness != g.witness
		})
	}
}

// winners returns the guesses that are worth testing, best first.
func (b *ballot) winners() []*guess {
	const most = 6
	best := slices.DeleteFunc(b.guesses, func(g *guess) bool { return !g.credible(min(2*g.votes, b.pairs), b.pairs) })
	slices.SortStableFunc(best, func(a, b *guess) int { return cmp.Compare(b.votes, a.votes) })
	return best[:min(most, len(best))]
}

// A column's sample is about samplePairs, from at least sampleBlocks.
const samplePairs, sampleBlocks = 256, 16

// scattered returns the blocks in an order of which every start is spread evenly over them.
func scattered(blocks []diff.Block) (order []diff.Block) {
	width := bits.Len(uint(len(blocks)))
	for i := range uint(1) << width {
		if at := bits.Reverse(i) >> (bits.UintSize - width); at < uint(len(blocks)) {
			order = append(order, blocks[at])
		}
	}
	return order
}

// propose returns each column's guesses.
func (s *study) propose() ([][]*guess, error) {
	ballots, blocks := make([]ballot, len(s.Pairing.Columns)), scattered(s.Blocks())
	seen := make([]int64, len(ballots))
	var changed []int
	for read, block := range blocks {
		var wanted []int
		for c := range ballots {
			if seen[c] < s.changes(c) && (read < sampleBlocks || ballots[c].pairs < samplePairs/sampleBlocks) {
				wanted = append(wanted, c)
			}
		}
		if len(wanted) == 0 {
			break
		}
		err := s.Block(block, func(d diff.Differences) {
			r := &row{study: s, d: d}
			for _, c := range wanted {
				changed = changedRows(changed[:0], d, c)
				seen[c] += int64(len(changed))
				// A block has a say in proportion to its changes, as far as that is known.
				take := min(len(changed), max(samplePairs/min(len(blocks), sampleBlocks), int(samplePairs*int64(len(changed))/s.changes(c))))
				for i := range take {
					r.at = changed[(i*len(changed)+i*i%max(1, len(changed)-take+1))/take] // uneven, lest it keep step with a pattern
					ballots[c].vote(r.pair(&pair{}, c), guessSwap, guessNull, guessSpelling, guessText, guessNumber, guessTime)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	guesses := make([][]*guess, len(ballots))
	for c := range ballots {
		guesses[c] = ballots[c].winners()
	}
	return guesses, nil
}

func changedRows(rows []int, d diff.Differences, column int) []int {
	for at := range d.Len() {
		if d.IsChanged(at, column) {
			rows = append(rows, at)
		}
	}
	return rows
}

// count is one goroutine's share of the pass over all the differences.
type count struct {
	explained [][]int64
	totals    []total
	unmatched []diff.Block
	changed   []int
}

// tally tests the guesses against every difference, of which each counts for the first that fits it. It also adds up the
// numeric columns, and finds the blocks of removed and added rows.
func (s *study) tally(guesses [][]*guess) (causes []schema.Cause, totals []schema.Total, err error) {
	counts, err := share(s, s.Parts(), func() *count {
		n := &count{totals: s.newTotals()}
		for _, column := range guesses {
			n.explained = append(n.explained, make([]int64, len(column)))
		}
		return n
	}, func(n *count, part int) error {
		return s.Part(part, func(all []diff.Differences) error {
			for index, d := range all {
				n.add(&row{study: s, d: d}, guesses, diff.Block{Part: part, Index: index})
			}
			return nil
		})
	})
	for _, n := range counts {
		s.unmatched = append(s.unmatched, n.unmatched...)
	}
	slices.SortFunc(s.unmatched, func(a, b diff.Block) int { return cmp.Or(a.Part-b.Part, a.Index-b.Index) })
	for c, column := range s.Pairing.Columns {
		for i, g := range guesses[c] {
			cause := schema.Cause{Kind: g.kind, Change: diff.Changed.String(), Columns: []string{column.Name}, Text: g.text, Of: s.changes(c)}
			for _, n := range counts {
				cause.Rows += n.explained[c][i]
			}
			if g.other != "" {
				cause.Columns = append(cause.Columns, g.other)
			}
			again := slices.ContainsFunc(causes, func(known schema.Cause) bool { return g.other != "" && known.Text == g.text })
			if g.credible(cause.Rows, cause.Of) && !again {
				causes = append(causes, s.describe(cause, g.remedy))
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b schema.Cause) int { return cmp.Compare(b.Rows, a.Rows) })
	return causes, s.sum(counts), err
}

func (n *count) add(r *row, guesses [][]*guess, block diff.Block) {
	for at := range r.d.Len() {
		if r.d.Change(at) != diff.Changed {
			n.unmatched = append(n.unmatched, block)
			break
		}
	}
	p := &pair{}
	for c := range guesses {
		if n.totals[c].add(r, c); len(guesses[c]) == 0 {
			continue
		}
		n.changed = changedRows(n.changed[:0], r.d, c)
		for _, r.at = range n.changed {
			for i, g := range guesses[c] {
				if g.holds(r.pair(p, c)) {
					n.explained[c][i]++
					break
				}
			}
		}
	}
}
