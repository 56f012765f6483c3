package spelling

import (
	"strings"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
)

// Reading is a time as it was written.
type Reading struct {
	// Seconds counts from 1970, or from midnight where the format has no date.
	Seconds, Nanos int64
	// Zoned says that it is an instant, and not a reading of a wall clock.
	Zoned bool
}

// pivot is the first two-digit year that is in the 1900s, as in POSIX.
const pivot = 69

// Parse reads text in the format, and reports whether it fits.
func (f *Format) Parse(text string) (r Reading, ok bool) {
	parts := [offset + 1]int64{year: 1970, month: 1, day: 1}
	text, ok = strings.TrimSpace(text), true
	for i, p := range f.pieces {
		switch p.field {
		case literal:
			if p.text == " " {
				rest := strings.TrimLeft(text, " \u00a0\u202f")
				text, ok = rest, len(rest) < len(text) || i > 0 && f.pieces[i-1] == p || i+1 < len(f.pieces) && f.pieces[i+1].field == meridiem
			} else {
				text, ok = strings.CutPrefix(text, p.text)
			}
		case monthName:
			parts[month], text, ok = cutName(text, 12, func(i int) string { return time.Month(i + 1).String() })
			parts[month]++
		case weekday:
			_, text, ok = cutName(text, 7, func(i int) string { return time.Weekday(i).String() })
		case meridiem:
			parts[meridiem], text, ok = cutName(text, 2, func(i int) string { return [...]string{"am", "pm"}[i] })
		case fraction:
			if rest, found := strings.CutPrefix(text, p.text[:1]); found {
				var digits string
				digits, text = cutDigits(rest)
				if ok = digits != "" && len(digits) <= 9; ok {
					r.Nanos = number(digits) * table.Pow10[9-len(digits)]
				}
			}
		case offset:
			rest := strings.TrimLeft(text, "+-:0123456789ZzUTC")
			parts[offset], ok = canon.ParseOffset(Bytes(text[:len(text)-len(rest)]))
			text, r.Zoned = rest, true
		default:
			parts[p.field], text, ok = f.cutNumber(text, i)
		}
		if !ok {
			return r, false
		}
	}
	if f.has[shortYear] {
		parts[year] = 1900 + pivot + (parts[shortYear]+100-pivot)%100
	}
	if f.has[meridiem] {
		ok = parts[hour] >= 1 && parts[hour] <= 12
		parts[hour] = parts[hour]%12 + 12*parts[meridiem]
	}
	days, exists := canon.Days(parts[year], parts[month], parts[day])
	r.Seconds = days*86400 + parts[hour]*3600 + parts[minute]*60 + parts[second] - parts[offset]
	return r, ok && exists && text == "" && parts[hour] < 24 && parts[minute] < 60 && parts[second] < 60
}

// cutNumber reads piece i. It may lack its leading zero, unless it touches another number, which would be a guess.
func (f *Format) cutNumber(text string, i int) (n int64, rest string, ok bool) {
	numeric := func(i int) bool {
		return i >= 0 && i < len(f.pieces) && f.pieces[i].field != literal && f.pieces[i].text[0]-'0' < 10
	}
	least, most := 1, 2
	switch field := f.pieces[i].field; {
	case field == year:
		least, most = 4, 4
	case field == shortYear, numeric(i - 1), numeric(i + 1):
		least = 2
	}
	digits, _ := cutDigits(text[:min(most, len(text))])
	return number(digits), text[len(digits):], len(digits) >= least
}

func number(digits string) (n int64) {
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

// cutName reads one of some English names, or three or more of its first letters.
func cutName(text string, count int, name func(int) string) (index int64, rest string, ok bool) {
	size := 0
	for size < len(text) && text[size]|0x20-'a' < 26 {
		size++
	}
	for i := range count {
		if full := name(i); size >= min(3, len(full)) && size <= len(full) && strings.EqualFold(text[:size], full[:size]) {
			return int64(i), text[size:], true
		}
	}
	return 0, text, false
}
