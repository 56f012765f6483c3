package report

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const (
	bold   = "\x1b[1m"
	faint  = "\x1b[2m"
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
	reset  = "\x1b[0m"
)

// screen is what text can be shown on.
type screen struct {
	terminal, colour bool
	width            int
}

func screenOf(w io.Writer) screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return screen{width: 120}
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil || columns < 20 {
		columns = 80
	}
	return screen{terminal: true, colour: os.Getenv("NO_COLOR") == "", width: columns}
}

func (s screen) paint(style, text string) string {
	if !s.colour || style == "" || text == "" {
		return text
	}
	return style + text + reset
}

// OneLine makes text that may come from a user's data safe to print on one line.
func OneLine(text string) string {
	var line strings.Builder
	for i, part := range strings.Split(strings.TrimSpace(text), "\n") {
		if i > 0 {
			line.WriteByte(' ')
			part = strings.TrimSpace(part)
		}
		for _, r := range part {
			if quoted := strconv.QuoteRune(r); strconv.IsPrint(r) {
				line.WriteRune(r)
			} else {
				line.WriteString(quoted[1 : len(quoted)-1])
			}
		}
	}
	return line.String()
}

// value shows a cell, in quotes if it could be misread without them.
func value(text *string) string {
	switch {
	case text == nil:
		return "NULL"
	case *text == "", *text == "NULL", *text != strings.TrimSpace(*text), strings.Contains(*text, "  "),
		(*text)[0] == '"', !utf8.ValidString(*text), strings.ContainsFunc(*text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(*text)
	}
	return *text
}

func columnName(name string) string { return cut(value(&name), 32) }

func names(columns []string) string {
	var shown []string
	for _, name := range columns[:min(len(columns), shownColumns)] {
		shown = append(shown, columnName(name))
	}
	if len(shown) < len(columns) {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// contrast shows two values, each in room columns, so that their first difference can be seen.
func contrast(left, right *string, room int) (string, string) {
	l, r := value(left), value(right)
	if left != nil && right != nil {
		if norm.NFKC.String(*left) == norm.NFKC.String(*right) { // such as é in one code point and in two
			l, r = strconv.QuoteToASCII(*left), strconv.QuoteToASCII(*right)
		} else if l != *left || r != *right {
			l, r = strconv.Quote(*left), strconv.Quote(*right)
		}
	}
	if max(widthOf(l), widthOf(r)) <= room {
		return l, r
	}
	a, b, same := []rune(l), []rune(r), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if from := same - room/4; from > 1 {
		l, r = "…"+string(a[from:]), "…"+string(b[from:])
	}
	return cut(l, room), cut(r, room)
}

func runeWidth(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func widthOf(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func widest[T any](items []T, text func(T) string) (columns int) {
	for _, item := range items {
		columns = max(columns, widthOf(text(item)))
	}
	return columns
}

func pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-widthOf(text)))
}

func cut(text string, columns int) string {
	if widthOf(text) <= columns {
		return text
	}
	for i, r := range text {
		if columns -= runeWidth(r); columns < 1 {
			return text[:i] + "…"
		}
	}
	return text
}

func number(n int64) string { return grouped(strconv.FormatInt(n, 10)) }

// Count returns a number of things, as in "1 row" and "1,024 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percent never rounds some to none, or nearly all to all.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(whole)
	if share < 0.01 {
		return "under 0.01%"
	}
	if part < whole {
		share = min(share, 99.99)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.2f", share), ".00") + "%"
}

func duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.2fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
