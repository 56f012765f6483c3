package table

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"time"
)

// Pow10 holds the powers of ten that fit an int64.
var Pow10 = [19]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// AppendText appends value i in its usual spelling, with nothing rounded. A NULL appends nothing.
func AppendText(dst []byte, t Type, v *Vector, i int) []byte {
	if v.Null(i) {
		return dst
	}
	w := v.Words[i]
	switch t.Kind {
	case Bool:
		return strconv.AppendBool(dst, w != 0)
	case Int:
		return strconv.AppendInt(dst, int64(w), 10)
	case Uint:
		return strconv.AppendUint(dst, w, 10)
	case Decimal:
		return AppendDecimal(dst, int64(w), t.Scale)
	case BigDecimal:
		return placePoint(appendBig(dst, v.Bytes(i)), len(dst), t.Scale)
	case Float32:
		return appendFloat(dst, math.Float64frombits(w), 32)
	case Float64:
		return appendFloat(dst, math.Float64frombits(w), 64)
	case Date, Timestamp, Instant:
		return appendTime(dst, t, v, i)
	case Clock:
		return appendClock(dst, int64(w), t.Scale)
	case Binary:
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes(i))
	case UUID:
		b := v.Bytes(i)
		for _, group := range [][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
			dst = append(hex.AppendEncode(dst, group), '-')
		}
		return hex.AppendEncode(dst, b[10:])
	default:
		return append(dst, v.Bytes(i)...)
	}
}

// AppendDecimal appends n × 10^-scale. For up to 16 digits, it does not branch on how many there are.
func AppendDecimal(dst []byte, n int64, scale int) []byte {
	const most, zeros = 16, 0x3030303030303030
	size := uint64(max(n, -n))
	if size >= 1e16 || scale >= most {
		return placePoint(strconv.AppendInt(dst, n, 10), len(dst), scale)
	}
	high, low := eightDigits(size/1e8), eightDigits(size%1e8)
	leading := bits.TrailingZeros64(high) / 8
	leading = min(leading+leading/8*(bits.TrailingZeros64(low)/8), most-1-scale)
	var digits [2 * most]byte
	binary.LittleEndian.PutUint64(digits[:], high+zeros)
	binary.LittleEndian.PutUint64(digits[8:], low+zeros)
	at := len(dst)
	dst = slices.Grow(dst, 2*most+2)[:at+2*most+2]
	dst[at] = '-'
	at += int(uint64(n) >> 63)
	*(*[most]byte)(dst[at:]) = [most]byte(digits[leading:])
	at += most - scale - leading
	dst[at] = '.'
	*(*[most]byte)(dst[at+1:]) = [most]byte(digits[most-scale:])
	return dst[:at+scale+min(scale, 1)]
}

// eightDigits returns the digits of a number below 10^8, one to a byte, with the first in the lowest.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	first := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := first | (fours-first*100)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-tens*10)<<8
}

// Julian1970 is the day of an Instant that 1970 starts with.
const Julian1970 = 2440588

// Seconds returns a Date, Timestamp, Clock or Instant as seconds and nanoseconds since its origin.
// The seconds of an infinite value are ±Infinity.
func Seconds(t Type, v *Vector, i int) (seconds, nanos int64) {
	n, scale := int64(v.Words[i]), t.Scale
	switch {
	case t.Kind == Instant:
		b := v.Bytes(i)
		seconds = (int64(int32(binary.LittleEndian.Uint32(b[8:]))) - Julian1970) * 86400
		n, scale = int64(binary.LittleEndian.Uint64(b)), 9
	case n == Infinity || n == -Infinity:
		return n, 0
	case t.Kind == Date:
		return n * 86400, 0
	}
	whole, part := n/Pow10[scale], n%Pow10[scale]
	if part < 0 {
		whole, part = whole-1, part+Pow10[scale]
	}
	return seconds + whole, part * Pow10[9-scale]
}

// SmallBig returns a big-endian two's complement integer, if it fits an int64.
func SmallBig(b []byte) (int64, bool) {
	if len(b) == 0 {
		return 0, true
	}
	if len(b) == 16 {
		n := int64(binary.BigEndian.Uint64(b[8:]))
		return n, int64(binary.BigEndian.Uint64(b)) == n>>63
	}
	n := int64(int8(b[0]))
	for _, c := range b[1:] {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(c)
	}
	return n, true
}

func appendBig(dst, b []byte) []byte {
	if n, ok := SmallBig(b); ok {
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(b)
	if b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n.Append(dst, 10)
}

// placePoint divides the integer at dst[start:] by 10^scale.
func placePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = insert(dst, start, '0')
	}
	return insert(dst, len(dst)-scale, '.')
}

func insert(b []byte, at int, c byte) []byte {
	b = append(b, 0)
	copy(b[at+1:], b[at:])
	b[at] = c
	return b
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func appendTime(dst []byte, t Type, v *Vector, i int) []byte {
	seconds, nanos := Seconds(t, v, i)
	at := time.Unix(seconds, nanos).UTC()
	switch {
	case seconds == Infinity:
		return append(dst, "infinity"...)
	case seconds == -Infinity:
		return append(dst, "-infinity"...)
	case t.Kind == Date:
		return at.AppendFormat(dst, time.DateOnly)
	case t.Zoned:
		return at.AppendFormat(dst, time.RFC3339Nano)
	}
	dst = at.AppendFormat(dst, time.RFC3339Nano)
	return dst[:len(dst)-len("Z")]
}

// appendClock does not wrap at midnight, as 24:00:00 is a time of day in SQL.
func appendClock(dst []byte, n int64, scale int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	hours, rest := n/(3600*Pow10[scale]), n%(3600*Pow10[scale])
	if hours < 10 {
		dst = append(dst, '0')
	}
	return time.Unix(0, rest*Pow10[9-scale]).UTC().AppendFormat(strconv.AppendInt(dst, hours, 10), ":04:05.999999999")
}
