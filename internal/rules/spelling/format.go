package spelling

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// field is a part of a time.
type field uint8

const (
	literal field = iota
	year
	shortYear
	month
	monthName
	day
	weekday
	hour
	minute
	second
	fraction
	meridiem
	offset
)

// piece is a field, or some text between fields.
type piece struct {
	field field
	// text is a literal's own, and any other piece's layout in package time.
	text string
}

// Format is a way to write times.
type Format struct {
	pieces []piece
	has    [offset + 1]bool
}

type token struct {
	name string
	piece
}

// In each notation a token comes before those that it starts with.
var (
	letters = []token{
		{"yyyy", piece{year, "2006"}}, {"yy", piece{shortYear, "06"}},
		{"mmmm", piece{monthName, "January"}}, {"mmm", piece{monthName, "Jan"}}, {"month", piece{monthName, "January"}}, {"mon", piece{monthName, "Jan"}},
		{"mm", piece{month, "01"}}, {"mi", piece{minute, "04"}}, {"m", piece{month, "1"}},
		{"dddd", piece{weekday, "Monday"}}, {"ddd", piece{weekday, "Mon"}}, {"dd", piece{day, "02"}}, {"d", piece{day, "2"}},
		{"hh24", piece{hour, "15"}}, {"hh12", piece{hour, "03"}}, {"hh", piece{hour, "15"}}, {"h", piece{hour, "15"}},
		{"ss", piece{second, "05"}}, {"s", piece{second, "5"}},
		{"am/pm", piece{meridiem, "PM"}}, {"am", piece{meridiem, "PM"}}, {"pm", piece{meridiem, "PM"}}, {"tt", piece{meridiem, "PM"}}, {"a", piece{meridiem, "PM"}},
		{"zzz", piece{offset, "Z07:00"}}, {"xxx", piece{offset, "Z07:00"}}, {"z", piece{offset, "Z07:00"}}, {"x", piece{offset, "Z07:00"}},
	}
	percents = []token{
		{"%Y", piece{year, "2006"}}, {"%y", piece{shortYear, "06"}}, {"%m", piece{month, "01"}}, {"%-m", piece{month, "1"}},
		{"%B", piece{monthName, "January"}}, {"%b", piece{monthName, "Jan"}}, {"%d", piece{day, "02"}}, {"%-d", piece{day, "2"}}, {"%e", piece{day, "2"}},
		{"%A", piece{weekday, "Monday"}}, {"%a", piece{weekday, "Mon"}}, {"%H", piece{hour, "15"}}, {"%I", piece{hour, "03"}},
		{"%M", piece{minute, "04"}}, {"%S", piece{second, "05"}}, {".%f", piece{fraction, ".000000"}}, {",%f", piece{fraction, ",000000"}},
		{"%p", piece{meridiem, "PM"}}, {"%z", piece{offset, "-0700"}}, {"%%", piece{literal, "%"}},
	}
	// layouts are Go's, which expr-lang uses.
	layouts = []token{
		{"2006", piece{year, ""}}, {"January", piece{monthName, ""}}, {"Jan", piece{monthName, ""}}, {"Monday", piece{weekday, ""}}, {"Mon", piece{weekday, ""}},
		{"01", piece{month, ""}}, {"02", piece{day, ""}}, {"03", piece{hour, ""}}, {"04", piece{minute, ""}}, {"05", piece{second, ""}}, {"06", piece{shortYear, ""}},
		{"15", piece{hour, ""}}, {"1", piece{month, ""}}, {"2", piece{day, ""}}, {"3", piece{hour, ""}}, {"PM", piece{meridiem, ""}}, {"pm", piece{meridiem, ""}},
		{"Z07:00", piece{offset, ""}}, {"-07:00", piece{offset, ""}}, {"Z0700", piece{offset, ""}}, {"-0700", piece{offset, ""}},
	}
)

// NewFormat reads a format such as dd/mm/yyyy, %d/%m/%Y or 02/01/2006.
func NewFormat(text string) (*Format, error) {
	f, tokens, lettered := &Format{}, letters, false
	switch {
	case strings.Contains(text, "%"):
		text, tokens = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(text), percents
	case strings.Contains(text, "06") || strings.Contains(text, "04"):
		tokens = layouts
	default:
		lettered = true
	}
	for text != "" {
		next, size := f.cut(text, tokens, lettered)
		if size == 0 {
			return nil, fmt.Errorf("%q is no part of a format such as dd/mm/yyyy hh:mm:ss; put other letters in single quotes", text[:min(2, len(text))])
		}
		f.pieces, text = append(f.pieces, next), text[size:]
	}
	if lettered {
		f.findMinutes()
	}
	for _, p := range f.pieces {
		f.has[p.field] = true
	}
	for i, p := range f.pieces {
		if p.field == hour && p.text == "15" && f.has[meridiem] {
			f.pieces[i].text = "03"
		}
	}
	return f, nil
}

// cut returns the piece that text starts with, and its size, which is 0 if there is none.
func (f *Format) cut(text string, tokens []token, lettered bool) (piece, int) {
	if len(f.pieces) > 0 && f.pieces[len(f.pieces)-1].field == second && (text[0] == '.' || text[0] == ',') {
		if digits := len(text) - 1 - len(strings.TrimLeft(text[1:], "fFsS09")); digits > 0 {
			return piece{fraction, text[:1] + strings.Repeat("0", min(digits, 9))}, 1 + digits
		}
	}
	for _, t := range tokens {
		if start := text[:min(len(text), len(t.name))]; start == t.name || lettered && strings.EqualFold(start, t.name) {
			if t.text == "" {
				t.text = t.name
			}
			return t.piece, len(t.name)
		}
	}
	if quoted, _, closed := strings.Cut(text[1:], "'"); lettered && text[0] == '\'' && closed {
		return piece{literal, quoted}, len(quoted) + 2
	} else if text[0] == '%' || lettered && text[0] != 'T' && text[0]|0x20-'a' < 26 {
		return piece{}, 0
	}
	return piece{literal, text[:1]}, 1
}

// findMinutes takes an mm that comes after the hours or before the seconds for minutes, as spreadsheets do.
func (f *Format) findMinutes() {
	var fields []*piece
	for i := range f.pieces {
		if f.pieces[i].field != literal {
			fields = append(fields, &f.pieces[i])
		}
	}
	for i, p := range fields {
		if p.field == month && (i > 0 && fields[i-1].field == hour || i+1 < len(fields) && fields[i+1].field == second) {
			*p = piece{minute, "04"}
		}
	}
}

// HasDate reports whether the format has a date, and so is not of a time of day alone.
func (f *Format) HasDate() bool { return f.has[year] || f.has[shortYear] }

// HasClock reports whether the format has a time of day.
func (f *Format) HasClock() bool { return f.has[hour] }

// Check returns an error unless text in the format says which time it is.
func (f *Format) Check() error {
	seen := map[field]bool{}
	for _, p := range f.pieces {
		if p.field == shortYear || p.field == monthName {
			p.field--
		}
		if seen[p.field] && p.field != literal {
			return errors.New("the format has a part twice; mm is minutes only after hh or before ss")
		}
		seen[p.field] = true
	}
	switch {
	case seen[year] != seen[month], seen[day] && !seen[month], !seen[year] && (!seen[hour] || seen[offset]):
		return errors.New("the format needs a year and a month, as in dd/mm/yyyy, or else only a time of day, as in hh:mm")
	case !seen[hour] && (seen[minute] || seen[second] || seen[meridiem] || seen[offset]):
		return errors.New("the format needs the hours, as in hh:mm")
	}
	return nil
}

// Contradicts reports whether the format has the day between the year and the month, where ISO 8601 has the month.
func (f *Format) Contradicts() bool {
	at := func(want field) int { return slices.IndexFunc(f.pieces, func(p piece) bool { return p.field == want }) }
	return f.has[year] && at(year) < at(day) && at(day) < at(month)
}

// Append appends a time in the format.
func (f *Format) Append(dst []byte, t time.Time) []byte {
	for _, p := range f.pieces {
		if p.field == literal {
			dst = append(dst, p.text...)
		} else {
			dst = t.AppendFormat(dst, p.text)
		}
	}
	return dst
}
