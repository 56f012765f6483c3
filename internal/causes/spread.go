package causes

import (
	"bytes"
	"cmp"
	"context"
	"math"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// Band is a stretch of the key range. Its first and last keys are empty if it has no differences.
type Band struct {
	First, Last string
	// Rows counts the differences, by diff.Change.
	Rows [3]int64
}

// axis is a way to lay keys along a line.
type axis func(x *value) (float64, bool)

// extent holds the least and the greatest of some keys. Their text settles ties.
type extent struct {
	at   [2]float64
	text [2][]byte
	seen bool
}

func (e *extent) add(at float64, text []byte) {
	for end, sign := range [2]int{-1, 1} {
		if !e.seen || cmp.Or(cmp.Compare(at, e.at[end]), bytes.Compare(text, e.text[end])) == sign {
			e.at[end], e.text[end] = at, append(e.text[end][:0], text...)
		}
	}
	e.seen = true
}

func (e *extent) merge(other extent) {
	for end := 0; end < 2 && other.seen; end++ {
		e.add(other.at[end], other.text[end])
	}
}

// eachKey shows the first key column of each difference, unless it is NULL, to one of several goroutines.
func eachKey[T any](s *study, see func(state *T, x *value, change diff.Change)) ([]*T, error) {
	return share(s, s.Parts(), func() *T { return new(T) }, func(state *T, part int) error {
		return s.Part(part, func(all []diff.Differences) error {
			for _, d := range all {
				for r := (&row{study: s, d: d}); r.at < d.Len(); r.at++ {
					side := canon.Left
					if d.Change(r.at) == diff.Added {
						side = canon.Right
					}
					if x := r.value(side, s.Pairing.Key[0]); !x.absent() {
						see(state, x, d.Change(r.at))
					}
				}
			}
			return nil
		})
	})
}

// Bands is how many bands Spread returns.
const Bands = 40

// Spread cuts the range from the first to the last differing key into equal bands, by the key's first column. It returns
// none if there is no such range.
func Spread(ctx context.Context, run *diff.Run, summary schema.Summary) ([]Band, error) {
	s, err := open(ctx, run, summary)
	if err != nil || len(s.Pairing.Key) == 0 {
		return nil, err
	}
	place, from, to, err := s.axis()
	if err != nil || !(to-from > 0) || math.IsInf(to-from, 0) {
		return nil, err
	}
	type band struct {
		extent
		rows [3]int64
	}
	all, err := eachKey(s, func(bands *[Bands]band, x *value, change diff.Change) {
		at, _ := place(x)
		b := &bands[max(0, min(Bands-1, int((at-from)/(to-from)*Bands)))]
		b.add(at, x.text())
		b.rows[change]++
	})
	bands := make([]Band, Bands)
	for i := range bands {
		var keys extent
		for _, state := range all {
			keys.merge(state[i].extent)
			for change, rows := range state[i].rows {
				bands[i].Rows[change] += rows
			}
		}
		bands[i].First, bands[i].Last = string(keys.text[0]), string(keys.text[1])
	}
	return bands, err
}

// axis returns the first that fits every key of numbers, times and text, and the keys' range on it.
func (s *study) axis() (place axis, from, to float64, err error) {
	axes := [...]axis{
		func(x *value) (float64, bool) {
			d, ok := x.number()
			return d.float(), ok
		},
		func(x *value) (float64, bool) {
			t, ok := x.time(s.zone)
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9, ok
		},
		func(*value) (float64, bool) { return 0, true },
	}
	type fit struct {
		extent
		fails bool
	}
	all, err := eachKey(s, func(fits *[len(axes)]fit, x *value, _ diff.Change) {
		text := x.text()
		for i, place := range axes {
			if f := &fits[i]; !f.fails {
				at, ok := place(x)
				f.add(at, text)
				f.fails = !ok
			}
		}
	})
	var keys fit
	for i := range axes {
		keys = fit{}
		for _, fits := range all {
			keys.merge(fits[i].extent)
			keys.fails = keys.fails || fits[i].fails
		}
		if !keys.fails && i < len(axes)-1 {
			return axes[i], keys.at[0], keys.at[1], err
		}
	}
	first, last, same := keys.text[0], keys.text[1], 0
	for same < min(len(first), len(last)) && first[same] == last[same] {
		same++
	}
	return func(x *value) (float64, bool) { return fraction(x.text()[same:]), true }, fraction(first[same:]), fraction(last[same:]), err
}

// fraction lays text out in order. Text that starts with digits, or hexadecimal ones, is spread evenly.
func fraction(text []byte) float64 {
	at, width := 0.0, 1.0
	for _, c := range text[:min(len(text), 8)] {
		switch rank, next := float64(c|0x20)-'a'+10, width/10; {
		case c < '0':
			return at
		case c <= '9':
			at, width = at+width*float64(c-'0'), next
		case width == 1:
			at, width = max(rank, 10), 0.99/2.6
		default:
			return at + width*min(max(rank-10, 0), 26)/2.7
		}
	}
	return at
}
