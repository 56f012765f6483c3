package expression

import (
	"cmp"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
)

const outOfRange = "a time is out of range"

// The methods of expr-lang's times are these functions too: at.Year() is year(at).
var timeFunctions = map[string]function{
	"date":     {"?cc", 1, toTime},
	"duration": {"d", 1, func(_ *compiler, args []Term) Term { return args[0] }},
	"timezone": {"c", 1, func(_ *compiler, args []Term) Term { return args[0] }},
	"inZone":   {"wc", 2, inZone},
	"in":       {"wc", 2, inZone},
	"year":     {"w", 1, partOfTime(time.Time.Year)},
	"month":    {"w", 1, partOfTime(func(t time.Time) int { return int(t.Month()) })},
	"day":      {"w", 1, partOfTime(time.Time.Day)},
	"hour":     {"w", 1, partOfTime(time.Time.Hour)},
	"minute":   {"w", 1, partOfTime(time.Time.Minute)},
	"second":   {"w", 1, partOfTime(time.Time.Second)},
	"weekday":  {"w", 1, partOfTime(func(t time.Time) int { return int(t.Weekday()) })},
	"yearDay":  {"w", 1, partOfTime(time.Time.YearDay)},
	"truncate": {"w?", 2, truncate},
	"addDate":  {"wiii", 4, addDate},
	"format":   {"wc", 2, format},
	"unix": {"w", 1, func(c *compiler, args []Term) Term {
		return c.calendar(number, args, func(t time.Time, _ []Value) Value { return small(t.Unix(), 0) })
	}},
	"fromUnix": {"n", 1, strict(instant, outOfRange, func(_ *Machine, a []Value) Value {
		seconds := round(a[0], 0, apd.RoundFloor)
		nanos, ok := multiply(subtract(a[0], seconds), small(1e9, 0)).whole()
		if at := small(seconds.n, nanos); ok && seconds.state == set && at.finite() {
			return at
		}
		return noResult
	})},
	"hours":   {"d", 1, durationIn(time.Hour)},
	"minutes": {"d", 1, durationIn(time.Minute)},
	"seconds": {"d", 1, durationIn(time.Second)},
	"days":    {"d", 1, durationIn(24 * time.Hour)},
}

// finite reports whether a time is within a million years of ours.
func (v Value) finite() bool { return v.n > -1<<45 && v.n < 1<<45 }

func (v Value) time(zone *time.Location) time.Time { return time.Unix(v.n, int64(v.scale)).In(zone) }

func (c *compiler) zoneOf(t Term) *time.Location { return cmp.Or(t.zone, c.Zone) }

func (c *compiler) loadZone(name Term) *time.Location {
	zone, err := time.LoadLocation(name.Eval().text)
	if err != nil || zone == time.Local {
		c.fail(name.at, "this is not an IANA zone such as Europe/Paris")
		return time.UTC
	}
	return zone
}

// calendar builds a function of a time, as the clocks of its zone show it.
func (c *compiler) calendar(k kind, args []Term, f func(t time.Time, args []Value) Value) Term {
	zone := c.zoneOf(args[0])
	t := strict(k, outOfRange, func(_ *Machine, a []Value) Value {
		if !a[0].finite() {
			return noResult
		}
		return f(a[0].time(zone), a)
	})(c, args)
	if k != instant {
		t.zone = nil
	}
	return t
}

// toTime is date(text[, format[, zone]]).
func toTime(c *compiler, args []Term) Term {
	if len(args) == 1 || !args[0].kind.isText() {
		if args[0].kind == date {
			return args[0]
		}
		return c.as(instant, args[0])
	}
	f, err := spelling.NewFormat(args[1].Eval().text)
	if err == nil {
		err = f.Check()
	}
	if err != nil {
		return c.fail(args[1].at, "%v", err)
	}
	k, zone := instant, c.Zone
	switch {
	case !f.HasDate():
		k = duration
	case len(args) == 3:
		zone = c.loadZone(args[2])
	case !f.HasClock():
		k = date
	}
	t := c.reading(k, args[0], func(text string) Value {
		switch r, ok := f.Parse(text); {
		case !ok:
			return noResult
		case k == duration:
			return small(r.Seconds*1e9+r.Nanos, 0)
		case r.Zoned:
			return small(r.Seconds, int(r.Nanos))
		default:
			return small(canon.Instant(r.Seconds, zone), int(r.Nanos))
		}
	})
	t.zone = zone
	return t
}

func inZone(c *compiler, args []Term) Term {
	t := c.as(instant, args[0])
	t.zone = c.loadZone(args[1])
	return t
}

func partOfTime(of func(time.Time) int) builder {
	return func(c *compiler, args []Term) Term {
		return c.calendar(number, args, func(t time.Time, _ []Value) Value { return small(int64(of(t)), 0) })
	}
}

func durationIn(unit time.Duration) builder {
	return strict(number, tooLarge, func(_ *Machine, a []Value) Value { return divide(a[0], small(int64(unit), 0)) })
}

// midnight returns a date. A month or a day that is out of its range carries over.
func (m *Machine) midnight(year int, month time.Month, day int) Value {
	return small(canon.Instant(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix(), m.Zone), 0)
}

var units = map[string]time.Duration{
	"hour": time.Hour, "minute": time.Minute, "second": time.Second, "millisecond": time.Millisecond, "microsecond": time.Microsecond,
}

// truncate gives a date for a day or longer, and else a time.
func truncate(c *compiler, args []Term) Term {
	m, unit := c.Machine, Value{}
	if args[1].constant {
		unit = args[1].Eval()
	}
	if start := map[string]func(t time.Time) Value{
		"year":    func(t time.Time) Value { return m.midnight(t.Year(), 1, 1) },
		"quarter": func(t time.Time) Value { return m.midnight(t.Year(), (t.Month()-1)/3*3+1, 1) },
		"month":   func(t time.Time) Value { return m.midnight(t.Year(), t.Month(), 1) },
		"week":    func(t time.Time) Value { return m.midnight(t.Year(), t.Month(), t.Day()-int(t.Weekday()+6)%7) },
		"day":     func(t time.Time) Value { return m.midnight(t.Date()) },
	}[strings.ToLower(unit.text)]; start != nil {
		return c.calendar(date, args, func(t time.Time, _ []Value) Value { return start(t) })
	}
	step := units[strings.ToLower(unit.text)]
	if args[1].kind == duration {
		step = time.Duration(unit.n)
	}
	if step <= 0 {
		return c.fail(args[1].at, `the unit must be "year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond" or a duration`)
	}
	return c.calendar(instant, args, func(t time.Time, _ []Value) Value {
		_, seconds := t.Zone()
		ahead := time.Duration(seconds) * time.Second
		t = t.Add(ahead).Truncate(step).Add(-ahead)
		return small(t.Unix(), t.Nanosecond())
	})
}

// addDate adds years, months and days on the calendar, and keeps the time of day.
func addDate(c *compiler, args []Term) Term {
	zone := c.zoneOf(args[0])
	return c.calendar(args[0].kind, args, func(t time.Time, a []Value) Value {
		hour, minute, second := t.Clock()
		if args[0].kind == date {
			hour, minute, second = 0, 0, 0
		}
		reading := time.Date(t.Year()+int(a[1].n), t.Month()+time.Month(a[2].n), t.Day()+int(a[3].n), hour, minute, second, 0, time.UTC)
		if at := small(canon.Instant(reading.Unix(), zone), t.Nanosecond()); at.finite() {
			return at
		}
		return noResult
	})
}

func format(c *compiler, args []Term) Term {
	m := c.Machine
	f, err := spelling.NewFormat(args[1].Eval().text)
	if err != nil {
		return c.fail(args[1].at, "%v", err)
	}
	return c.calendar(text, args, func(t time.Time, _ []Value) Value {
		start := len(m.made)
		m.made = f.Append(m.made, t)
		return m.since(start)
	})
}

// timeArithmetic is arithmetic with a time or a duration. Text that faces a duration is a time.
func (c *compiler) timeArithmetic(operator string, a, b Term, at int) Term {
	if operator == "+" && a.kind == duration || operator == "*" && b.kind == duration {
		a, b = b, a
	}
	asDuration := func(nanos Value) Value {
		if nanos.state == wide {
			n, err := nanos.decimal().Int64()
			if nanos = small(n, 0); err != nil {
				return noResult
			}
		}
		return nanos
	}
	switch sum := operator == "+" || operator == "-"; {
	case sum && a.kind == duration && b.kind == duration, (operator == "*" || operator == "/") && a.kind == duration && b.kind != duration:
		if !sum {
			b = c.as(number, b)
		}
		do := arithmetic[operator].do
		return c.pair(duration, a, b, outOfRange, func(x, y Value) Value {
			if nanos := do(x, y); !nanos.Failed() {
				return asDuration(round(nanos, 0, apd.RoundHalfUp))
			}
			return noResult
		})
	case sum && b.kind == duration:
		sign := 1 - 2*truth(operator == "-").n
		return c.pair(instant, c.as(instant, a), b, outOfRange, func(x, y Value) Value {
			if !x.finite() {
				return x
			}
			t := x.time(time.UTC).Add(time.Duration(sign * y.n))
			return small(t.Unix(), t.Nanosecond())
		})
	case operator == "-" && a.kind != number && b.kind != number:
		return c.pair(duration, c.as(instant, a), c.as(instant, b), "two times are more than 292 years apart", func(x, y Value) Value {
			if gap := x.time(time.UTC).Sub(y.time(time.UTC)); x.finite() && y.finite() && gap.Abs() < 1<<63-1 {
				return small(int64(gap), 0)
			}
			return noResult
		})
	}
	return c.fail(at, `%s does not apply to %s and %s; use duration("24h"), addDate or string`, operator, a.kind, b.kind)
}
