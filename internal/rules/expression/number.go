package expression

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/internal/table"
)

const (
	// mostDigits bounds the cost of arithmetic.
	mostDigits = 10_000
	// mostPlaces is the largest scale of a number that is not wide.
	mostPlaces = 18
	// A quotient that does not end is rounded to so many significant digits, or to so many places if that is finer.
	quotientDigits, quotientPlaces = 18, 6
)

// These functions take numbers, and give a failure without a reason where there is no result.
var noResult = Value{state: failed}

func small(n int64, scale int) Value { return Value{n: n, scale: int32(scale), state: set} }

// ParseNumber reads a number, which may have space around it, a plus sign, leading zeros or an exponent.
func ParseNumber(text []byte) Value {
	if n, places, ok := canon.ParseSmall(text); ok {
		return small(n, places)
	}
	trimmed := strings.TrimSpace(spelling.View(text))
	digits := trimmed
	for len(digits) > 1 && digits[0] == '0' && digits[1]-'0' < 10 {
		digits = digits[1:]
	}
	if n, places, ok := canon.ParseSmall(spelling.Bytes(digits)); ok {
		return small(n, places)
	}
	var d apd.Decimal
	if len(trimmed) > 2*mostDigits || !canon.Readable(spelling.Bytes(trimmed)) {
		return noResult
	}
	_, _, err := d.SetString(trimmed)
	return fromDecimal(&d, err)
}

func (v Value) decimal() *apd.Decimal {
	if v.state != wide {
		return apd.New(v.n, -v.scale)
	}
	d, _, _ := apd.NewFromString(v.text)
	return d
}

func fromDecimal(d *apd.Decimal, err error) Value {
	switch {
	case err != nil, max(d.NumDigits()+int64(max(d.Exponent, 0)), int64(-d.Exponent)) > mostDigits:
		return noResult
	case d.Form == apd.NaN:
		return Value{text: "NaN", state: wide}
	case d.IsZero():
		return small(0, int(min(max(-d.Exponent, 0), mostPlaces)))
	}
	text := d.Text('f')
	if n, places, ok := canon.ParseSmall(spelling.Bytes(text)); ok {
		return small(n, places)
	}
	return Value{text: text, state: wide}
}

func widely(op func(d, x, y *apd.Decimal) (apd.Condition, error), a, b Value) Value {
	var d apd.Decimal
	_, err := op(&d, a.decimal(), b.decimal())
	return fromDecimal(&d, err)
}

// exact has room for every result that is not refused.
var exact = apd.BaseContext.WithPrecision(4 * mostDigits)

// AppendNumber appends a number as plain decimal text.
func AppendNumber(dst []byte, v Value) []byte {
	if v.state == wide {
		return append(dst, v.text...)
	}
	return table.AppendDecimal(dst, v.n, int(v.scale))
}

// aligned returns two numbers at one scale, if both are then small.
func aligned(a, b Value) (x, y int64, scale int, ok bool) {
	if a.state == wide || b.state == wide {
		return 0, 0, 0, false
	}
	most := max(a.scale, b.scale)
	x, xFits := canon.Multiply(a.n, table.Pow10[most-a.scale])
	y, yFits := canon.Multiply(b.n, table.Pow10[most-b.scale])
	return x, y, int(most), xFits && yFits
}

// Add returns the sum of two numbers.
func Add(a, b Value) Value {
	if x, y, scale, ok := aligned(a, b); ok && ((x < 0) != (y < 0) || (x+y < 0) == (x < 0)) {
		return small(x+y, scale)
	}
	return widely(apd.BaseContext.Add, a, b)
}

func negate(a Value) Value { return multiply(a, small(-1, 0)) }

func subtract(a, b Value) Value { return Add(a, negate(b)) }

func multiply(a, b Value) Value {
	if scale := int(a.scale + b.scale); a.state != wide && b.state != wide && scale <= mostPlaces {
		if n, fits := canon.Multiply(a.n, max(b.n, -b.n)); fits && b.n != -1<<63 {
			return small(n*int64(cmp.Compare(b.n, 0)), scale)
		}
	}
	return widely(apd.BaseContext.Mul, a, b)
}

func remainder(a, b Value) Value {
	if x, y, scale, ok := aligned(a, b); ok && y != 0 {
		return small(x%y, scale)
	}
	return widely(exact.Rem, a, b)
}

func divide(a, b Value) Value {
	if q, ok := divideSmall(a, b); ok {
		return q
	}
	return widely(func(d, x, y *apd.Decimal) (apd.Condition, error) {
		// A quotient that ends has no more digits than this.
		c := apd.BaseContext.WithPrecision(uint32(x.NumDigits() + 3*y.NumDigits() + quotientDigits))
		condition, err := c.Quo(d, x, y)
		if err == nil && condition.Inexact() {
			c.Precision = uint32(max(quotientDigits, d.NumDigits()+int64(d.Exponent)+quotientPlaces))
			condition, err = c.Quo(d, x, y)
		}
		d.Reduce(d)
		return condition, err
	}, a, b)
}

// divideSmall does long division, many digits at a time.
func divideSmall(a, b Value) (Value, bool) {
	if a.state == wide || b.state == wide || b.n == 0 {
		return noResult, false
	}
	n, d, scale := uint64(max(a.n, -a.n)), uint64(max(b.n, -b.n)), int(a.scale-b.scale)
	least := max(scale, 0)
	for d%10 == 0 {
		d, scale = d/10, scale+1
	}
	q, rest := n, uint64(0)
	if d > 1 {
		q, rest = n/d, n%d
	}
	for rest != 0 && q < 1e17 {
		step := quotientDigits
		for q >= uint64(table.Pow10[quotientDigits-step]) {
			step--
		}
		high, low := bits.Mul64(rest, uint64(table.Pow10[step]))
		high, rest = bits.Div64(high, low, d)
		q, scale = q*uint64(table.Pow10[step])+high, scale+step
	}
	if rest != 0 {
		odd := d >> bits.TrailingZeros64(d)
		for odd%5 == 0 {
			odd /= 5
		}
		if ends := n%odd == 0; ends || scale < quotientPlaces || q >= 1e18 {
			return noResult, false
		} else if rest > d/2 {
			q++
		}
	}
	for scale > least && q%10 == 0 {
		q, scale = q/10, scale-1
	}
	if (a.n < 0) != (b.n < 0) {
		return small(-int64(q), scale), scale >= 0 && scale <= mostPlaces && q < 1<<63
	}
	return small(int64(q), scale), scale >= 0 && scale <= mostPlaces && q < 1<<63
}

func power(a, b Value) Value {
	times, ok := b.whole()
	if !ok {
		return noResult
	}
	result := small(1, 0)
	for n := max(times, -times); n > 0; n >>= 1 {
		if n&1 == 1 {
			result = multiply(result, a)
		}
		if n > 1 {
			a = multiply(a, a)
		}
		if result.Failed() || a.Failed() {
			return noResult
		}
	}
	if times < 0 {
		return divide(small(1, 0), result)
	}
	return result
}

// whole returns a number that is a whole one of moderate size.
func (v Value) whole() (int, bool) {
	n := v.n / table.Pow10[v.scale]
	return int(n), v.state == set && v.n%table.Pow10[v.scale] == 0 && n > -1<<31 && n < 1<<31
}

// round rounds to so many places, which may be fewer than none.
func round(a Value, places int, how apd.Rounder) Value {
	if a.state == wide || places < 0 {
		d, c := a.decimal(), *exact
		if d.Form != apd.Finite || int(-d.Exponent) <= places {
			return a
		}
		// Quantize takes a number that is far below its last place for zero, whichever way it should round.
		if d.NumDigits()+int64(d.Exponent) < int64(-places) {
			d.SetFinite(int64(d.Sign()), int32(-places-1))
		}
		c.Rounding = how
		_, err := c.Quantize(d, d, int32(-places))
		return fromDecimal(d, err)
	} else if places >= int(a.scale) {
		return a
	}
	unit := table.Pow10[int(a.scale)-places]
	n, rest := a.n/unit, a.n%unit
	switch {
	case how == apd.RoundHalfUp && 2*rest >= unit, how == apd.RoundCeiling && rest > 0:
		n++
	case how == apd.RoundHalfUp && -2*rest >= unit, how == apd.RoundFloor && rest < 0:
		n--
	}
	return small(n, places)
}

// unordered is how NaN compares with anything.
const unordered = 2

func compareNumbers(a, b Value) int {
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y)
	} else if a.text == "NaN" || b.text == "NaN" {
		return unordered
	}
	return a.decimal().Cmp(b.decimal())
}
