package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// span is a stretch of a cell's text.
type span struct {
	Text string
	// Marked says that it differs from the other side, and Sign that Text stands for what cannot be seen or was left out.
	Marked, Sign bool
}

// A cell shows up to so many bytes before, of and after what differs.
const shownAround, shownMarked = 60, 160

// spans shows a value, and marks where it differs from another, if one is given.
func spans(text *string, other *string, changed bool) []span {
	switch {
	case text == nil:
		return []span{{"NULL", changed, true}}
	case *text == "" && changed:
		return []span{{"empty", true, true}}
	}
	s, from, to := *text, 0, len(*text)
	if changed && other != nil {
		from, to = differingPart(s, *other)
	}
	subtle := changed && other != nil && norm.NFKC.String(s[from:min(to, from+shownMarked)]) != s[from:min(to, from+shownMarked)]
	var all []span
	add := func(next span) {
		if last := len(all) - 1; last >= 0 && !next.Sign && !all[last].Sign && all[last].Marked == next.Marked {
			all[last].Text += next.Text
		} else {
			all = append(all, next)
		}
	}
	gaps := [][2]int{{0, from - shownAround}, {from + shownMarked, to}, {to + shownAround, len(s)}}
	for at := 0; at < len(s); {
		marked := changed && at >= from && at < to
		r, size := utf8.DecodeRuneInString(s[at:])
		next := span{s[at : at+size], marked, true}
		for len(gaps) > 0 && gaps[0][1] <= max(at, gaps[0][0]) {
			gaps = gaps[1:]
		}
		switch {
		case len(gaps) > 0 && at >= gaps[0][0]:
			size = runeStart(s, gaps[0][1]) - at
			next.Text, gaps = fmt.Sprintf("… %s more", number(int64(utf8.RuneCountInString(s[at:at+size])))), gaps[1:]
		case r == utf8.RuneError && size == 1:
			next.Text = fmt.Sprintf(`\x%02x`, s[at])
		case r == ' ' && (at == 0 || at == len(s)-1 || s[at-1] == ' ' || s[at+1] == ' ' || marked && to-from == 1):
			next.Text = "·"
		case r == '\n' || r == '\r' || r == '\t':
			next.Text = strings.Trim(strconv.QuoteRune(r), "'")
		case !strconv.IsPrint(r), unicode.In(r, unicode.Other_Default_Ignorable_Code_Point), marked && subtle && unicode.IsMark(r):
			next.Text = fmt.Sprintf("%U", r)
		default:
			next.Sign = false
		}
		add(next)
		at += size
	}
	return all
}

// runeStart moves an offset on to the start of a character.
func runeStart(text string, at int) int {
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at++
	}
	return at
}

// differingPart returns what is left of text without the start and the end that it shares with another.
func differingPart(text, other string) (from, to int) {
	shorter, end := min(len(text), len(other)), 0
	for from < shorter && text[from] == other[from] {
		from++
	}
	for from > 0 && from < len(text) && !utf8.RuneStart(text[from]) {
		from--
	}
	for end < shorter-from && text[len(text)-1-end] == other[len(other)-1-end] {
		end++
	}
	return from, runeStart(text, len(text)-end)
}
