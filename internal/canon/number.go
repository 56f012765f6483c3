package canon

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/table"
)

// spelling is how freely a number may be spelt.
type spelling int

const (
	plain    spelling = iota // -?(0|[1-9][0-9]*)(\.[0-9]+)?
	exported                 // also .5, 1e-07, NaN and Infinity
	lenient                  // also 007 and +7
)

// maxExponentDigits keeps arithmetic on exponents, and a tolerance's walk over decimal places, small.
const maxExponentDigits = 6

// cutDigits splits text after its leading digits.
func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	return text[:i], text[i:]
}

func cutByte(text []byte, c byte) ([]byte, bool) {
	if len(text) > 0 && text[0] == c {
		return text[1:], true
	}
	return text, false
}

func is(text []byte, word string) bool { return bytes.EqualFold(text, []byte(word)) }

// parseNumber sets x to the number that text spells, if it spells one. The digits go to scratch.
func (x *value) parseNumber(text []byte, how spelling, scratch *[]byte) bool {
	text, negative := cutByte(text, '-')
	if !negative && how == lenient {
		text, _ = cutByte(text, '+')
	}
	whole, rest := cutDigits(text)
	rest, point := cutByte(rest, '.')
	fraction, rest := cutDigits(rest)
	switch {
	case len(whole) == 0 && !point:
		return how != plain && x.parseNamedNumber(text, negative)
	case point && len(fraction) == 0, len(whole) == 0 && how == plain, len(whole) > 1 && whole[0] == '0' && how != lenient:
		return false
	}
	exponent := 0
	if len(rest) > 0 {
		var err error
		if how == plain || rest[0]|0x20 != 'e' || len(bytes.TrimLeft(rest[1:], "+-0")) > maxExponentDigits {
			return false
		} else if exponent, err = strconv.Atoi(string(rest[1:])); err != nil {
			return false
		}
	}
	*scratch = append(append((*scratch)[:0], whole...), fraction...)
	x.setDigits(negative, *scratch, len(whole)+exponent)
	return true
}

func (x *value) parseNamedNumber(name []byte, negative bool) bool {
	infinite := is(name, "infinity") || is(name, "inf")
	switch {
	case is(name, "nan"):
		*x = value{class: classNaN}
	case infinite && negative:
		*x = value{class: classMinusInfinity}
	case infinite:
		*x = value{class: classInfinity}
	default:
		return false
	}
	return true
}

// setDigits sets x to ±0.digits × 10^exponent.
func (x *value) setDigits(negative bool, digits []byte, exponent int) {
	for len(digits) > 0 && digits[0] == '0' {
		digits, exponent = digits[1:], exponent-1
	}
	*x = value{class: classPositive, bytes: trimZeros(digits), n: int64(exponent)}
	if len(digits) == 0 {
		*x = value{class: classZero}
	} else if negative {
		x.class = classNegative
	}
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// setScaled sets x to n × 10^-scale.
func (x *value) setScaled(n int64, scale int, scratch *[]byte) {
	*scratch = strconv.AppendInt((*scratch)[:0], n, 10)
	digits, negative := cutByte(*scratch, '-')
	x.setDigits(negative, digits, len(digits)-scale)
}

// setFloat sets x to f at so many decimal places after the first digit; -1 is the fewest that round-trip.
func (x *value) setFloat(f float64, places, bits int, scratch *[]byte) {
	var buffer [32]byte
	text, _ := cutByte(strconv.AppendFloat(buffer[:0], f, 'e', places, bits), '+')
	x.parseNumber(text, exported, scratch)
}

// readFloat reads a float as its shortest round-trip decimal.
func (c *Column) readFloat(x *value, side int, f float64) {
	bits := 64
	if c.has(table.Float32) && float64(float32(f)) == f {
		bits = 32
	}
	x.setFloat(f, -1, bits, &c.digits[side])
}

func (x *value) sameNumber(y *value) bool {
	return x.class == y.class && x.n == y.n && bytes.Equal(x.bytes, y.bytes)
}

// spells reports whether x is what setFloat makes of f.
func (x *value) spells(f float64, places, bits int) bool {
	var y value
	scratch := make([]byte, 0, 32)
	y.setFloat(f, places, bits, &scratch)
	return x.sameNumber(&y)
}

// nearest returns the double nearest to a positive or negative number.
func (x *value) nearest() float64 {
	text := append(append(make([]byte, 0, 48), "0."...), x.bytes...)
	// Out of range, the result is an infinity or zero, which spells no such number.
	f, _ := strconv.ParseFloat(string(strconv.AppendInt(append(text, 'e'), x.n, 10)), 64)
	if x.class == classNegative {
		return -f
	}
	return f
}

// The most digits that any decimal keeps through a float, and the number that older databases export.
const (
	keptByFloat32, exportedOfFloat32 = 6, 9
	keptByFloat64, exportedOfFloat64 = 15, 17
)

// parseExportedNumber reads text that faces a numeric column. Text is never rounded to a float: it counts as one only
// where it is, digit for digit, a full-precision export of that float.
func (c *Column) parseExportedNumber(x *value, side int, text []byte) {
	how := exported
	if c.named {
		how = lenient
	}
	if !x.parseNumber(text, how, &c.digits[side]) {
		truth := is(text, "t") || is(text, "true")
		if (c.has(table.Bool) || c.element == table.Bool) && (truth || is(text, "f") || is(text, "false")) {
			x.setScaled(int64(bit(truth)), 0, &c.digits[side])
		}
		return
	}
	switch {
	case c.has(table.Float32) && len(x.bytes) > keptByFloat32:
		f := float64(float32(x.nearest()))
		if x.spells(f, -1, 64) || x.spells(f, exportedOfFloat32-1, 64) {
			c.readFloat(x, side, f)
		}
	case c.has(table.Float64) && len(x.bytes) > keptByFloat64:
		if f := x.nearest(); x.spells(f, exportedOfFloat64-1, 64) {
			c.readFloat(x, side, f)
		}
	}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// scaled returns a number times 10^scale, if that is an int64.
func (x *value) scaled(scale int) (int64, bool) {
	if x.class != classPositive && x.class != classNegative {
		return 0, x.class == classZero
	}
	length := int(x.n) + scale
	if length < len(x.bytes) || length > 19 {
		return 0, false
	}
	size := uint64(0)
	for _, d := range x.bytes {
		size = size*10 + uint64(d-'0')
	}
	size *= uint64(table.Pow10[length-len(x.bytes)])
	if x.class == classNegative {
		return -int64(size), size <= 1<<63
	}
	return int64(size), size <= math.MaxInt64
}

// float returns the double that counts as the number, if there is one.
func (x *value) float() (float64, bool) {
	switch x.class {
	case classZero:
		return 0, true
	case classNaN:
		return math.NaN(), true
	case classInfinity:
		return math.Inf(1), true
	case classMinusInfinity:
		return math.Inf(-1), true
	case classPositive, classNegative:
		f := x.nearest()
		return f, x.spells(f, -1, 64)
	default:
		return 0, false
	}
}
