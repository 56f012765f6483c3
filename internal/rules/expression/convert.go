package expression

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/internal/table"
)

// as returns a term as another kind. Text is read as any kind, and any kind has its text.
func (c *compiler) as(k kind, t Term) Term {
	switch {
	case t.kind == k:
		return t
	case t.kind == nothing, t.kind.isText() && k.isText(), t.kind == date && k == instant, t.kind == boolean && k == number:
		t.kind = k
		return t
	case k.isText():
		return c.spell(k, t)
	case !t.kind.isText():
		return c.fail(t.at, "%s is %s, but %s is needed", cmp.Or(t.name, "this"), t.kind, k)
	}
	parse, misfit := c.parser(k), c.failure(t.subject()+" is not "+string(k))
	read := func(text []byte) Value {
		if v := parse(text); !v.Failed() {
			return v
		} else if t.blank && strings.TrimSpace(spelling.View(text)) == "" {
			return Value{}
		}
		return misfit
	}
	eval := func() Value {
		v := t.Eval()
		if v.state != set {
			return v
		}
		return read(spelling.Bytes(v.text))
	}
	if m, cells := c.Machine, t.cells; cells != nil {
		// A number is read faster where what follows it may be looked at.
		eval = func() Value {
			if cells.Null(m.row) {
				return Value{}
			}
			return read(cells.Bytes(m.row))
		}
	}
	converted := c.derived(k, eval, t)
	converted.name = t.name
	return converted
}

// parser returns the function that reads text as a kind.
func (c *compiler) parser(k kind) func([]byte) Value {
	switch k {
	case number:
		return ParseNumber
	case boolean:
		return func(text []byte) Value {
			if b, ok := spelling.Truth(spelling.View(text)); ok {
				return truth(b)
			}
			return noResult
		}
	case duration:
		return func(text []byte) Value {
			if nanos, ok := canon.ParseClock(text); ok {
				return small(nanos, 0)
			} else if d, err := time.ParseDuration(spelling.View(text)); err == nil {
				return small(int64(d), 0)
			}
			return noResult
		}
	default:
		return func(text []byte) Value { return parseISO(spelling.View(text), c.Zone) }
	}
}

func parseISO(text string, zone *time.Location) Value {
	if seconds, nanos, ok := canon.ParseTime(spelling.Bytes(strings.TrimSpace(text)), zone); ok {
		return small(seconds, int(nanos))
	}
	return noResult
}

// spell returns a term's usual text.
func (c *compiler) spell(k kind, t Term) Term {
	m, zone, clock := c.Machine, c.zoneOf(t), table.Vector{Words: []uint64{0}}
	return c.derived(k, func() Value {
		v, start := t.Eval(), len(m.made)
		switch {
		case v.state < set:
			return v
		case t.kind == boolean:
			return textual(strconv.FormatBool(v.n != 0))
		case t.kind == number:
			m.made = AppendNumber(m.made, v)
		case t.kind == duration:
			clock.Words[0] = uint64(v.n)
			m.made = table.AppendText(m.made, table.Type{Kind: table.Clock, Scale: 9}, &clock, 0)
		case !v.finite():
			return textual("-infinity"[truth(v.n > 0).n:])
		case t.kind == date:
			m.made = v.time(zone).AppendFormat(m.made, time.DateOnly)
		default:
			m.made = v.time(zone).AppendFormat(m.made, time.RFC3339Nano)
		}
		return m.since(start)
	}, t)
}

// common returns the kind that two terms are compared in, or chosen between in. Text gives way to any other.
func common(a, b kind) kind {
	switch {
	case a.isText() && b.isText() && a != b:
		return untyped
	case a == nothing, a.isText() && b != nothing, a == date && b == instant, a == boolean && b == number:
		return b
	}
	return a
}

// alike brings terms to one kind.
func (c *compiler) alike(terms ...Term) (kind, []Term) {
	k, hasText := nothing, false
	for _, t := range terms {
		k, hasText = common(k, t.kind), hasText || t.kind.isText()
	}
	if k == date && hasText {
		k = instant
	}
	all := make([]Term, len(terms))
	for i, t := range terms {
		all[i] = c.as(k, t)
	}
	return k, all
}
