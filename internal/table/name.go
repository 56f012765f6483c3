package table

import "fmt"

var kindNames = map[Kind]string{
	Bool: "boolean", Int: "integer", Uint: "unsigned integer", Float32: "float32", Float64: "float64", Numeric: "number",
	Date: "date", Timestamp: "time", Instant: "time", Clock: "time of day",
	Untyped: "untyped", Text: "text", Char: "padded text", Binary: "bytes", UUID: "uuid", JSON: "json",
}

// Name is the type, for people.
func (t Type) Name() string {
	switch {
	case t.Spells != 0:
		return kindNames[t.Spells]
	case t.Kind == Decimal || t.Kind == BigDecimal:
		return fmt.Sprintf("decimal, scale %d", t.Scale)
	case t.Zoned:
		return "time with zone"
	}
	return kindNames[t.Kind]
}
