package xlsx

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// shown is what a number format shows a number as.
type shown uint8

const (
	asNumber shown = iota
	asDate
	asTime
	asDateTime
	asDuration
)

// builtIn knows the formats that have a number and no code: the standard's, then the East Asian and Thai ones.
func builtIn(id string) shown {
	switch id {
	case "14", "15", "16", "17", "27", "28", "29", "30", "31", "34", "35", "36", "50", "51", "52", "53", "54", "55", "56", "57", "58",
		"71", "72", "73", "74", "81":
		return asDate
	case "18", "19", "20", "21", "45", "47", "32", "33", "75", "76", "78", "80":
		return asTime
	case "22", "77":
		return asDateTime
	case "46", "79":
		return asDuration
	}
	return asNumber
}

var (
	// formatText matches the parts of a format that are not codes: quoted and escaped text, spacing, and brackets.
	formatText = regexp.MustCompile(`"[^"]*"?|[\\_*].|\[[^\]]*\]?|general|standard`)
	elapsed    = regexp.MustCompile(`^\[(h+|m+|s+)\]$`)
	// formatDigits matches a place for a digit, other than of a second.
	formatDigits = regexp.MustCompile(`[#?]|(^|[^s.,0])[.,]?0`)
)

// shownBy goes by the first section of a format's code.
func shownBy(code string) shown {
	code = formatText.ReplaceAllStringFunc(strings.ToLower(code), func(text string) string {
		if elapsed.MatchString(text) {
			return "[s"
		}
		return ""
	})
	code, _, _ = strings.Cut(code, ";")
	date, clock := strings.ContainsAny(code, "yd") || strings.Contains(code, "aaa"), strings.ContainsAny(code, "hs")
	switch {
	case formatDigits.MatchString(code):
		return asNumber
	case strings.Contains(code, "["):
		return asDuration
	case date && clock:
		return asDateTime
	case clock:
		return asTime
	case date || strings.Contains(code, "m"):
		return asDate
	}
	return asNumber
}

// excelDigits is how many significant digits Excel shows. Those after them are the noise of binary arithmetic.
const excelDigits = 15

// isPlain reports whether a number is already spelt as appendNumber would.
func isPlain(text []byte) bool {
	if len(text) > 1 && text[0] == '-' && string(text) != "-0" {
		text = text[1:]
	}
	point := -1
	for i, c := range text {
		if c == '.' && point < 0 {
			point = i
		} else if c-'0' > 9 {
			return false
		}
	}
	if point < 0 {
		return len(text) == 1 || len(text) > 1 && len(text) <= excelDigits && text[0] != '0'
	}
	return point > 0 && len(text) <= excelDigits+1 && text[len(text)-1] > '0' && (text[0] != '0' || point == 1)
}

// appendNumber spells a number in plain decimal.
func appendNumber(dst []byte, f float64) []byte {
	var scratch [32]byte
	if f != 0 {
		f, _ = strconv.ParseFloat(string(strconv.AppendFloat(scratch[:0], f, 'e', excelDigits-1, 64)), 64)
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return append(dst, '0')
}

const (
	day = 86_400_000 // milliseconds, the finest that Excel shows
	// The days are counted from 30 December 1899, as Excel's are from March 1900 on.
	day1904, day1970, day10000 = 1462, 25569, 2958466
	// leapDay is 29 February 1900, which Excel takes to have existed.
	leapDay = 60
)

// appendSerial spells a number of days as its format shows it, but never hides a date or a time that it holds.
func appendSerial(dst []byte, f float64, as shown, from1904 bool) []byte {
	const dayOfYear1 = -693593
	if as == asNumber || f < dayOfYear1 || f >= day10000 {
		return appendNumber(dst, f)
	}
	ms := int64(math.Round(f * day))
	switch {
	case as == asDuration, as == asTime && f < leapDay, !from1904 && ms > 0 && ms < day:
		return appendClock(dst, ms)
	case from1904:
		ms += day1904 * day
	case ms == 0 && as == asDateTime:
		return appendClock(dst, ms)
	case ms == 0:
		return append(dst, "1900-01-00"...)
	case ms/day == leapDay:
		return appendTime(append(dst, "1900-02-29"...), ms%day, as)
	case ms > 0 && ms < leapDay*day:
		ms += day
	}
	return appendMoment(dst, ms-day1970*day, as)
}

// appendMoment spells so many milliseconds since 1970.
func appendMoment(dst []byte, ms int64, as shown) []byte {
	year, month, date := time.UnixMilli(ms).UTC().Date()
	dst = appendPair(appendPair(dst, int64(year/100)), int64(year%100))
	dst = appendPair(append(appendPair(append(dst, '-'), int64(month)), '-'), int64(date))
	return appendTime(dst, (ms%day+day)%day, as)
}

// appendTime adds the time of day to a date.
func appendTime(dst []byte, ms int64, as shown) []byte {
	if ms == 0 && as != asDateTime {
		return dst
	}
	return appendClock(append(dst, ' '), ms)
}

// appendClock does not wrap at midnight.
func appendClock(dst []byte, ms int64) []byte {
	if ms < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	dst = appendPair(dst, ms/3_600_000)
	dst = appendPair(append(appendPair(append(dst, ':'), ms/60_000%60), ':'), ms/1000%60)
	if ms%1000 == 0 {
		return dst
	}
	return bytes.TrimRight(append(appendPair(append(dst, '.'), ms%1000/10), byte('0'+ms%10)), "0")
}

// appendPair spells a number with at least two digits.
func appendPair(dst []byte, n int64) []byte {
	if n > 99 {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}

// appendISO spells a date, time or duration of a strict workbook as appendSerial would. Other text stays as it is.
func appendISO(dst, text []byte, as shown) []byte {
	value := string(text)
	if span, ok := strings.CutPrefix(value, "PT"); ok {
		if d, err := time.ParseDuration(strings.ToLower(span)); err == nil {
			return appendClock(dst, d.Round(time.Millisecond).Milliseconds())
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04:05Z", time.TimeOnly, "T15:04:05"} {
		at, err := time.Parse(layout, value)
		if err != nil {
			continue
		}
		// A time alone may be written on the day from which Excel counts.
		ms := at.Round(time.Millisecond).UnixMilli()
		if at.Year() == 0 || as == asTime && at.Year() == 1899 && at.YearDay() >= 364 {
			return appendClock(dst, ms-at.Truncate(24*time.Hour).UnixMilli())
		}
		return appendMoment(dst, ms, as)
	}
	return append(dst, text...)
}
