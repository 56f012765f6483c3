package causes

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

const daySeconds = 86400

// series is the way that some keys count: as numbers, as days, or as a number after a prefix, as in INV-0012.
type series struct {
	days   bool
	prefix string
	width  int
}

// ordinal returns a key's place in its series. The prefix lasts as long as the value's text.
func ordinal(x *value, zone *time.Location) (n int64, in series, ok bool) {
	if x.Kind == table.Int {
		return int64(x.vector.Words[x.at]), in, !x.absent()
	} else if t, ok := x.time(zone); ok {
		seconds := t.Unix() + canon.Offset(t.Unix(), zone)
		return seconds / daySeconds, series{days: true}, seconds%daySeconds == 0
	}
	text := x.text()
	prefix := bytes.TrimRight(text, "0123456789")
	n, _, ok = canon.ParseSmall(unpadded(text[len(prefix):]))
	if in.prefix = spelling.View(prefix); ok && len(unpadded(text[len(prefix):])) < len(text)-len(prefix) {
		in.width = len(text) - len(prefix)
	}
	return n, in, ok && !bytes.HasSuffix(prefix, []byte("."))
}

func (in series) spell(n int64) string {
	if in.days {
		return time.Unix(n*daySeconds, 0).UTC().Format(time.DateOnly)
	}
	return fmt.Sprintf("%s%0*d", in.prefix, in.width, n)
}

// stretch is what one side's unmatched rows hold of a key and of the columns that may be dates.
type stretch struct {
	series series
	// ordinals mean nothing if the keys are of mixed series.
	ordinals []int64
	mixed    bool
	days     []daySet
}

// daySet holds the days of a column's values, unless they are many or some value is no time.
type daySet struct {
	days []int64
	none bool
}

const mostDays = 31

func (d *daySet) add(day int64) {
	if !d.none && !slices.Contains(d.days, day) {
		d.days = append(d.days, day)
		d.none = len(d.days) > mostDays
	}
}

func (s *study) dayOf(x *value) (int64, bool) {
	t, ok := x.time(s.zone)
	return int64(math.Floor(float64(t.Unix()+canon.Offset(t.Unix(), s.zone)) / daySeconds)), ok
}

func (t *stretch) addOrdinals(in series, ordinals ...int64) {
	if len(t.ordinals) == 0 {
		t.series = series{in.days, strings.Clone(in.prefix), in.width}
	}
	t.mixed = t.mixed || in.days != t.series.days || in.prefix != t.series.prefix
	t.series.width, t.ordinals = max(t.series.width, in.width), append(t.ordinals, ordinals...)
}

// ranges finds removed or added rows that make one range of keys, or of dates.
func (s *study) ranges() (causes []schema.Cause, err error) {
	const fewest = 3
	if s.summary.Equal+s.summary.Changed == 0 || max(s.summary.Removed, s.summary.Added) < fewest {
		return nil, nil
	}
	counted := len(s.Pairing.Key) == 1 && 32*(s.summary.Removed+s.summary.Added) <= s.memory
	all, err := eachUnmatched(s, func() *[2]stretch {
		return &[2]stretch{{days: make([]daySet, len(s.Pairing.Columns))}, {days: make([]daySet, len(s.Pairing.Columns))}}
	}, func(both *[2]stretch, r *row, side int) {
		t := &both[side]
		if counted && !t.mixed {
			n, in, ok := ordinal(r.value(side, s.Pairing.Key[0]), s.zone)
			t.addOrdinals(in, n)
			t.mixed = t.mixed || !ok
		}
		for c := range t.days {
			if d := &t.days[c]; !d.none {
				day, ok := s.dayOf(r.value(side, c))
				d.add(day)
				d.none = d.none || !ok
			}
		}
	})
	for side, change := range []diff.Change{diff.Removed, diff.Added} {
		t := &all[0][side]
		for _, other := range all[1:] {
			if more := other[side]; len(more.ordinals) > 0 {
				t.addOrdinals(more.series, more.ordinals...)
				t.mixed = t.mixed || more.mixed
			}
			for c, d := range other[side].days {
				t.days[c].none = t.days[c].none || d.none
				for _, day := range d.days {
					t.days[c].add(day)
				}
			}
		}
		cause, ordered := schema.Cause{Kind: "range", Change: change.String(), Of: s.alone(side)}, counted && !t.mixed
		if cause.Of < fewest || err != nil {
			continue
		}
		if ordered {
			if from, to, rows := longestRun(t.ordinals); to-from+1 >= fewest && 2*rows >= cause.Of {
				cause.Columns, cause.Rows = []string{s.Name(canon.Left, s.Pairing.Key[0])}, rows
				cause.Text = fmt.Sprintf("they are one unbroken range of %s, from %s to %s", cause.Columns[0], t.series.spell(from), t.series.spell(to))
				causes = append(causes, s.describe(cause, s.outside(side, t.series, from, to)))
				continue
			}
		}
		var found bool
		if found, err = s.dateRange(&cause, t.days, ordered); found {
			causes = append(causes, cause)
		}
	}
	return causes, err
}

// longestRun sorts numbers, and returns the unbroken range that holds most of them.
func longestRun(numbers []int64) (from, to, most int64) {
	slices.Sort(numbers)
	start := 0
	for i, n := range numbers {
		if i > 0 && uint64(n-numbers[i-1]) > 1 {
			start = i
		}
		if int64(i-start+1) > most {
			from, to, most = numbers[start], n, int64(i-start+1)
		}
	}
	return from, to, most
}

// outside has a side leave out a range of keys that the other lacks.
func (s *study) outside(side int, in series, from, to int64) remedy {
	if in.prefix != "" || s.summary.Left.DuplicateKeys+s.summary.Right.DuplicateKeys > 0 || len(s.side(side).GroupBy) > 0 {
		return nil
	}
	first, last := strconv.FormatInt(from, 10), strconv.FormatInt(to, 10)
	if in.days {
		first, last = fmt.Sprintf("date(%q)", in.spell(from)), fmt.Sprintf("date(%q)", in.spell(to))
	}
	where := fmt.Sprintf("%s < %s or %[1]s > %[3]s", s.term(side, s.Pairing.Key[0]), first, last)
	if had := s.side(side).Where; had != "" {
		where = "(" + had + ") and (" + where + ")"
	}
	return sideOption(side, "where", where)
}

// dateRange looks for a column in which the rows fill a few days in a row. Equal rows are not kept, so the days may be all
// that the table has: it takes that to be so if changed rows lie within them, or if there are several and the keys,
// which count up, are scattered.
func (s *study) dateRange(cause *schema.Cause, columns []daySet, scatteredKeys bool) (bool, error) {
	for c, d := range columns {
		if d.none {
			continue
		}
		from, to, days := longestRun(d.days)
		if int(days) < len(d.days) || days > 1 && (scatteredKeys && days > 3 || days > 7 && !slices.Contains(s.Pairing.Key, c) || cause.Of < 2*days) {
			continue
		}
		within := false
		blocks := scattered(s.Blocks())
		for _, block := range blocks[:min(len(blocks), sampleBlocks)] {
			if err := s.Block(block, func(d diff.Differences) {
				for r := (&row{study: s, d: d}); r.at < d.Len() && !within; r.at++ {
					day, ok := s.dayOf(r.value(canon.Left, c))
					within = ok && d.Change(r.at) == diff.Changed && day >= from && day <= to
				}
			}); err != nil {
				return false, err
			}
		}
		if in := (series{days: true}); !within {
			cause.Columns, cause.Rows = []string{s.Name(canon.Left, c)}, cause.Of
			if cause.Text = fmt.Sprintf("they all have %s on %s", cause.Columns[0], in.spell(from)); days > 1 {
				cause.Text = fmt.Sprintf("they all have %s from %s to %s", cause.Columns[0], in.spell(from), in.spell(to))
			}
			return true, nil
		}
	}
	return false, nil
}
