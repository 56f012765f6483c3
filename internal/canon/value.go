package canon

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/table"
)

// class is the first byte of an encoding. Values of different classes are never equal, and sort in this order.
type class byte

const (
	classEnd class = iota // closes a JSON array or object
	classNull
	classMinusInfinity
	classNegative
	classZero
	classPositive
	classInfinity
	classNaN
	classTime
	classSkipped // a wall clock reading that a change of offset skips: it is no instant
	classClock
	classUUID
	classText
	classJSON
	classFalse
	classTrue
	classArray
	classObject
)

// value is one value as the pair's domain reads it. Its bytes last until the side's next read.
type value struct {
	class class
	// bytes holds a number's digits without zeros at either end, a time's fraction without zeros at its end,
	// canonical JSON, or text.
	bytes []byte
	// n is a time's seconds, or a number's exponent: the number is 0.digits × 10^n.
	n int64
}

func (x *value) append(dst []byte) []byte {
	dst = append(dst, byte(x.class))
	switch x.class {
	case classPositive, classNegative:
		start := len(dst)
		dst = append(append(binary.BigEndian.AppendUint32(dst, uint32(x.n)+1<<31), x.bytes...), 0)
		if x.class == classNegative {
			for i := start; i < len(dst); i++ {
				dst[i] = ^dst[i]
			}
		}
	case classTime, classSkipped, classClock:
		dst = append(append(binary.BigEndian.AppendUint64(dst, uint64(x.n)+1<<63), x.bytes...), 0)
	case classText:
		dst = appendEscaped(dst, x.bytes)
	case classUUID, classJSON:
		dst = append(dst, x.bytes...)
	default:
	}
	return dst
}

// appendEscaped ends text with 0 0, and writes a 0 within it as 0 1.
func appendEscaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, 0)
		if i < 0 {
			return append(append(dst, text...), 0, 0)
		}
		dst, text = append(append(dst, text[:i]...), 0, 1), text[i+1:]
	}
}

// read reads value i of a side's vector.
func (c *Column) read(x *value, side int, v *table.Vector, i int) {
	t := c.Types[side]
	own := domainOf(t.Kind) == c.domain
	switch {
	case v.Null(i):
		*x = value{class: classNull}
	case c.quoted[side]:
		c.text[side] = appendEscaped(append(c.text[side][:0], byte(classText)), v.Bytes(i))
		*x = value{class: classJSON, bytes: c.text[side]}
	case own && c.domain == asNumber:
		c.readNumber(x, side, v, i)
	case own && (c.domain == asTime || c.domain == asClock):
		c.readTime(x, side, v, i)
	case c.domain == asUUID && (own || t.Kind == table.Binary && len(v.Bytes(i)) == 16):
		*x = value{class: classUUID, bytes: v.Bytes(i)}
	default:
		text := c.spell(side, v, i)
		*x = value{class: classText, bytes: text}
		if len(text) > 0 && (!own || c.domain == asJSON) {
			c.parse(x, c.domain, side, text)
		}
		if x.class == classText && len(x.bytes) == 0 && c.emptyIsNull {
			x.class = classNull
		} else if x.class == classText && c.caseless {
			c.folded[side] = appendFolded(c.folded[side][:0], x.bytes)
			x.bytes = c.folded[side]
		}
	}
}

// spell returns a value's text. Bytes count as text as they are, since old writers do not mark text as such.
func (c *Column) spell(side int, v *table.Vector, i int) []byte {
	if !isSpelt(c.Types[side].Kind) {
		c.text[side] = table.AppendText(c.text[side][:0], c.Types[side], v, i)
		return c.text[side]
	}
	text := v.Bytes(i)
	if c.unquoted[side] {
		text = table.Unquoted(text)
	}
	if c.trimmed {
		return bytes.TrimSpace(text)
	} else if c.padded {
		return bytes.TrimRight(text, " ")
	}
	return text
}

var folder = cases.Fold()

// appendFolded appends text under Unicode's full case folding, in which ß is ss.
func appendFolded(dst, text []byte) []byte {
	for i, b := range text {
		if b >= utf8.RuneSelf {
			// Folding keeps no state, and passes bytes that are not UTF-8 through.
			dst, _, _ = transform.Append(folder, dst, text[i:])
			break
		} else if b-'A' < 26 {
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

// isSpelt reports whether a kind's bytes are its text.
func isSpelt(kind table.Kind) bool {
	switch kind {
	case table.Untyped, table.Text, table.Char, table.Binary, table.JSON, table.Numeric:
		return true
	default:
		return false
	}
}

// parse reads text in a domain. It leaves x alone where the text does not fit.
func (c *Column) parse(x *value, d domain, side int, text []byte) {
	switch d {
	case asAuto:
		if !x.parseNumber(text, plain, &c.digits[side]) {
			x.parseTime(text, c.zone, false)
		}
	case asDated:
		x.parseTime(text, c.zone, false)
	case asNumber:
		c.parseExportedNumber(x, side, text)
	case asTime:
		if !x.parseTime(text, c.zone, true) && c.named {
			x.parseClock(text)
		}
	case asClock:
		x.parseClock(text)
	case asUUID:
		x.parseUUID(text, &c.digits[side])
	case asBinary:
		x.parseBinary(text, &c.digits[side])
	case asJSON:
		c.parseJSON(x, side, text)
	case asText:
	}
}

func (c *Column) readNumber(x *value, side int, v *table.Vector, i int) {
	t := c.Types[side]
	switch t.Kind {
	case table.Float32, table.Float64:
		c.readFloat(x, side, math.Float64frombits(v.Words[i]))
	case table.Bool, table.Int, table.Decimal:
		x.setScaled(int64(v.Words[i]), t.Scale, &c.digits[side])
	default:
		text := c.spell(side, v, i)
		*x = value{class: classText, bytes: text}
		if t.Tagged {
			// JSON has no floats, so its numbers may be exports of them.
			c.parseExportedNumber(x, side, text)
		} else {
			x.parseNumber(text, exported, &c.digits[side])
		}
	}
}

// parseUUID takes the usual form, or bare digits, in either case.
func (x *value) parseUUID(text []byte, scratch *[]byte) {
	var digits [32]byte
	switch {
	case len(text) == 32:
		copy(digits[:], text)
	case len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-':
		_ = append(append(append(append(append(digits[:0], text[:8]...), text[9:13]...), text[14:18]...), text[19:23]...), text[24:]...)
	default:
		return
	}
	var err error
	if *scratch, err = hex.AppendDecode((*scratch)[:0], digits[:]); err == nil {
		*x = value{class: classUUID, bytes: *scratch}
	}
}

// parseBinary takes PostgreSQL's \x00ff, and text in which single bytes are spelt \x00. Other text is its own bytes.
func (x *value) parseBinary(text []byte, scratch *[]byte) {
	escape := []byte(`\x`)
	var err error
	if digits, ok := bytes.CutPrefix(text, escape); ok {
		if *scratch, err = hex.AppendDecode((*scratch)[:0], digits); err == nil {
			x.bytes = *scratch
			return
		}
	}
	*scratch = (*scratch)[:0]
	for {
		before, after, found := bytes.Cut(text, escape)
		*scratch = append(*scratch, before...)
		if !found {
			x.bytes = *scratch
			return
		}
		if len(after) < 2 {
			return
		}
		if *scratch, err = hex.AppendDecode(*scratch, after[:2]); err != nil {
			return
		}
		text = after[2:]
	}
}
