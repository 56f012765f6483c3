package causes

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/schema"
)

const numberSpelling, dateSpelling = "number_spelling", "date_spelling"

// reading is a way to read a side's text, as a value of the columns option. The zero one reads it as it stands.
type reading struct {
	option schema.Column
	number *spelling.Number
	format *spelling.Format
}

func (r reading) local() bool { return r.option != schema.Column{} }

// append appends a number or a time in a spelling that is the same for equal ones, and reports whether the value is one.
func (r reading) append(dst []byte, x *value, zone *time.Location) ([]byte, bool) {
	instant := func(seconds, nanos int64) []byte {
		return strconv.AppendInt(append(strconv.AppendInt(append(dst, 'T'), seconds, 10), '.'), nanos, 10)
	}
	switch {
	case x.vector.Null(x.at):
		return dst, false
	case r.number != nil:
		var buffer [64]byte
		plain, ok := r.number.AppendPlain(buffer[:0], spelling.View(x.text()))
		return appendNumber(dst, plain), ok
	case r.format != nil:
		if t, ok := r.format.Parse(spelling.View(x.text())); ok && t.Zoned {
			return instant(t.Seconds, t.Nanos), true
		} else if ok {
			return instant(canon.Instant(t.Seconds, zone), t.Nanos), true
		}
	case !isTime(x.Type) && canon.IsPlain(x.text()):
		return appendNumber(dst, x.text()), true
	}
	t, ok := x.time(zone)
	return instant(t.Unix(), int64(t.Nanosecond())), ok
}

func appendNumber(dst, plain []byte) []byte {
	if bytes.IndexByte(plain, '.') >= 0 && !bytes.ContainsAny(plain, "eE") {
		plain = bytes.TrimSuffix(bytes.TrimRight(plain, "0"), []byte("."))
	}
	return append(dst, plain...)
}

var numberReadings = func() (all []reading) {
	for _, option := range []schema.Column{
		{Type: "number"}, {Decimal: ","}, {Thousands: ","}, {Thousands: ".", Decimal: ","}, {Thousands: " ", Decimal: ","}, {Thousands: " "}, {Thousands: "'"},
	} {
		all = append(all, reading{option: option, number: spelling.NewNumber(option.Thousands, option.Decimal)})
	}
	return all
}()

var (
	// localDate has a weekday, three fields with what follows each, and then the parts of a time of day.
	localDate = regexp.MustCompile(`^((?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*(,? ))?(\d{1,4}|[A-Za-z]{3,9})([^\w']{1,2})(\d{1,2}|[A-Za-z]{3,9})([^\w']{1,2})(\d{1,4})([日일.]?)` +
		`(?:(T|,? )\d{1,2}([:.])\d\d([:.]\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?$`)
	compactDate = regexp.MustCompile(`^\d{8}(\d{6})?$`)
)

// dateFormats returns the formats that text has the shape of.
func dateFormats(text string) (formats []string) {
	if m := compactDate.FindStringSubmatch(text); m != nil {
		clock := "hhmmss"[:len(m[1])]
		return []string{"yyyymmdd" + clock, "ddmmyyyy" + clock, "mmddyyyy" + clock}
	}
	m := localDate.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	given := func(group int, text string) string {
		if m[group] == "" {
			return ""
		}
		return text
	}
	clock := given(9, m[9]+"hh"+m[10]+"mm") + given(11, m[10]+"ss") + given(12, m[12][:min(1, len(m[12]))]+"fff") + given(13, " am/pm") +
		given(14, strings.Repeat(" ", strings.Count(m[14], " "))+"z")
	for _, order := range []string{"dmy", "mdy", "ymd"} {
		format := given(1, "ddd"+m[2])
		for i := range 3 {
			field, size := m[3+2*i], 2
			if field[0] > '9' {
				size = 3
			} else if len(field) == 4 {
				size = 4
			}
			if size == 3 && order[i] != 'm' || size == 4 && order[i] != 'y' {
				format = ""
				break
			}
			format += strings.Repeat(order[i:i+1], size) + m[4+2*i]
		}
		if format != "" {
			formats = append(formats, format+clock)
		}
	}
	return formats
}

// readings returns the plain reading, and the local ones that a value fits.
func readings(x *value) []reading {
	all := []reading{{}}
	text := strings.TrimSpace(string(x.text()))
	if _, iso := x.time(time.UTC); iso || x.Kind.InWord() || isNumber(x.Type) || x.Spells != 0 || len(text) > 64 {
		return all
	}
	for _, r := range numberReadings {
		if _, ok := r.number.AppendPlain(nil, text); ok {
			all = append(all, r)
		}
	}
	for _, text := range dateFormats(text) {
		if format, err := spelling.NewFormat(text); err == nil && format.Check() == nil {
			all = append(all, reading{option: schema.Column{Format: text}, format: format})
		}
	}
	return slices.DeleteFunc(all, func(r reading) bool {
		_, ok := r.append(nil, x, time.UTC)
		return r.local() && !ok
	})
}

func (r reading) String() string {
	switch o := r.option; {
	case o.Format != "":
		return "dates in the format " + o.Format
	case o.Type != "":
		return "numbers with their signs as in +5, 5- or (5)"
	case o.Thousands == "":
		return "numbers with a decimal comma"
	case o.Decimal == "":
		return "numbers with a thousands mark and a decimal point, as in 1" + o.Thousands + "234.5"
	default:
		return "numbers with a thousands mark and a decimal comma, as in 1" + o.Thousands + "234,5"
	}
}

// fits reports whether a pair is one number or time, under a reading of each side.
func fits(how [2]reading, p *pair) bool {
	var buffers [2][64]byte
	left, ok := how[canon.Left].append(buffers[0][:0], p.sides[canon.Left], p.zone)
	right, rightOK := how[canon.Right].append(buffers[1][:0], p.sides[canon.Right], p.zone)
	return ok && rightOK && bytes.Equal(left, right)
}

// agreeing is the guess that a column's values agree under a reading of each side.
func (s *study) agreeing(column int, how [2]reading) guess {
	g := guess{kind: numberSpelling, holds: func(p *pair) bool { return fits(how, p) }}
	var clauses []string
	for side, r := range how {
		if r.format != nil {
			g.kind = dateSpelling
		}
		if r.local() {
			clauses, g.remedy = append(clauses, "the "+schema.Sides[side]+" as "+r.String()), append(g.remedy, s.spelt(side, column, r.option)...)
		}
	}
	g.text = "the values agree on reading " + strings.Join(clauses, ", and ")
	return g
}

func guessSpelling(p *pair, offer func(guess)) {
	left, right := p.sides[canon.Left].text(), p.sides[canon.Right].text()
	if bytes.Equal(unpadded(bytes.TrimSpace(left)), unpadded(bytes.TrimSpace(right))) { // Other guesses say that better.
		return
	}
	var ways [][2]reading
	rights := readings(p.sides[canon.Right])
	for _, left := range readings(p.sides[canon.Left]) {
		for _, right := range rights {
			ways = append(ways, [2]reading{left, right})
		}
	}
	for _, twice := range []bool{false, true} { // One option is preferred to two.
		for _, how := range ways[1:] {
			if (how[canon.Left].local() && how[canon.Right].local()) == twice && fits(how, p) {
				offer(p.agreeing(p.column, how))
			}
		}
	}
}
