package causes

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// lens holds each side's reading of each column that identifies a row.
type lens [][2]reading

// lenses returns the likely ways to read the identifying columns: as they stand, and in the local spellings that most
// of their values fit. Where that is ambiguous, as day and month can be, each side has two.
func (s *study) lenses() ([]lens, error) {
	const sample = 64
	identity := s.Pairing.Identity
	type tally struct {
		values int
		fit    map[schema.Column]int
		all    []reading
	}
	tallies := make([][2]tally, len(identity))
	var seen [2]int64
	for _, block := range scattered(s.unmatched) {
		var taken [2]int
		err := s.unmatchedIn(block, func(r *row, side int) {
			if taken[side]++; taken[side] > sample || seen[side] >= 4*sample {
				return
			}
			seen[side]++
			for i, c := range identity {
				t, x := &tallies[i][side], r.value(side, c)
				if x.absent() {
					continue
				} else if t.values++; t.fit == nil {
					t.fit = map[schema.Column]int{}
				}
				for _, r := range readings(x)[1:] {
					if t.fit[r.option]++; t.fit[r.option] == 1 {
						t.all = append(t.all, r)
					}
				}
			}
		})
		if err != nil {
			return nil, err
		} else if seen[canon.Left] >= min(4*sample, s.summary.Removed) && seen[canon.Right] >= min(4*sample, s.summary.Added) {
			break
		}
	}
	choices := make([][2][]reading, len(identity))
	for i := range tallies {
		for side, t := range tallies[i] {
			slices.SortStableFunc(t.all, func(a, b reading) int { return t.fit[b.option] - t.fit[a.option] })
			best := slices.DeleteFunc(slices.Clone(t.all), func(r reading) bool { return t.fit[r.option] < max(t.fit[t.all[0].option], (t.values+1)/2) })
			choices[i][side] = likeliest(best)
		}
	}
	var lenses []lens
	for _, picks := range [][2]int{{0, 0}, {1, 0}, {0, 1}, {1, 1}} {
		// Numbers and dates are ambiguous apart from each other.
		for _, flipDates := range []int{0, 1} {
			l := make(lens, len(identity))
			for i := range l {
				for side, among := range choices[i] {
					pick := picks[side]
					if among[len(among)-1].format != nil {
						pick ^= flipDates
					}
					l[i][side] = among[min(pick, len(among)-1)]
				}
			}
			if !slices.ContainsFunc(lenses, func(known lens) bool { return slices.Equal(known, l) }) {
				lenses = append(lenses, l)
			}
		}
	}
	return lenses, nil
}

// likeliest returns one or two of the readings that fit as many values.
func likeliest(best []reading) []reading {
	switch {
	case len(best) == 0:
		return []reading{{}}
	case best[0].option.Type == "": // The values are not plain numbers.
		return best[:min(2, len(best))]
	}
	// Plain numbers may also be dates such as 20240403, or have points between their thousands.
	for _, r := range slices.Backward(best) {
		if r.option.Format == "yyyymmdd" || r.option.Format == "yyyymmddhhmmss" {
			return []reading{best[0], r}
		}
	}
	has := func(want schema.Column) int {
		return slices.IndexFunc(best, func(r reading) bool { return r.option == want })
	}
	if at := has(schema.Column{Thousands: ".", Decimal: ","}); at >= 0 && has(schema.Column{Decimal: ","}) < 0 {
		return []reading{best[0], best[at]}
	}
	return best[:1]
}

// appendLoose appends what is left of a value once its spelling is set aside.
func appendLoose(dst []byte, x *value, how reading, s *study) []byte {
	if read, ok := how.append(dst, x, s.zone); ok {
		return read
	}
	text := unpadded(bytes.TrimSpace(x.text()))
	if !isASCII(text) {
		text = norm.NFKC.Bytes(text)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if text = text[size:]; !unicode.IsSpace(r) {
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r)))
		} else if len(dst) > 0 && dst[len(dst)-1] != ' ' {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// meeting gathers the loose hashes of unmatched rows, and the values of those rows whose hashes are least.
type meeting struct {
	hashes  [2][]uint64
	samples [2]map[uint64][]*value
	loose   []byte
}

// meet reads the unmatched rows through a lens. It returns how many removed rows have an added partner, among those
// whose hashes lie in a range, and the values of some of these pairs.
func (s *study) meet(l lens, from, to uint64) (met int64, pairs [][2][]*value, err error) {
	sampled := s.threshold(samplePairs)
	all, err := eachUnmatched(s, func() *meeting { return &meeting{samples: [2]map[uint64][]*value{{}, {}}} }, func(m *meeting, r *row, side int) {
		m.loose = m.loose[:0]
		for i, c := range s.Pairing.Identity {
			m.loose = append(appendLoose(m.loose, r.value(side, c), l[i][side], s), 0)
		}
		hash := xxh3.Hash(m.loose)
		if hash < from || hash > to {
			return
		}
		if m.hashes[side] = append(m.hashes[side], hash); hash <= sampled && m.samples[side][hash] == nil && len(m.loose) < 64<<10 {
			for _, c := range s.Pairing.Identity {
				m.samples[side][hash] = append(m.samples[side][hash], r.value(side, c).clone())
			}
		}
	})
	m := all[0]
	for side := range m.hashes {
		for _, other := range all[1:] {
			m.hashes[side], other.hashes[side] = append(m.hashes[side], other.hashes[side]...), nil
			maps.Copy(m.samples[side], other.samples[side])
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(m.samples[canon.Left])) {
		if partner := m.samples[canon.Right][hash]; partner != nil {
			pairs = append(pairs, [2][]*value{m.samples[canon.Left][hash], partner})
		}
	}
	if len(pairs) == 0 && from == 0 { // Nothing could be said of any that meet.
		return 0, nil, err
	}
	return shared(m.hashes[canon.Left], m.hashes[canon.Right]), pairs, err
}

// threshold is the hash up to which about n of the larger side's unmatched rows lie.
func (s *study) threshold(n int64) uint64 {
	return math.MaxUint64 / uint64(max(1, max(s.summary.Removed, s.summary.Added)/n))
}

// shared sorts two lists, and counts the pairs that they make.
func shared(a, b []uint64) (n int64) {
	slices.Sort(a)
	slices.Sort(b)
	for len(a) > 0 && len(b) > 0 {
		order := cmp.Compare(a[0], b[0])
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
		if order == 0 {
			n++
		}
	}
	return n
}

// respelt finds the removed and added rows whose keys, or without a key whose values, differ only in spelling.
func (s *study) respelt() ([]schema.Cause, error) {
	typed := func(c int) bool {
		return s.Pairing.Columns[c].Types[canon.Left].Kind.InWord() && s.Pairing.Columns[c].Types[canon.Right].Kind.InWord()
	}
	if s.summary.Removed == 0 || s.summary.Added == 0 || !slices.ContainsFunc(s.Pairing.Identity, func(c int) bool { return !typed(c) }) {
		return nil, nil
	}
	lenses, err := s.lenses()
	// Hashes that would not fit in memory are counted a range at a time. The first range decides between the lenses.
	passes := uint64(1 + 64*(s.summary.Removed+s.summary.Added)/max(s.memory, 1<<20))
	step := math.MaxUint64 / passes
	cause := schema.Cause{Kind: "key_spelling", Change: diff.Removed.String(), Of: s.summary.Removed}
	var best lens
	var pairs [][2][]*value
	for _, l := range lenses {
		met, sample, meetErr := s.meet(l, 0, step)
		if err = cmp.Or(err, meetErr); met > cause.Rows {
			best, cause.Rows, pairs = l, met, sample
		}
	}
	var texts []string
	var fix remedy
	for i, c := range s.Pairing.Identity {
		if g := s.nameSpelling(i, pairs); g != nil {
			name := s.Name(canon.Left, c)
			cause.Columns, texts, fix = append(cause.Columns, name), append(texts, "in "+name+", "+g.text), append(fix, g.remedy...)
			cause.Ambiguous = cause.Ambiguous || g.kind == numberSpelling || g.kind == dateSpelling
		}
	}
	if len(texts) == 0 {
		return nil, err
	}
	for pass := uint64(1); pass < passes && err == nil; pass++ {
		to := (pass + 1) * step
		if pass == passes-1 {
			to = math.MaxUint64
		}
		var met int64
		met, _, err = s.meet(best, pass*step+1, to)
		cause.Rows += met
	}
	cause.Text = "they meet added rows but for spelling: " + strings.Join(texts, "; ")
	return []schema.Cause{s.describe(cause, fix)}, err
}

// nameSpelling returns the guess that best tells how some pairs of rows differ in one of the identifying columns.
func (s *study) nameSpelling(index int, pairs [][2][]*value) *guess {
	var b ballot
	c := s.Pairing.Identity[index]
	for _, rows := range pairs {
		p := &pair{study: s, column: c, sides: [2]*value{rows[canon.Left][index], rows[canon.Right][index]}}
		if !s.Pairing.Columns[c].Equal(p.sides[canon.Left].vector, 0, p.sides[canon.Right].vector, 0) {
			b.vote(p, guessNull, guessText, guessUntyped, guessSpelling)
		}
	}
	return cmp.Or(b.winners()...)
}

// guessUntyped covers keys that are compared as text, but are one number or time.
func guessUntyped(p *pair, offer func(guess)) {
	as := "time"
	if _, ok := p.sides[canon.Left].number(); ok {
		as = "number"
	}
	offer(guess{kind: "key_spelling", text: "the values are the same " + as + ", but are compared as text", remedy: p.compare("as", as),
		holds: func(p *pair) bool { return fits([2]reading{}, p) }})
}
