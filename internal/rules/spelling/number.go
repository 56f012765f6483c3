// Package spelling reads numbers, times and truths as people write them.
package spelling

import (
	"cmp"
	"strings"
)

// Number is a way to write numbers.
type Number struct {
	// thousands lists the marks that count as the one between groups of digits.
	thousands []string
	decimal   string
}

// lookalikes are the marks that programs write in place of each other.
var lookalikes = [][]string{{" ", "\u00a0", "\u202f", "\u2009"}, {"'", "’"}}

// NewNumber returns the spelling with the given marks. The decimal mark is a point, unless the other one is.
func NewNumber(thousands, decimal string) *Number {
	n := &Number{decimal: cmp.Or(decimal, ".")}
	if thousands == "." {
		n.decimal = cmp.Or(decimal, ",")
	}
	if thousands != "" {
		n.thousands = []string{thousands}
	}
	for _, marks := range lookalikes {
		for _, mark := range marks {
			if mark == thousands {
				n.thousands = marks
			}
		}
	}
	return n
}

// AppendPlain appends a number in the plain spelling, and reports whether the text is one. Its sign may come before
// it, after it, or as brackets around it.
func (n *Number) AppendPlain(dst []byte, text string) ([]byte, bool) {
	text, negative := cutSign(strings.TrimSpace(text))
	if negative {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst, text, ok := n.appendWhole(dst, text)
	whole := len(dst) - start
	if zeros := whole - len(strings.TrimLeft(View(dst[start:]), "0")); zeros > 0 {
		dst = append(dst[:start], dst[start+zeros:]...)
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	var fraction string
	if rest, found := strings.CutPrefix(text, n.decimal); found {
		if fraction, text = cutDigits(rest); fraction != "" {
			dst = append(append(dst, '.'), fraction...)
		}
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		sign := len(text) - len(strings.TrimLeft(text[1:], "+-"))
		if exponent, rest := cutDigits(text[sign:]); sign <= 2 && exponent != "" && len(exponent) <= 4 {
			dst, text = append(dst, text[:len(text)-len(rest)]...), rest
		}
	}
	return dst, ok && text == "" && whole+len(fraction) > 0
}

func cutSign(text string) (_ string, negative bool) {
	switch last := len(text) - 1; {
	case last < 1:
		return text, false
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0] == '-'
	case text[0] == '(' && text[last] == ')':
		return text[1:last], true
	case text[last] == '-':
		return text[:last], true
	}
	return strings.CutPrefix(text, "−")
}

// appendWhole takes digits that are not grouped, or are grouped in threes, or in twos before the last three.
func (n *Number) appendWhole(dst []byte, text string) (_ []byte, rest string, ok bool) {
	first, text := cutDigits(text)
	dst = append(dst, first...)
	width, last := 0, 0
	for ok = true; ; {
		rest, found := text, false
		for i := 0; i < len(n.thousands) && !found; i++ {
			rest, found = strings.CutPrefix(text, n.thousands[i])
		}
		if !found {
			break
		}
		var group string
		if group, text = cutDigits(rest); last > 0 {
			width = cmp.Or(width, last)
			ok = ok && last == width
		}
		if dst, last = append(dst, group...), len(group); last != 2 && last != 3 {
			return dst, text, false
		}
	}
	return dst, text, ok && (last == 0 || last == 3 && first != "" && first[0] != '0' && len(first) <= cmp.Or(width, 3))
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	return text[:i], text[i:]
}

// Truth reads true, t, yes, y or 1 and their opposites, in any case.
func Truth(text string) (truth, ok bool) {
	text = strings.TrimSpace(text)
	for i, word := range [...]string{"true", "false", "t", "f", "1", "0", "yes", "no", "y", "n"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return i%2 == 0, true
		}
	}
	return false, false
}
