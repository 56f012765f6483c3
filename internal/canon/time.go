package canon

import (
	"bytes"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/table"
)

const day = 86400

func (c *Column) readTime(x *value, side int, v *table.Vector, i int) {
	t := c.Types[side]
	seconds, nanos := table.Seconds(t, v, i)
	c.digits[side] = strconv.AppendInt(c.digits[side][:0], 1e9+nanos, 10)
	*x = value{class: classTime, n: seconds, bytes: trimZeros(c.digits[side][1:])}
	switch {
	case t.Kind == table.Clock:
		x.class = classClock
	case !t.Zoned && seconds != table.Infinity && seconds != -table.Infinity:
		x.localise(c.zone)
	}
}

// localise turns a reading of a zone's wall clock into an instant: the first, where the reading occurs twice.
func (x *value) localise(zone *time.Location) {
	if zone == time.UTC {
		return
	}
	for _, near := range [2]int64{x.n - day, x.n + day} {
		if o := Offset(near, zone); Offset(x.n-o, zone) == o {
			x.n -= o
			return
		}
	}
	x.class = classSkipped
}

// twoDigits returns the number at text[at:at+2], or -1.
func twoDigits(text []byte, at int) int64 {
	if len(text) < at+2 || text[at]-'0' > 9 || text[at+1]-'0' > 9 {
		return -1
	}
	return int64(text[at]-'0')*10 + int64(text[at+1]-'0')
}

// parseTime sets x to the ISO 8601 date or time that text spells, if it spells one. What only databases export,
// such as infinity and BC, is taken if exported is set.
func (x *value) parseTime(text []byte, zone *time.Location, exported bool) bool {
	days, rest, ok := cutDate(text, exported)
	if !ok {
		name, negative := cutByte(text, '-')
		if ok = exported && is(name, "infinity"); ok {
			*x = value{class: classTime, n: table.Infinity * (1 - 2*int64(bit(negative)))}
		}
		return ok
	}
	y, zoned := value{class: classTime}, false
	if len(rest) > 0 {
		if rest[0] != ' ' && rest[0]|0x20 != 't' {
			return false
		}
		if rest, ok = y.cutClock(rest[1:]); !ok {
			return false
		}
		if zoned = len(rest) > 0; zoned {
			offset, ok := ParseOffset(rest)
			if !ok {
				return false
			}
			y.n -= offset
		}
	}
	y.n += days * day
	if !zoned {
		y.localise(zone)
	}
	*x = y
	return true
}

// cutDate returns the days since 1970 of the date that text starts with.
func cutDate(text []byte, exported bool) (days int64, rest []byte, ok bool) {
	negative, bc := false, false
	if exported && len(text) > 0 && (text[0] == '-' || text[len(text)-1] == 'C') {
		text, negative = cutByte(text, '-')
		text, bc = bytes.CutSuffix(text, []byte(" BC"))
	}
	digits, rest := cutDigits(text)
	if len(digits) < 4 || len(digits) > 4 && (!exported || len(digits) > 7) || len(rest) < 6 || rest[0] != '-' || rest[3] != '-' {
		return 0, nil, false
	}
	year, month, date := int64(0), twoDigits(rest, 1), twoDigits(rest, 4)
	for _, d := range digits {
		year = year*10 + int64(d-'0')
	}
	if negative || bc {
		year = int64(bit(bc)) - year
	}
	days, ok = Days(year, month, date)
	return days, rest[6:], ok
}

// Days returns the days since 1970 of a date, and whether the calendar has it.
func Days(year, month, date int64) (int64, bool) {
	if month < 1 || month > 12 || date < 1 {
		return 0, false
	}
	days := firstOfMonth(year, month) + date - 1
	return days, date <= 28 || days < firstOfMonth(year, month+1)
}

// firstOfMonth counts days since 1970. Month 13 is the next January.
func firstOfMonth(year, month int64) int64 {
	// Years start in March here, so that a leap day comes last, and are moved on by whole cycles to be positive.
	const cycles, daysInCycle, marchOfYear0 = 25000, 146097, -719468
	y, m := uint64(year+400*cycles), uint64(month+9)
	if month > 2 {
		m -= 12
	} else {
		y--
	}
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) - cycles*daysInCycle + marchOfYear0
}

// cutClock reads hh:mm[:ss[.fraction]] into x.
func (x *value) cutClock(text []byte) (rest []byte, ok bool) {
	hours, minutes, seconds := twoDigits(text, 0), twoDigits(text, 3), int64(0)
	if hours < 0 || minutes < 0 || minutes > 59 || text[2] != ':' {
		return nil, false
	}
	if rest, ok = cutByte(text[5:], ':'); ok {
		if seconds = twoDigits(rest, 0); seconds < 0 || seconds > 59 {
			return nil, false
		}
		if rest = rest[2:]; len(rest) > 0 && (rest[0] == '.' || rest[0] == ',') {
			if x.bytes, rest = cutDigits(rest[1:]); len(x.bytes) == 0 {
				return nil, false
			}
			x.bytes = trimZeros(x.bytes)
		}
	}
	x.n = hours*3600 + minutes*60 + seconds
	return rest, x.n < day || x.n == day && len(x.bytes) == 0
}

func (x *value) parseClock(text []byte) {
	y := value{class: classClock}
	if rest, ok := y.cutClock(text); ok && len(rest) == 0 {
		*x = y
	}
}

// ParseOffset reads Z, UTC or ±hh[[:]mm[[:]ss]], after at most one space.
func ParseOffset(text []byte) (seconds int64, ok bool) {
	text, _ = cutByte(text, ' ')
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return 0, len(text) == 1 && text[0]|0x20 == 'z' || string(text) == "UTC"
	}
	negative := text[0] == '-'
	text = text[1:]
	for unit, most := int64(3600), int64(23); unit > 0; unit, most = unit/60, 59 {
		n := twoDigits(text, 0)
		if n < 0 || n > most {
			return 0, false
		}
		seconds += n * unit
		if len(text) == 2 {
			return seconds * (1 - 2*int64(bit(negative))), true
		}
		text, _ = cutByte(text[2:], ':')
	}
	return 0, false
}

// ticks returns a time in units of 10^-scale seconds, if that is an int64 that does not pass for an infinity.
func (x *value) ticks(scale int) (int64, bool) {
	if x.class != classTime && x.class != classClock || len(x.bytes) > scale {
		return 0, false
	}
	if x.n == table.Infinity || x.n == -table.Infinity {
		return x.n, true
	}
	fraction := int64(0)
	for _, d := range x.bytes {
		fraction = fraction*10 + int64(d-'0')
	}
	fraction *= table.Pow10[scale-len(x.bytes)]
	seconds := x.n
	if seconds < 0 {
		seconds, fraction = seconds+1, fraction-table.Pow10[scale]
	}
	whole, ok := Multiply(seconds, table.Pow10[scale])
	sum := whole + fraction
	return sum, ok && (sum < 0) == (x.n < 0) && sum != table.Infinity && sum != -table.Infinity
}
