package canon

import (
	"time"

	"github.com/tieout/tieout/internal/table"
)

// These let rules read text just as a comparison does.

// ParseTime returns the instant that ISO 8601 text spells, to at most nanoseconds. The seconds of infinity are
// ±table.Infinity.
func ParseTime(text []byte, zone *time.Location) (seconds, nanos int64, ok bool) {
	var x value
	if !x.parseTime(text, zone, true) {
		return 0, 0, false
	} else if x.class == classSkipped {
		x.n = Instant(x.n, zone)
	}
	nanos, ok = (&value{class: classTime, bytes: x.bytes}).ticks(9)
	return x.n, nanos, ok
}

// IsTime reports whether text is an ISO 8601 date, with or without a time.
func IsTime(text string) bool {
	seconds, _, ok := ParseTime([]byte(text), time.UTC)
	return ok && seconds != table.Infinity && seconds != -table.Infinity
}

// ParseClock returns the nanoseconds since midnight that hh:mm[:ss[.fraction]] spells.
func ParseClock(text []byte) (int64, bool) {
	var x value
	x.parseClock(text)
	return x.ticks(9)
}

// Instant returns the seconds at which a zone's clocks first show a reading. One that they skip is taken as if they
// had not yet changed.
func Instant(reading int64, zone *time.Location) int64 {
	x := value{n: reading}
	if reading == table.Infinity || reading == -table.Infinity {
		return reading
	} else if x.localise(zone); x.class == classSkipped {
		return reading - Offset(reading-day, zone)
	}
	return x.n
}

// Offset returns the seconds by which a zone is ahead of UTC at an instant.
func Offset(at int64, zone *time.Location) int64 {
	_, seconds := time.Unix(at, 0).In(zone).Zone()
	return int64(seconds)
}

// IsPlain reports whether text is a number in the spelling that is taken for one where nothing has a type.
func IsPlain(text []byte) bool {
	var x value
	_, _, small := ParseSmall(text)
	return small || x.parseNumber(text, plain, new([]byte))
}

// Readable reports whether a comparison might read text as a number, a truth or a time.
func Readable(text []byte) bool {
	var x value
	x.parseClock(text)
	return x.class == classClock || x.parseNumber(text, lenient, new([]byte)) || x.parseTime(text, time.UTC, true) ||
		is(text, "t") || is(text, "f") || is(text, "true") || is(text, "false")
}
