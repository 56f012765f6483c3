package causes

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/table"
)

// row is a place in a batch of differences.
type row struct {
	*study
	d     diff.Differences
	at    int
	cells [2]value
}

// value returns a cell, which lasts until the next call for its side.
func (r *row) value(side, column int) *value {
	x := &r.cells[side]
	x.Type, x.vector, x.at = r.Pairing.Columns[column].Types[side], r.d.Value(side, column), r.at
	return x
}

// value is one cell.
type value struct {
	table.Type
	vector *table.Vector
	at     int
	spelt  []byte
}

// clone returns a copy that outlasts its batch.
func (x *value) clone() *value {
	v := &table.Vector{}
	v.Gather(x.Kind, x.vector, []int32{int32(x.at)})
	return &value{Type: x.Type, vector: v}
}

func isText(t table.Type) bool {
	return t.Kind == table.Untyped || t.Kind == table.Text || t.Kind == table.Char
}

func isNumber(t table.Type) bool {
	return t.Kind >= table.Int && t.Kind <= table.Float64 || t.Kind == table.Numeric || t.Kind == table.BigDecimal
}

func isTime(t table.Type) bool {
	return t.Kind == table.Date || t.Kind == table.Timestamp || t.Kind == table.Instant
}

// absent reports whether the value is NULL, or is what its source writes for NULL.
func (x *value) absent() bool {
	return x.vector.Null(x.at) || x.EmptyIsNull && isText(x.Type) && len(x.vector.Bytes(x.at)) == 0
}

// text lasts until the next call.
func (x *value) text() []byte {
	if isText(x.Type) || x.Kind == table.Numeric {
		return x.vector.Bytes(x.at)
	}
	x.spelt = table.AppendText(x.spelt[:0], x.Type, x.vector, x.at)
	if x.Kind == table.JSON {
		return table.Unquoted(x.spelt)
	}
	return x.spelt
}

// time returns a finite instant. A reading of a wall clock is taken to be in the zone.
func (x *value) time(zone *time.Location) (time.Time, bool) {
	var seconds, nanos int64
	ok := !x.vector.Null(x.at)
	if ok && isTime(x.Type) {
		if seconds, nanos = table.Seconds(x.Type, x.vector, x.at); !x.Zoned {
			seconds = canon.Instant(seconds, zone)
		}
	} else if ok = ok && !x.Kind.InWord(); ok {
		seconds, nanos, ok = canon.ParseTime(x.text(), zone)
	}
	return time.Unix(seconds, nanos).UTC(), ok && seconds != table.Infinity && seconds != -table.Infinity
}

// decimal is n × 10^-places.
type decimal struct {
	n      int64
	places int
	// long says that the number has more than 18 digits, of which these are the first.
	long bool
}

// number returns a finite number. Floats count as their shortest decimals, as in comparisons.
func (x *value) number() (decimal, bool) {
	switch word := x.vector.Words[x.at]; {
	case x.vector.Null(x.at):
		return decimal{}, false
	case x.Kind == table.Int || x.Kind == table.Decimal:
		return decimal{n: int64(word), places: x.Scale}, true
	case x.Kind == table.Float64 && math.Abs(math.Float64frombits(word)) < 1e9:
		// Most amounts have few places. No shorter decimal than one of 15 digits has the same double.
		f := math.Float64frombits(word)
		if n := math.RoundToEven(f * 1e6); n/1e6 == f {
			return decimal{n: int64(n), places: 6}.trimmed(), true
		}
	case x.Kind.InWord() && !isNumber(x.Type):
		return decimal{}, false
	}
	return parseDecimal(x.text())
}

// longestNumber bounds a number's text and its exponent, and so the work of adding it.
const longestNumber = 1000

func parseDecimal(text []byte) (d decimal, ok bool) {
	if d.n, d.places, ok = canon.ParseSmall(text); ok {
		return d, true
	}
	mantissa, _, _ := bytes.Cut(text, []byte("e"))
	mantissa, _, _ = bytes.Cut(mantissa, []byte("E"))
	var exact apd.Decimal
	if len(text) > longestNumber || !canon.IsPlain(mantissa) {
		return d, false
	} else if _, _, err := exact.SetString(string(text)); err != nil || max(exact.Exponent, -exact.Exponent) > longestNumber {
		return d, false
	}
	digits := exact.Coeff.String()
	kept := min(len(digits), 18)
	d.n, _ = strconv.ParseInt(digits[:kept], 10, 64)
	if d.places, d.long = -int(exact.Exponent)-(len(digits)-kept), kept < len(digits); exact.Negative {
		d.n = -d.n
	}
	return d, true
}

// trimmed drops the zeros at the end of the fraction.
func (d decimal) trimmed() decimal {
	for d.places > 0 && d.n%10 == 0 && !d.long {
		d.n, d.places = d.n/10, d.places-1
	}
	return d
}

// float is within a few units of the last place of the number.
func (d decimal) float() float64 { return float64(d.n) / math.Pow10(d.places) }

func (d decimal) String() string { return apd.New(d.n, int32(-d.places)).Text('f') }
