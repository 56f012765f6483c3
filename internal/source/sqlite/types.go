package sqlite

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// class is a storage class, as a bit.
type class uint8

const (
	classInteger class = 1 << sqlite3.SQLITE_INTEGER
	classReal    class = 1 << sqlite3.SQLITE_FLOAT
	classText    class = 1 << sqlite3.SQLITE_TEXT
	classBlob    class = 1 << sqlite3.SQLITE_BLOB
	classNull    class = 1 << sqlite3.SQLITE_NULL
)

// cell is a value, as the word that a vector of its class would hold.
type cell struct {
	word  uint64
	class class
}

// profile is what a column is declared as, and what it was found to hold.
type profile struct {
	declared string
	classes  class
	// least and most are the extremes of the integers and 0.
	least, most int64
}

// What declared types mean. The first four are SQLite's rules of affinity, in their order.
var (
	declaresInteger = regexp.MustCompile(`(?i)int`)
	declaresText    = regexp.MustCompile(`(?i)char|clob|text`)
	declaresBlob    = regexp.MustCompile(`(?i)blob|^$|^any$`)
	declaresReal    = regexp.MustCompile(`(?i)real|floa|doub`) //nolint:misspell // SQLite looks at four letters
	declaresBool    = regexp.MustCompile(`(?i)^bool`)
	declaresTime    = regexp.MustCompile(`(?i)^(date|time)`)
	declaresJSON    = regexp.MustCompile(`(?i)^jsonb?$`)
)

// numeric reports whether the column turns any text that spells a number into one.
func (p *profile) numeric() bool {
	return declaresInteger.MatchString(p.declared) || !declaresText.MatchString(p.declared) && !declaresBlob.MatchString(p.declared)
}

// real reports whether the column turns integers into reals.
func (p *profile) real() bool {
	return p.numeric() && !declaresInteger.MatchString(p.declared) && declaresReal.MatchString(p.declared)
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

// spells returns what an Untyped column's declared type says that its text is.
func (p *profile) spells() table.Kind {
	switch classes := p.classes &^ classNull; {
	case classes == classText && strings.EqualFold(p.declared, "time"):
		return table.Clock
	case classes == classText:
		return table.Timestamp
	case classes == 0 || declaresTime.MatchString(p.declared):
		return 0
	}
	return table.Numeric
}

// survey reads every row, since any column can hold any class of value, and a column has one type for the whole run.
func survey(from cursor, profiles []profile, most int64) (rows int64, err error) {
	var data []byte
	cells := make([]cell, len(profiles))
	for ; rows < most; rows++ {
		if more, err := from.step(); !more {
			return rows, err
		} else if data, err = from.load(cells, data[:0]); err != nil {
			return rows, err
		}
		for i, value := range cells {
			p := &profiles[i]
			if p.classes |= value.class; value.class == classInteger {
				p.least, p.most = min(p.least, int64(value.word)), max(p.most, int64(value.word))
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

// natives holds the class whose words a kind takes as they are.
var natives = map[table.Kind]class{
	table.Int: classInteger, table.Float64: classReal, table.Binary: classBlob,
	table.Text: classText, table.Untyped: classText, table.JSON: classText,
}

// convert returns the word of a value that is not native to a kind, and whether the kind holds it.
func (c cell) convert(kind table.Kind, data *[]byte) (word uint64, fits bool) {
	switch n := int64(c.word); {
	case kind == table.Bool:
		return c.word, c.class == classInteger && c.word <= 1
	case kind == table.Float64:
		return math.Float64bits(float64(n)), c.class == classInteger && max(n, -n)>>53 == 0
	case kind == table.Int, kind == table.Binary, kind == table.Numeric && c.class&(classText|classBlob) != 0:
		return 0, false
	}
	start := len(*data)
	*data = c.appendText(*data, *data, kind == table.Numeric)
	return table.Span(start, len(*data)-start), true
}

// appendText spells a value as any source's of its class is spelt. Plain rules out an exponent.
func (c cell) appendText(dst, data []byte, plain bool) []byte {
	kind := table.Text
	switch f := math.Float64frombits(c.word); {
	case c.class == classReal && plain && !math.IsInf(f, 0):
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case c.class == classReal:
		kind = table.Float64
	case c.class == classInteger:
		kind = table.Int
	case c.class == classBlob:
		kind = table.Binary
	}
	return table.AppendText(dst, table.Type{Kind: kind}, &table.Vector{Words: []uint64{c.word}, Data: data}, 0)
}
