package json

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/source/document"
)

// scanner checks JSON's grammar, but not its encoding. Each method takes the index at which something starts, and
// returns the index after it, or the complement of the index at which it went wrong.
type scanner struct {
	// data[:end] is the text. A control character follows it, and then document.Padding-1 bytes of anything.
	data []byte
	end  int
	// lines says that a line end is no space, as each line is a record.
	lines bool
	// escapes is set by a string that has any.
	escapes bool
	// tooDeep is set by a value that passes document.MaxDepth.
	tooDeep bool
}

func (s *scanner) reset(data []byte) { s.data, s.end = data[:len(data)+document.Padding], len(data) }

func (s *scanner) space(i int) int {
	for s.data[i] <= ' ' && i < s.end && (s.data[i] == ' ' || s.data[i] == '\n' && !s.lines || s.data[i] == '\r' || s.data[i] == '\t') {
		i++
	}
	return i
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

func load(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8]) }

// plain returns the index of the next quote, backslash or control character.
func plain(data []byte, i int) int {
	for ; ; i += 8 {
		w := load(data, i)
		// Flipping bit 1 makes the quote the character after the last control.
		if found := (w ^ 2*ones - 0x21*ones | (w ^ '\\'*ones - ones)) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

// digits returns the index of the next byte that is no digit.
func digits(data []byte, i int) int {
	for ; ; i += 8 {
		w := load(data, i) ^ '0'*ones
		if found := (w + 0x76*ones | w) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

// stringRest scans a string from any point after its opening quote.
func (s *scanner) stringRest(i int) int {
	for {
		switch i = plain(s.data, i); s.data[i] {
		case '"':
			return i + 1
		case '\\':
			s.escapes = true
			if i++; s.data[i] == 'u' {
				for range 4 {
					if i++; hexDigit(s.data[i]) < 0 {
						return ^i
					}
				}
			} else if escaped[s.data[i]] == 0 {
				return ^i
			}
			i++
		default:
			return ^i
		}
	}
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func hexDigit(c byte) rune {
	switch {
	case c-'0' < 10:
		return rune(c - '0')
	case c|0x20-'a' < 6:
		return rune(c|0x20-'a') + 10
	}
	return -1
}

func hexUnit(b []byte) rune {
	return hexDigit(b[0])<<12 | hexDigit(b[1])<<8 | hexDigit(b[2])<<4 | hexDigit(b[3])
}

// unescape appends what the inside of a scanned string stands for. dst may be inside[:0]. Half a surrogate pair
// becomes three bytes that no UTF-8 holds, so that it equals only itself.
func unescape(dst, inside []byte) []byte {
	for i := 0; i < len(inside); i++ {
		switch {
		case inside[i] != '\\':
			dst = append(dst, inside[i])
		case inside[i+1] != 'u':
			dst, i = append(dst, escaped[inside[i+1]]), i+1
		default:
			r := hexUnit(inside[i+2:])
			if i += 5; utf16.IsSurrogate(r) && i+6 < len(inside) && inside[i+1] == '\\' && inside[i+2] == 'u' {
				if pair := utf16.DecodeRune(r, hexUnit(inside[i+3:])); pair != utf8.RuneError {
					r, i = pair, i+6
				}
			}
			if utf16.IsSurrogate(r) {
				dst = append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
			} else {
				dst = utf8.AppendRune(dst, r)
			}
		}
	}
	return dst
}

// number also takes NaN, Infinity and -Infinity, which Python and DuckDB write.
func (s *scanner) number(i int) int {
	data := s.data
	if data[i] == '-' {
		i++
	}
	switch end := digits(data, i); {
	case end == i && data[i] == 'N':
		return s.word(i, "NaN")
	case end == i:
		return s.word(i, "Infinity")
	case data[i] == '0':
		i++
	default:
		i = end
	}
	if data[i] == '.' {
		from := i + 1
		if i = digits(data, from); i == from {
			return ^i
		}
	}
	if data[i]|0x20 == 'e' {
		if i++; data[i] == '+' || data[i] == '-' {
			i++
		}
		from := i
		if i = digits(data, from); i == from {
			return ^i
		}
	}
	return i
}

func (s *scanner) word(i int, word string) int {
	for n := range len(word) {
		if s.data[i+n] != word[n] {
			return ^(i + n)
		}
	}
	return i + len(word)
}

// name scans a member's name, its colon, and the space after that. The name is data[i+1:end-1].
func (s *scanner) name(i int) (next, end int) {
	if s.data[i] != '"' {
		return ^i, 0
	} else if end = s.stringRest(i + 1); end < 0 {
		return end, 0
	} else if i = s.space(end); s.data[i] != ':' {
		return ^i, 0
	}
	return s.space(i + 1), end
}

func (s *scanner) value(i, depth int) int {
	switch s.data[i] {
	case '"':
		return s.stringRest(i + 1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	case '[', '{':
		return s.container(i, depth+1)
	}
	return s.number(i)
}

// closer returns the bracket that closes one.
func closer(open byte) byte { return open + 2 }

func (s *scanner) container(i, depth int) int {
	if s.tooDeep = depth > document.MaxDepth; s.tooDeep {
		return ^i
	}
	last := closer(s.data[i])
	if i = s.space(i + 1); s.data[i] == last {
		return i + 1
	}
	for {
		if last == '}' {
			if i, _ = s.name(i); i < 0 {
				return i
			}
		}
		if i = s.value(i, depth); i < 0 {
			return i
		}
		switch i = s.space(i); s.data[i] {
		case last:
			return i + 1
		case ',':
			i = s.space(i + 1)
		default:
			return ^i
		}
	}
}
