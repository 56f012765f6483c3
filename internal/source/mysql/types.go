package mysql

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// The protocol's codes for types, and flags and character sets of columns.
const (
	typeTiny, typeShort, typeLong, typeLongLong, typeMedium, typeYear = 1, 2, 3, 8, 9, 13
	typeFloat, typeDouble, typeDecimal, typeBit                       = 4, 5, 246, 16
	typeTimestamp, typeDate, typeTime, typeDateTime                   = 7, 10, 11, 12
	typeNull, typeJSON, typeVarString, typeString                     = 6, 245, 253, 254

	flagUnsigned, flagEnum, flagSet = 1 << 5, 1 << 8, 1 << 11
	charsetBinary                   = 63
)

// model returns the type that a column's values arrive as.
func (d definition) model() table.Type {
	switch d.code {
	case typeTiny, typeShort, typeLong, typeMedium, typeYear:
		return table.Type{Kind: table.Int}
	case typeLongLong:
		if d.flags&flagUnsigned != 0 {
			return table.Type{Kind: table.Uint}
		}
		return table.Type{Kind: table.Int}
	case typeFloat:
		return table.Type{Kind: table.Float32}
	case typeDouble:
		return table.Type{Kind: table.Float64}
	case typeDecimal:
		return table.Type{Kind: table.Numeric}
	case typeDate:
		return table.Type{Kind: table.Date}
	case typeDateTime, typeTimestamp:
		return table.Type{Kind: table.Timestamp, Scale: 6, Zoned: d.code == typeTimestamp}
	case typeTime:
		return table.Type{Kind: table.Clock, Scale: 6}
	case typeJSON:
		return table.Type{Kind: table.JSON}
	}
	if d.charset == charsetBinary && d.code != typeNull {
		return table.Type{Kind: table.Binary}
	}
	return table.Type{Kind: table.Text}
}

// field says how one column is selected.
type field struct {
	Select string `json:"select"`
	// Wire is the kind that its values arrive as, which holds them as the column's own kind does.
	Wire    table.Kind `json:"wire"`
	operand relational.Operand
	// Collation and Length are those of a table's text, and Ranged says that an index and a comparison agree on its order.
	Collation string `json:"collation,omitempty"`
	Length    int    `json:"length,omitempty"`
	Ranged    bool   `json:"ranged,omitempty"`

	// odd, if set, is SQL that is true of a value that the column's kind does not hold.
	odd string
}

// plainCharset is one in which no two texts are read as the same.
var plainCharset = regexp.MustCompile(`^(utf8|latin1_|ascii_)`)

// newField models a column. What the catalog declares it as is empty for a query's.
func newField(d definition, declared, collation string) (table.Column, field) {
	name := quote(d.name)
	column := table.Column{Name: d.name, Type: d.model()}
	f := field{Select: name, Wire: column.Type.Kind, operand: relational.Operand{Value: name}, Ranged: true}
	switch kind := &column.Type.Kind; {
	case d.code == typeBit:
		// Through a temporary table, bits can arrive as digits.
		f = field{Select: name + " | 0", Wire: table.Uint}
		if *kind = table.Uint; d.length == 1 {
			*kind = table.Bool
		}
	case d.code == typeYear:
		// A constant of two digits would be taken for a year of four.
		f = field{Select: name, Wire: f.Wire}
	case d.code == typeTiny && d.length == 1 && d.flags&flagUnsigned == 0:
		*kind, f.odd, f.Ranged = table.Bool, name+" not between 0 and 1", false
	case d.code == typeTimestamp:
		f.odd = "unix_timestamp(" + name + ") = 0"
	case d.code == typeDate, d.code == typeDateTime:
		f.odd = fmt.Sprintf("(dayofmonth(%s) not between 1 and coalesce(dayofmonth(last_day(%[1]s)), 0) or month(%[1]s) = 0)", name)
	case d.code == typeTime:
		f.odd, f.Ranged = name+" not between time '00:00:00' and time '24:00:00'", false
	case declared == "uuid":
		*kind, f.Wire, f.Ranged = table.UUID, table.Binary, false
		f.Select = "unhex(replace(" + name + ", '-', ''))"
	case declared == "json" && *kind == table.Text:
		*kind = table.JSON
	case *kind == table.Text && strings.Contains(declared, "char") || *kind == table.Text && strings.Contains(declared, "text"):
		f.Collation, f.Length, f.Ranged = collation, d.length/utf8.UTFMax, plainCharset.MatchString(collation)
		if !f.Ranged {
			f.operand.Value = ""
		}
	case *kind == table.Binary:
		f.Length, f.Ranged = d.length, strings.Contains(declared, "binary")
	case *kind == table.Text:
		f.operand.Value, f.Ranged = "", false
	case *kind != table.Int && *kind != table.Uint && *kind != table.Numeric:
		f.Ranged = false
	}
	if d.flags&(flagEnum|flagSet) != 0 {
		f.operand.Value, f.Ranged = "", false
	} else if column.Type.Kind == table.Text && d.code == typeString && (declared == "" || declared == "char") {
		column.Type.Kind = table.Char
	}
	if column.Type.Kind == table.Text {
		f.operand.Bytes = "cast(convert(" + name + " using utf8mb4) as binary)"
	}
	return column, f
}

// loosen makes a column hold its odd values, by reading it as text.
func (f *field) loosen(t *table.Type) {
	text := "cast(" + f.Select + " as char)"
	if t.Zoned {
		text = "concat(" + text + ", if(" + f.odd + ", '', '+00'))"
	}
	*f, *t = field{Select: text, Wire: table.Text}, table.Type{Kind: table.Untyped, Spells: t.Kind}
}

// literal is as in relational.Index. It refuses what is too long for the column, which an index would cut short.
func (f field) literal(bound string) string {
	switch f.Wire {
	case table.Int, table.Uint, table.Numeric:
		return dialect.Number(bound)
	case table.Date, table.Timestamp:
		if at, ok := relational.ParseTime(bound); ok {
			return "timestamp '" + at.Format(time.DateTime+".000000") + "'"
		}
	case table.Binary:
		digits, marked := strings.CutPrefix(bound, `\x`)
		if octets, err := hex.DecodeString(digits); marked && err == nil && len(octets) <= f.Length {
			return "x'" + digits + "'"
		}
	case table.Text:
		if charset, _, _ := strings.Cut(f.Collation, "_"); utf8.RuneCountInString(bound) <= f.Length {
			return fmt.Sprintf("convert(_utf8mb4 x'%s' using %s) collate %s", hex.EncodeToString([]byte(bound)), charset, quote(f.Collation))
		}
	default:
	}
	return ""
}
