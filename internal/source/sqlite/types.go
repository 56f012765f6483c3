package sqlite

import (
	"math"
	"regexp"
	"strconv"

	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// profile is what a column is declared as, and what it was found to hold.
type profile struct {
	declared string
	classes  class
	// least and most are the extremes of the integers and 0.
	least, most int64
}

// What declared types mean. The first three are SQLite's rules of affinity, in their order.
var (
	declaresInteger = regexp.MustCompile(`(?i)int`)
	declaresText    = regexp.MustCompile(`(?i)char|clob|text`)
	declaresBlob    = regexp.MustCompile(`(?i)blob|^$|^any$`)
	declaresBool    = regexp.MustCompile(`(?i)^bool`)
	declaresTime    = regexp.MustCompile(`(?i)^(date|time)`)
	declaresJSON    = regexp.MustCompile(`(?i)^jsonb?$`)
)

// numeric reports whether the column turns any text that spells a number into one.
func (p *profile) numeric() bool {
	return declaresInteger.MatchString(p.declared) || !declaresText.MatchString(p.declared) && !declaresBlob.MatchString(p.declared)
}

// kind returns the narrowest kind that holds every value. Stored says that the column is a table's, so that its
// affinity has been applied to them.
func (p *profile) kind(stored bool) table.Kind {
	const exactInFloat = 1 << 53
	switch classes := p.classes &^ classNull; {
	case classes&^classInteger == 0 && declaresBool.MatchString(p.declared) && p.least == 0 && p.most <= 1:
		return table.Bool
	case classes == classInteger:
		return table.Int
	case classes == classBlob:
		return table.Binary
	case classes&classBlob == 0 && declaresJSON.MatchString(p.declared):
		return table.JSON
	case classes == 0:
		return table.Untyped
	case classes&(classText|classBlob) == 0 && -exactInFloat < p.least && p.most < exactInFloat:
		return table.Float64
	case classes&(classText|classBlob) == 0:
		return table.Numeric
	case classes == classText && declaresTime.MatchString(p.declared), classes != classText && stored && p.numeric():
		return table.Untyped
	}
	return table.Text
}

// survey reads every row, since any column can hold any class of value, and a column has one type for the whole run.
func (c *conn) survey(profiles []profile) (rows int64, err error) {
	// A preview's rows are enough for the first batches of a read.
	const previewRows = 10_000
	for ; rows < previewRows || !c.db.spec.Preview; rows++ {
		if more, err := c.step(); !more {
			return rows, err
		}
		for i := range profiles {
			p, value := &profiles[i], c.cell(i)
			if p.classes |= value.class; value.class == classInteger {
				n := value.integer()
				p.least, p.most = min(p.least, n), max(p.most, n)
			}
		}
	}
	return rows, nil
}

// operand says how a column can be tested. The + keeps an affinity from turning a constant into what it is not.
func (p *profile) operand(name string, kind table.Kind, stored, utf8 bool) (operand relational.Operand) {
	if kind == table.Numeric || kind == table.Text && p.classes&^classNull != classText {
		return operand
	}
	if operand.Value = "+" + quote(name); stored && p.numeric() == (kind != table.Text) {
		operand.Value = quote(name)
	}
	if utf8 {
		operand.Bytes = "cast(" + quote(name) + " as blob)"
	}
	return operand
}

// append adds a value to a vector, and reports whether it is of a class that the vector's kind holds.
func (c cell) append(v *table.Vector, kind table.Kind) bool {
	switch {
	case c.class == classNull:
		v.AppendNull()
	case c.class == classInteger && (kind == table.Int || kind == table.Bool):
		n := uint64(c.integer())
		v.AppendWord(n)
		return kind == table.Int || n <= 1
	case c.class == classText && !kind.InWord() && kind != table.Binary && kind != table.Numeric, c.class == classBlob && kind == table.Binary:
		v.AppendBytes(c.bytes())
	case c.class == classReal && kind == table.Float64:
		v.AppendWord(math.Float64bits(c.real()))
	case c.class == classInteger && kind == table.Float64:
		n := c.integer()
		v.AppendWord(math.Float64bits(float64(n)))
		return max(n, -n)>>53 == 0
	case kind.InWord(), kind == table.Binary, kind == table.Numeric && c.class&(classText|classBlob) != 0:
		return false
	default:
		start := len(v.Data)
		v.Data = c.appendText(v.Data, kind == table.Numeric)
		v.AppendWord(table.Span(start, len(v.Data)-start))
	}
	return true
}

// appendText spells a value as any source's of its class is spelt. Plain rules out an exponent.
func (c cell) appendText(dst []byte, plain bool) []byte {
	var word [1]uint64
	v, t := table.Vector{Words: word[:]}, table.Type{Kind: table.Binary}
	switch c.class {
	case classInteger:
		return strconv.AppendInt(dst, c.integer(), 10)
	case classReal:
		if f := c.real(); plain && !math.IsInf(f, 0) {
			return strconv.AppendFloat(dst, f, 'f', -1, 64)
		}
		word[0], t.Kind = math.Float64bits(c.real()), table.Float64
	case classBlob:
		v.Data = c.bytes()
		word[0] = table.Span(0, len(v.Data))
	default:
		return append(dst, c.bytes()...)
	}
	return table.AppendText(dst, t, &v, 0)
}
