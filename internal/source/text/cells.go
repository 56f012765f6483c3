package text

import (
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/table"
)

// Columns returns the untyped columns that a header names, given how NULL is spelt.
func Columns(names []string, null *string) (columns []table.Column) {
	for i, name := range names {
		if strings.TrimSpace(name) == "" {
			name = "column" + strconv.Itoa(i+1)
		}
		columns = append(columns, table.Column{Name: name, Type: table.Type{Kind: table.Untyped, EmptyIsNull: null == nil}})
	}
	return columns
}

// MarkNulls makes NULL each value of a vector that is spelt as the token.
func MarkNulls(v *table.Vector, token string) {
	v.Nulls = table.Sized(v.Nulls, len(v.Words))
	for row := range v.Words {
		if v.Nulls[row] = string(v.Bytes(row)) == token; v.Nulls[row] {
			v.Words[row] &^= 0xffffffff
		}
	}
}
