package causes

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/schema"
)

// onTexts makes a test of a side's text and the other's.
func onTexts(side int, test func(own, other []byte) bool) func(*pair) bool {
	return func(p *pair) bool {
		own, other := p.sides[side], p.sides[1-side]
		return !own.vector.Null(own.at) && !other.vector.Null(other.at) && test(own.text(), other.text())
	}
}

// alike makes a test of two different texts that a function makes the same.
func alike(normal func([]byte) []byte) func(*pair) bool {
	return onTexts(canon.Left, func(a, b []byte) bool { return !bytes.Equal(a, b) && bytes.Equal(normal(a), normal(b)) })
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

func sameButCase(a, b []byte) bool {
	return bytes.EqualFold(a, b) || (!isASCII(a) || !isASCII(b)) && bytes.Equal(cases.Fold().Bytes(a), cases.Fold().Bytes(b))
}

func squeezed(text []byte) []byte { return bytes.Join(bytes.Fields(text), []byte(" ")) }

// unpadded drops the zeros before a number's first digit.
func unpadded(text []byte) []byte {
	for len(text) > 1 && text[0] == '0' && text[1]-'0' < 10 {
		text = text[1:]
	}
	return text
}

func guessText(p *pair, offer func(guess)) {
	left, right := p.sides[canon.Left], p.sides[canon.Right]
	if bytes.Equal(left.text(), right.text()) {
		return
	}
	var asText remedy
	if as := p.Pairing.Columns[p.column].ComparedAs(); as == "json" || as == "binary" {
		asText = p.compare("as", "text")
	}
	trim, ignoreCase := append(p.compare("trim", "true"), asText...), append(p.compare("ignore_case", "true"), asText...)
	offer(guess{kind: "case", text: "the values differ only in letter case", remedy: ignoreCase, holds: onTexts(canon.Left, sameButCase)})
	offer(guess{kind: "spaces", text: "the values differ only in spaces at their ends", remedy: trim, holds: alike(bytes.TrimSpace)})
	const squeeze = `regexReplace(trim(%s), "[\\s\\pZ]+", " ")`
	offer(guess{kind: "spaces", text: "the values differ only in spaces or line ends", holds: alike(squeezed),
		remedy: append(p.derive(canon.Left, squeeze), p.derive(canon.Right, squeeze)...)})
	offer(guess{kind: "case", text: "the values differ only in letter case and spaces at their ends", remedy: slices.Concat(ignoreCase, trim),
		holds: onTexts(canon.Left, func(a, b []byte) bool {
			x, y := bytes.TrimSpace(a), bytes.TrimSpace(b)
			return sameButCase(x, y) && !bytes.Equal(x, y) && !sameButCase(a, b)
		})})
	offer(guess{kind: "unicode_form", text: "the same letters are in different Unicode forms (NFC and NFD)", holds: alike(norm.NFC.Bytes)})
	offer(guess{kind: "unicode_form", text: "the same letters are in different Unicode forms, such as full-width ones (NFKC)", holds: alike(norm.NFKC.Bytes)})
	_, leftIsNumber := left.number()
	_, rightIsNumber := right.number()
	for side, own := range p.sides {
		the := "the " + schema.Sides[side]
		offer(guess{kind: "leading_zeros", text: the + " has lost leading zeros", remedy: p.compare("as", "number"),
			holds: onTexts(side, func(own, other []byte) bool {
				return len(own) < len(other) && bytes.Equal(unpadded(own), unpadded(other)) && canon.IsPlain(unpadded(own))
			})})
		guessEncoding(p, side, offer)
		lost, isPrefix := bytes.CutPrefix(p.sides[1-side].text(), own.text())
		if _, isTime := own.time(p.zone); isPrefix && len(own.text()) > 0 && (!leftIsNumber || !rightIsNumber) && !isTime {
			length := utf8.RuneCount(own.text())
			offer(guess{kind: "truncated", text: fmt.Sprintf("%s is cut off after %d characters", the, length), witness: string(lost),
				remedy: p.derive(1-side, "substring(%s, 0, %d)", length),
				holds: onTexts(side, func(own, other []byte) bool {
					return bytes.HasPrefix(other, own) && utf8.RuneCount(own) == length && len(bytes.TrimSpace(other)) > len(own)
				})})
		}
	}
}

// misreadings lists character sets that text is written in, and those that it is then often read as.
var misreadings = []struct {
	written, read string
	writer        encoding.Encoding
	reader        encoding.Encoding
}{
	{"utf-8", "windows-1252", unicode.UTF8, charmap.Windows1252},
	{"utf-8", "iso-8859-1", unicode.UTF8, charmap.ISO8859_1},
	{"utf-8", "windows-1251", unicode.UTF8, charmap.Windows1251},
	{"utf-8", "macintosh", unicode.UTF8, charmap.Macintosh},
	{"utf-8", "gbk", unicode.UTF8, simplifiedchinese.GBK},
	{"gbk", "windows-1252", simplifiedchinese.GBK, charmap.Windows1252},
	{"shift_jis", "windows-1252", japanese.ShiftJIS, charmap.Windows1252},
	{"windows-1250", "windows-1252", charmap.Windows1250, charmap.Windows1252},
	{"windows-1251", "windows-1252", charmap.Windows1251, charmap.Windows1252},
}

func guessEncoding(p *pair, side int, offer func(guess)) {
	if isASCII(p.sides[1-side].text()) {
		return
	}
	for _, m := range misreadings {
		g := guess{kind: "encoding", text: fmt.Sprintf("the %s is %s text that was read as %s", schema.Sides[side], m.written, m.read),
			holds: onTexts(side, func(own, other []byte) bool {
				written, err := m.writer.NewEncoder().Bytes(other)
				read, _ := m.reader.NewDecoder().Bytes(written)
				return err == nil && bytes.Equal(read, own)
			})}
		if p.side(side).Encoding != "" { // Else the harm was done before the text was saved.
			g.remedy = sideOption(side, "encoding", m.written)
		}
		offer(g)
	}
	offer(guess{kind: "encoding", text: "the " + schema.Sides[side] + " has ? or \ufffd in place of letters that its character set lacks", holds: onTexts(side, isMaskOf)})
}

// isMaskOf reports whether text is the other, but for marks of loss where that is not ASCII.
func isMaskOf(own, other []byte) bool {
	const marks = "?\ufffd"
	skeleton := func(text []byte) []byte {
		return bytes.Map(func(r rune) rune {
			if r >= utf8.RuneSelf || r == '?' {
				return -1
			}
			return r
		}, text)
	}
	count := func(text []byte) int {
		return bytes.Count(text, []byte(marks[:1])) + bytes.Count(text, []byte(marks[1:]))
	}
	lost := utf8.RuneCount(other) - (utf8.RuneCount(own) - count(own)) - count(other)
	return count(own) > count(other) && lost > 0 && bytes.Equal(skeleton(own), skeleton(other))
}

var nullTokens = []string{"", "null", `\n`, "nil", "none", "nan", "na", "n/a", "#n/a", "(null)", "<null>"}

func guessNull(p *pair, offer func(guess)) {
	for side, own := range p.sides {
		other, the := p.sides[1-side], "the "+schema.Sides[side]
		if !other.absent() || own.absent() {
			continue
		}
		token := string(own.text())
		if !slices.Contains(nullTokens, strings.ToLower(token)) {
			offer(guess{kind: "missing", text: "the " + schema.Sides[1-side] + " has no value where " + the + " has one", witness: token,
				holds: func(p *pair) bool { return p.sides[1-side].absent() }})
			continue
		}
		g := guess{kind: "null", text: fmt.Sprintf("%s has the text %s where the other has NULL", the, token), remedy: p.derive(side, "nullif(%s, %q)", token),
			holds: func(p *pair) bool { return p.sides[1-side].absent() && string(p.sides[side].text()) == token }}
		location, _, _ := strings.Cut(p.side(side).Label(), "#")
		if token == "" {
			g.text = the + " has empty text where the other has NULL"
		} else if own.EmptyIsNull && p.side(side).Format != "xml" && !strings.EqualFold(path.Ext(location), ".xml") {
			g.remedy = sideOption(side, "null", token)
		}
		offer(g)
	}
}

// sameValue reports whether two values are the same text or number, whatever their columns.
func sameValue(a, b *value) bool {
	if a.absent() || b.absent() || bytes.Equal(a.text(), b.text()) {
		return a.absent() == b.absent()
	}
	x, ok := a.number()
	y, otherOK := b.number()
	return ok && otherOK && !x.long && x.trimmed() == y.trimmed()
}

func guessSwap(p *pair, offer func(guess)) {
	const most = 64
	tried := 0
	for c := 0; c < len(p.Pairing.Columns) && tried < most; c++ {
		if c == p.column || !p.row.d.IsChanged(p.row.at, c) {
			continue
		}
		tried++
		first, second := min(c, p.column), max(c, p.column)
		holds := func(p *pair) bool {
			defer p.row.pair(p, p.column)
			return sameValue(p.row.value(canon.Left, first), p.row.value(canon.Right, second)) &&
				sameValue(p.row.value(canon.Left, second), p.row.value(canon.Right, first))
		}
		if !holds(p) {
			continue
		}
		rename := func(from, to int) setting {
			return setting{path: []string{"right", "rename", p.sourceName(canon.Right, from)}, value: scalar(p.Name(canon.Right, to))}
		}
		// Two flags that both flip look swapped too, so the witness has both values in either order.
		values := []string{string(p.sides[canon.Left].text()), string(p.sides[canon.Right].text())}
		slices.Sort(values)
		offer(guess{kind: "swapped", text: p.Name(canon.Left, first) + " and " + p.Name(canon.Left, second) + " are swapped", other: p.Name(canon.Left, c),
			witness: fmt.Sprint(values), remedy: remedy{rename(first, second), rename(second, first)}, holds: holds})
	}
}
