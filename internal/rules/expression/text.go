package expression

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/rules/spelling"
)

// Positions and lengths count characters, from 0.
var textFunctions = map[string]function{
	"lower": {"t", 1, recase('A', unicode.ToLower)},
	"upper": {"t", 1, recase('a', unicode.ToUpper)},
	"trim": {"tt", 1, strict(untyped, "", func(_ *Machine, a []Value) Value {
		if len(a) == 1 {
			return textual(strings.TrimSpace(a[0].text))
		}
		return textual(strings.Trim(a[0].text, a[1].text))
	})},
	"trimPrefix": {"tt", 2, cutting(strings.TrimPrefix)},
	"trimSuffix": {"tt", 2, cutting(strings.TrimSuffix)},
	"trimLeft":   {"tt", 2, cutting(strings.TrimLeft)},
	"trimRight":  {"tt", 2, cutting(strings.TrimRight)},
	"hasPrefix":  {"tt", 2, predicate(strings.HasPrefix)},
	"startsWith": {"tt", 2, predicate(strings.HasPrefix)},
	"hasSuffix":  {"tt", 2, predicate(strings.HasSuffix)},
	"endsWith":   {"tt", 2, predicate(strings.HasSuffix)},
	"contains":   {"tt", 2, predicate(strings.Contains)},
	"len": {"t", 1, strict(number, "", func(_ *Machine, a []Value) Value {
		return small(int64(utf8.RuneCountInString(a[0].text)), 0)
	})},
	"indexOf":     {"tt", 2, finding(strings.Index)},
	"lastIndexOf": {"tt", 2, finding(strings.LastIndex)},
	"substring": {"tii", 2, strict(untyped, "", func(_ *Machine, a []Value) Value {
		rest := a[0].text[offsetOf(a[0].text, a[1].n):]
		if len(a) == 3 {
			rest = rest[:offsetOf(rest, max(a[2].n, 0))]
		}
		return textual(rest)
	})},
	"padLeft":  {"tit", 2, padding(true)},
	"padRight": {"tit", 2, padding(false)},
	"repeat": {"ti", 2, strict(text, tooLong, func(m *Machine, a []Value) Value {
		start := len(m.made)
		for i := int64(0); i < a[1].n && a[0].text != ""; i++ {
			if m.join(a[0].text).Failed() {
				return noResult
			}
		}
		return m.since(start)
	})},
	"replace":      {"ttti", 3, strict(untyped, tooLong, replace)},
	"concat":       {"t*", 1, concat},
	"matches":      {"tc", 2, matching(matches)},
	"regexExtract": {"tci", 2, matching(extract)},
	"regexReplace": {"tct", 3, matching(replaceMatches)},
}

// join makes text of some pieces.
func (m *Machine) join(pieces ...string) Value {
	start := len(m.made)
	for _, piece := range pieces {
		if !m.room(len(piece)) {
			return noResult
		}
		m.made = append(m.made, piece...)
	}
	return m.since(start)
}

// recase changes the case of letters, given the first ASCII one to change. Bytes that are not UTF-8 stay as they are.
func recase(first byte, change func(rune) rune) builder {
	return strict(text, tooLong, func(m *Machine, a []Value) Value {
		start, from := len(m.made), a[0].text
		if !m.room(len(from)) {
			return noResult
		}
		made := m.made
		for i := 0; i < len(from); i++ {
			if b := from[i]; b-first < 26 {
				made = append(made, b^0x20)
			} else if b < utf8.RuneSelf {
				made = append(made, b)
			} else if r, size := utf8.DecodeRuneInString(from[i:]); size == 1 {
				made = append(made, b)
			} else {
				made, i = utf8.AppendRune(made, change(r)), i+size-1
			}
		}
		m.made = made
		return m.since(start)
	})
}

func cutting(cut func(text, what string) string) builder {
	return strict(untyped, "", func(_ *Machine, a []Value) Value { return textual(cut(a[0].text, a[1].text)) })
}

func predicate(holds func(text, what string) bool) builder {
	return func(c *compiler, args []Term) Term {
		return c.test(c.pair(boolean, args[0], args[1], "", func(x, y Value) Value { return truth(holds(x.text, y.text)) }), Value.True)
	}
}

func finding(index func(text, what string) int) builder {
	return strict(number, "", func(_ *Machine, a []Value) Value {
		at := index(a[0].text, a[1].text)
		if at > 0 {
			at = utf8.RuneCountInString(a[0].text[:at])
		}
		return small(int64(at), 0)
	})
}

// offsetOf returns where a character starts, within the text. A negative position counts from the end.
func offsetOf(text string, position int64) int {
	if position < 0 {
		position += int64(utf8.RuneCountInString(text))
	}
	for offset := range text {
		if position--; position < 0 {
			return offset
		}
	}
	return len(text)
}

var slice = strict(untyped, "", func(_ *Machine, a []Value) Value {
	from := offsetOf(a[0].text, a[1].n)
	return textual(a[0].text[from:max(from, offsetOf(a[0].text, a[2].n))])
})

// part is split(text, separator)[index], which is NULL where there is no such part.
var part = strict(untyped, "the separator is empty", func(_ *Machine, a []Value) Value {
	rest, separator, index := a[0].text, a[1].text, a[2].n
	if separator == "" {
		return noResult
	} else if index < 0 {
		index += int64(strings.Count(rest, separator)) + 1
	}
	for more := true; more && index >= 0; index-- {
		var piece string
		if piece, rest, more = strings.Cut(rest, separator); index == 0 {
			return textual(piece)
		}
	}
	return Value{}
})

func padding(before bool) builder {
	return strict(text, "the padding is not one character, or "+tooLong, func(m *Machine, a []Value) Value {
		pad, start := " ", len(m.made)
		if len(a) == 3 {
			pad = a[2].text
		}
		short := max(0, int(a[1].n)-utf8.RuneCountInString(a[0].text))
		if utf8.RuneCountInString(pad) != 1 || !m.room(short*len(pad)+len(a[0].text)) {
			return noResult
		} else if !before {
			m.join(a[0].text)
		}
		for range short {
			m.join(pad)
		}
		if before {
			m.join(a[0].text)
		}
		return m.since(start)
	})
}

func replace(m *Machine, a []Value) Value {
	rest, start, times := a[0].text, len(m.made), int64(-1)
	if len(a) == 4 {
		times = a[3].n
	}
	for ; times != 0 && a[1].text != ""; times-- {
		before, after, found := strings.Cut(rest, a[1].text)
		if !found {
			break
		} else if rest = after; m.join(before, a[2].text).Failed() {
			return noResult
		}
	}
	if m.join(rest).Failed() {
		return noResult
	}
	return m.since(start)
}

// concat passes over NULLs.
func concat(c *compiler, args []Term) Term {
	for i, arg := range args {
		args[i] = c.coalesce(arg, constant(text, textual("")))
	}
	pieces := make([]string, len(args))
	return strict(text, tooLong, func(m *Machine, a []Value) Value {
		for i, v := range a {
			pieces[i] = v.text
		}
		return m.join(pieces...)
	})(c, args)
}

// matching builds a function whose second argument is a regular expression.
func matching(build func(c *compiler, args []Term, pattern *regexp.Regexp) Term) builder {
	return func(c *compiler, args []Term) Term {
		pattern, err := regexp.Compile(args[1].pattern)
		if err != nil {
			return c.fail(args[1].at, "%v", err)
		}
		return build(c, args, pattern)
	}
}

func matches(c *compiler, args []Term, pattern *regexp.Regexp) Term {
	return c.test(args[0], func(v Value) bool { return pattern.MatchString(v.text) })
}

// extract gives the first group, or the match of a pattern that has none, and NULL where there is no match.
func extract(c *compiler, args []Term, pattern *regexp.Regexp) Term {
	group := min(1, pattern.NumSubexp())
	if len(args) == 3 {
		if group = -1; args[2].constant {
			group = int(args[2].Eval().n)
		}
		if group < 0 || group > pattern.NumSubexp() {
			return c.fail(args[2].at, "the group must be a number from 0 to %d", pattern.NumSubexp())
		}
	}
	return strict(untyped, "", func(_ *Machine, a []Value) Value {
		at := pattern.FindStringSubmatchIndex(a[0].text)
		if at == nil || at[2*group] < 0 {
			return Value{}
		}
		return textual(a[0].text[at[2*group]:at[2*group+1]])
	})(c, args)
}

func replaceMatches(c *compiler, args []Term, pattern *regexp.Regexp) Term {
	return strict(untyped, tooLong, func(m *Machine, a []Value) Value {
		from, with, start, done := a[0].text, a[2].text, len(m.made), 0
		groups := strings.Count(with, "$")
		for _, at := range pattern.FindAllStringSubmatchIndex(from, -1) {
			if m.join(from[done:at[0]]).Failed() || !m.room(len(with)+groups*(at[1]-at[0])) {
				return noResult
			}
			m.made, done = pattern.Expand(m.made, spelling.Bytes(with), spelling.Bytes(from), at), at[1]
		}
		if m.join(from[done:]).Failed() {
			return noResult
		}
		return m.since(start)
	})(c, args)
}
