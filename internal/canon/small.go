package canon

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tieout/tieout/internal/table"
)

// leadingDigits reads up to eight digits from the start of text, all at once. It may look past the end of text, within
// its capacity.
func leadingDigits(text []byte) (n uint64, count int) {
	const ones = 0x0101010101010101
	var word uint64
	if cap(text) >= 8 {
		word = binary.LittleEndian.Uint64(text[:8])
	} else {
		var padded [8]byte
		copy(padded[:], text)
		word = binary.LittleEndian.Uint64(padded[:])
	}
	word ^= '0' * ones
	count = min(bits.TrailingZeros64((word|(word&(0x7f*ones)+0x76*ones))&(0x80*ones))/8, len(text))
	word = word << (32 - 4*uint(count)) << (32 - 4*uint(count))
	word = word * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	word = word * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return word * (1 + 10000<<32) >> 32, count
}

// ParseSmall reads a plain number as n × 10^-places, if n has at most 18 digits and so has places.
func ParseSmall(text []byte) (n int64, places int, ok bool) {
	const most = 18
	text, negative := cutByte(text, '-')
	size, whole := leadingDigits(text)
	at := whole
	for point := -1; at < len(text); {
		if text[at] == '.' && point < 0 {
			point, at = at, at+1
		}
		more, count := leadingDigits(text[at:])
		if count == 0 || size >= uint64(table.Pow10[most-count]) {
			return 0, 0, false
		}
		size, at = size*uint64(table.Pow10[count])+more, at+count
		if point >= 0 {
			places += count
		}
	}
	if whole == 0 || whole > 1 && text[0] == '0' || places > most {
		return 0, 0, false
	} else if negative {
		return -int64(size), places, true
	}
	return int64(size), places, true
}

// smallFloat returns the double that n × 10^-places counts as when it is text that faces one. Where it cannot tell
// quickly, or there is none, it reports false.
func smallFloat(n int64, places int) (float64, bool) {
	size, scale := max(n, -n), table.Pow10[places]
	f := float64(size) / float64(scale)
	if size < table.Pow10[keptByFloat64] {
		// Both operands are exact, so the quotient is the nearest double, and a decimal this short is its shortest.
		return math.Copysign(f, float64(n)), true
	}
	// The double is mantissa / 2^shift. Times scale × 2^shift, doubles are scale apart, decimals of as many digits are
	// 2^shift apart, and miss, the decimal less the double, is small enough to survive the wrapping of its terms.
	const mantissaBits, bias = 52, 1075
	word := math.Float64bits(f)
	mantissa, shift := int64(word&(1<<mantissaBits-1)|1<<mantissaBits), bias-int(word>>mantissaBits)
	if size >= table.Pow10[exportedOfFloat64] || shift < 1 || shift > 58 || places > 17 {
		return 0, false
	}
	miss := size<<shift - mantissa*scale
	for ; 2*miss > scale; miss -= scale {
		mantissa++
	}
	for ; 2*miss < -scale; miss += scale {
		mantissa--
	}
	// The double must be the nearest to the decimal, and the decimal the nearest to the double. With 17 digits that
	// makes it the double's export. With 16 it is the shortest, unless a neighbour of 15 digits rounds to the double too.
	below := miss - size%10<<shift
	ok := 2*max(miss, -miss) < min(scale, 1<<shift) && mantissa > 1<<mantissaBits && mantissa < 2<<mantissaBits &&
		(size >= table.Pow10[exportedOfFloat64-1] || 2*below < -scale && 2*(below+10<<shift) > scale)
	return math.Copysign(math.Float64frombits(word&^(1<<mantissaBits-1)|uint64(mantissa-1<<mantissaBits)), float64(n)), ok
}
