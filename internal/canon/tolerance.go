package canon

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/table"
)

// tolerance is the largest gap between two numbers, or in seconds between two times, that counts as equal.
type tolerance struct {
	domain domain
	gap    value
	// relative says that the gap is a percentage of the larger number's size.
	relative bool
}

func (c *Column) setTolerance(text string) error {
	t := &tolerance{domain: asNumber}
	number, relative := strings.CutSuffix(text, "%")
	if t.relative = relative; !t.gap.parseNumber([]byte(strings.TrimSpace(number)), lenient, new([]byte)) {
		if d, err := time.ParseDuration(text); err == nil {
			t.domain = asTime
			t.gap.setScaled(int64(d), 9, new([]byte))
		}
	}
	timed := c.domain == asTime || c.domain == asClock
	switch {
	case t.gap.class != classPositive && t.gap.class != classZero:
		return fault.Inputf("the tolerance %q of column %q is not a number such as 0.01, a share such as 0.1%% or a duration such as 1ms, of zero or more", text, c.Name)
	case c.Key:
		return fault.Inputf("column %q is in the key, so it cannot have a tolerance", c.Name)
	case timed && t.relative:
		return fault.Inputf("column %q holds times, so its tolerance must be a duration such as 1s, not a share", c.Name)
	case timed && t.domain != asTime && t.gap.class != classZero:
		return fault.Inputf("column %q holds times, so its tolerance needs a unit, such as %ss", c.Name, text)
	case c.domain == asNumber && t.domain != asNumber:
		return fault.Inputf("column %q holds numbers, so its tolerance cannot be the duration %s", c.Name, text)
	case !timed && c.domain != asNumber && c.domain != asAuto:
		return fault.Inputf("column %q is compared as %s, which has no tolerance; add --as %s=%s", c.Name, c.ComparedAs(), c.Name, t.domain)
	}
	c.tolerance = t
	return nil
}

// Tolerates reports whether a left and a right value lie within the column's tolerance of each other.
func (c *Column) Tolerates(left *table.Vector, i int, right *table.Vector, j int) bool {
	if c.tolerance == nil {
		return false
	}
	var x, y value
	c.read(&x, Left, left, i)
	c.read(&y, Right, right, j)
	if c.tolerance.domain == asTime && (x.class != y.class || !x.toSeconds(&c.encoded[Left]) || !y.toSeconds(&c.encoded[Right])) {
		return false
	}
	if !x.finite() || !y.finite() {
		return false
	}
	gap := c.tolerance.gap
	if c.tolerance.relative {
		gap = gap.percentOf(larger(&x, &y), &c.encoded[Left])
	}
	return !exceeds(&x, &y, &gap) && !exceeds(&y, &x, &gap)
}

// larger returns the number that is further from zero.
func larger(x, y *value) *value {
	if x.class == classZero || y.class != classZero && cmp.Or(cmp.Compare(x.n, y.n), bytes.Compare(x.bytes, y.bytes)) < 0 {
		return y
	}
	return x
}

// percentOf returns x percent of the size of y, by long multiplication.
func (x *value) percentOf(y *value, scratch *[]byte) (share value) {
	*scratch = table.Sized(*scratch, len(x.bytes)+len(y.bytes))
	digits := *scratch
	clear(digits)
	for i, a := range slices.Backward(x.bytes) {
		for j, b := range slices.Backward(y.bytes) {
			sum := digits[i+j+1] + (a-'0')*(b-'0')
			digits[i+j+1], digits[i+j] = sum%10, digits[i+j]+sum/10
		}
	}
	for i := range digits {
		digits[i] += '0'
	}
	share.setDigits(false, digits, int(x.n+y.n-2))
	return share
}

func (x *value) finite() bool { return x.class >= classNegative && x.class <= classPositive }

// toSeconds turns a finite time into a number of seconds since an origin before all times.
func (x *value) toSeconds(scratch *[]byte) bool {
	if x.class < classTime || x.class > classClock || x.n == table.Infinity || x.n == -table.Infinity {
		return false
	}
	whole := strconv.AppendInt((*scratch)[:0], x.n+1e18, 10)
	*scratch = append(whole, x.bytes...)
	x.setDigits(false, *scratch, len(whole))
	return true
}

// exceeds reports whether x − y > gap, exactly. It sums the three from their first decimal place on: the places still
// to come are worth less than 3 of the current one, so the sign is soon known.
func exceeds(x, y, gap *value) bool {
	sum := 0
	last := min(x.n-int64(len(x.bytes)), y.n-int64(len(y.bytes)), gap.n-int64(len(gap.bytes)))
	for place := max(x.n, y.n, gap.n); place > last && sum > -3 && sum < 3; place-- {
		sum = sum*10 + x.digit(place) - y.digit(place) - gap.digit(place)
	}
	return sum > 0
}

// digit returns the signed digit that is worth 10^(place-1).
func (x *value) digit(place int64) int {
	i := x.n - place
	if i < 0 || i >= int64(len(x.bytes)) {
		return 0
	}
	if x.class == classNegative {
		return -int(x.bytes[i] - '0')
	}
	return int(x.bytes[i] - '0')
}
