package canon

import (
	"math"
	"math/bits"
	"time"

	"github.com/tieout/tieout/internal/table"
)

// shape is what a pair's values are reduced to.
type shape uint8

const (
	shapeRaw     shape = iota // as the source holds them, where both sides hold them alike
	shapeText                 // their text
	shapeScaled               // an int64 of 10^-scale units
	shapeFloat                // the bits of a double
	shapeTicks                // an int64 of 10^-scale seconds
	shapeEncoded              // their canonical encoding
)

// form is the way that both sides of a pair are reduced. Values that reduce alike are equal.
type form struct {
	shape shape
	scale int
	// inWord says that a reduced value is its word.
	inWord bool
	// exact says that values that reduce differently are not equal, misfits aside.
	exact bool
}

// chooseForm picks the quickest form. A key column needs an exact one, as equal keys must hash alike.
func (c *Column) chooseForm() form {
	l, r := c.Types[Left], c.Types[Right]
	scale := max(l.Scale, r.Scale)
	// Where a domain leaves text alone or reads it the same way on both sides, equal text is equal.
	alike := l == r || isSpelt(l.Kind) && isSpelt(r.Kind) && !c.has(table.Binary) && c.element == 0 && c.quoted == [2]bool{} && c.unquoted == [2]bool{}
	switch {
	case c.domain == asText:
		return form{shape: shapeText, exact: true}
	case l == r && domainOf(l.Kind) == c.domain && Distinct(l.Kind):
		return form{shape: shapeRaw, inWord: l.Kind.InWord(), exact: true}
	case alike && !c.Key:
		return form{shape: shapeRaw, inWord: l.Kind.InWord()}
	case c.domain == asNumber && (c.has(table.Float32) || c.has(table.Float64)):
		return form{shape: shapeFloat, inWord: true, exact: true}
	case c.domain == asNumber && scale < len(table.Pow10):
		return form{shape: shapeScaled, scale: scale, inWord: true, exact: true}
	case c.domain == asTime && !c.named || c.domain == asClock:
		if c.has(table.Instant) {
			scale = max(scale, 6)
		}
		return form{shape: shapeTicks, scale: scale, inWord: true, exact: true}
	}
	return form{shape: shapeEncoded, exact: true}
}

// Distinct reports whether a kind holds each value in just one way.
func Distinct(kind table.Kind) bool {
	return kind.InWord() && kind != table.Float32 && kind != table.Float64 || kind == table.UUID || kind == table.Binary
}

// Form is one side's vector, reduced. A misfit, which is a value that has no word in a form that needs one, is marked
// as NULL and has a word that differs from NULL's and from the other side's misfits.
type Form struct {
	table.Vector
	source *table.Vector
	own    table.Vector
}

func (f *Form) misfit(i int) bool { return f.Null(i) && f.Words[i] != 0 }

// Reduce makes f the form of a side's vector, which it may share memory with.
func (c *Column) Reduce(f *Form, side int, v *table.Vector) {
	f.source, f.Vector = v, *v
	kind := c.Types[side].Kind
	switch {
	case c.form.shape == shapeRaw || c.form.shape == shapeText && isSpelt(kind) && !c.padded && !c.trimmed && !c.caseless && !c.unquoted[side]:
	case c.form.inWord:
		c.reduceToWords(f, side)
		return
	default:
		f.own.Reset()
		for i := range v.Words {
			start := len(f.own.Data)
			switch {
			case c.form.shape == shapeEncoded:
				f.own.Data = c.Append(f.own.Data, side, v, i)
			case c.caseless:
				f.own.Data = appendFolded(f.own.Data, c.spell(side, v, i))
			default:
				f.own.Data = append(f.own.Data, c.spell(side, v, i)...)
			}
			f.own.AppendWord(table.Span(start, len(f.own.Data)-start))
		}
		f.Words, f.Data = f.own.Words, f.own.Data
	}
	if !c.form.inWord && (c.emptyIsNull || c.form.shape == shapeEncoded) {
		f.Nulls = nil
	}
}

func (c *Column) reduceToWords(f *Form, side int) {
	v, t := f.source, c.Types[side]
	factor := c.factor(t)
	if factor == 1 {
		return
	}
	f.own.Words = table.Sized(f.own.Words, len(v.Words))
	f.Words = f.own.Words
	marked := false
	mark := func(i int, word uint64) {
		if !marked {
			f.own.Nulls = table.Sized(f.own.Nulls, len(v.Words))
			clear(f.own.Nulls[copy(f.own.Nulls, v.Nulls):])
			f.Nulls, marked = f.own.Nulls, true
		}
		f.Nulls[i], f.Words[i] = true, word
	}
	for i := 0; ; i++ {
		if i = c.shortcut(f, t, factor, i); i == len(v.Words) {
			return
		}
		var x value
		c.read(&x, side, v, i)
		if word, fits := c.word(&x); fits {
			f.Words[i] = word
		} else if x.class == classNull {
			mark(i, 0)
		} else {
			mark(i, uint64(1+side))
		}
	}
}

// word returns the word of a value in the pair's form. Whether it has one depends on the value alone.
func (c *Column) word(x *value) (uint64, bool) {
	switch c.form.shape {
	case shapeFloat:
		f, fits := x.float()
		return math.Float64bits(f), fits
	case shapeTicks:
		n, fits := x.ticks(c.form.scale)
		return uint64(n), fits
	default:
		n, fits := x.scaled(c.form.scale)
		return uint64(n), fits
	}
}

// factor returns what multiplies a type's words into the form's, or 0 if nothing does.
func (c *Column) factor(t table.Type) int64 {
	switch {
	case c.form.shape == shapeScaled && (t.Kind == table.Bool || t.Kind == table.Int || t.Kind == table.Decimal),
		c.form.shape == shapeTicks && (t.Kind == table.Clock || t.Kind == table.Timestamp && (t.Zoned || c.zone == time.UTC)):
		return table.Pow10[c.form.scale-t.Scale]
	case c.form.shape == shapeTicks && t.Kind == table.Date && c.zone == time.UTC:
		return day * table.Pow10[c.form.scale]
	}
	return 0
}

// Multiply returns n times a factor that is not negative, and whether that fits.
func Multiply(n, factor int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(n, -n)), uint64(factor))
	return n * factor, high == 0 && low <= math.MaxInt64
}

// shortcut reduces the commonest values from row i on, without reading them, and returns the first row that it cannot.
func (c *Column) shortcut(f *Form, t table.Type, factor int64, i int) int {
	v, words := f.source, f.Words
	switch {
	case factor != 0:
		for ; i < len(words); i++ {
			n, fits := Multiply(int64(v.Words[i]), factor)
			if !fits {
				break
			}
			words[i] = uint64(n)
		}
	case t.Kind == table.Float64 && !c.has(table.Float32):
		for ; i < len(words) && !math.IsNaN(math.Float64frombits(v.Words[i])) && v.Words[i] != 1<<63; i++ {
			words[i] = v.Words[i]
		}
	case t.Kind == table.BigDecimal && c.form.shape == shapeScaled:
		for ; i < len(words); i++ {
			small, isSmall := table.SmallBig(v.Bytes(i))
			n, fits := Multiply(small, table.Pow10[c.form.scale-t.Scale])
			if !isSmall || !fits {
				break
			}
			words[i] = uint64(n)
		}
	case isSpelt(t.Kind) && c.form.shape == shapeScaled:
		for ; i < len(words); i++ {
			small, places, isSmall := ParseSmall(v.Bytes(i))
			if !isSmall || places > c.form.scale {
				break
			}
			n, fits := Multiply(small, table.Pow10[c.form.scale-places])
			if !fits {
				break
			}
			words[i] = uint64(n)
		}
	case isSpelt(t.Kind) && c.form.shape == shapeFloat && !c.has(table.Float32):
		for ; i < len(words); i++ {
			small, places, isSmall := ParseSmall(v.Bytes(i))
			f, fits := smallFloat(small, places)
			// A typed decimal is never taken for a float's export.
			if !isSmall || !fits || t.Kind == table.Numeric && !t.Tagged && max(small, -small) >= table.Pow10[keptByFloat64] {
				break
			}
			words[i] = math.Float64bits(f)
		}
	case isSpelt(t.Kind) && c.form.shape == shapeTicks && c.domain == asTime:
		for x := (value{}); i < len(words) && x.parseTime(v.Bytes(i), c.zone, true); i++ {
			n, fits := x.ticks(c.form.scale)
			if !fits {
				break
			}
			words[i] = uint64(n)
		}
	}
	return i
}
