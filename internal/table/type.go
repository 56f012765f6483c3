// Package table holds typed columns of values, as sources produce them and reports consume them.
package table

// Kind says what a column's values mean and how a Vector holds them.
type Kind uint8

// These kinds are held in a word.
const (
	Bool      Kind = iota + 1 // 0 or 1
	Int                       // int64
	Uint                      // uint64
	Decimal                   // int64 × 10^-Scale
	Float32                   // the bits of the value widened to a float64
	Float64                   // the bits of the value
	Date                      // int64 days since 1970, or ±Infinity
	Timestamp                 // int64 × 10^-Scale seconds since 1970, or ±Infinity
	Clock                     // int64 × 10^-Scale seconds since midnight
)

// These kinds are held as bytes.
const (
	Untyped    Kind = iota + 32 // text from a format that has no types
	Text                        // text, and the text of any type that is not modelled
	Char                        // text that may be padded with spaces
	Binary                      // bytes
	UUID                        // 16 bytes
	JSON                        // JSON text; arrays and nested values too
	Numeric                     // plain decimal text, NaN, Infinity or -Infinity
	BigDecimal                  // a big-endian two's complement integer × 10^-Scale
	Instant                     // Parquet's INT96: 8 bytes of nanoseconds and 4 of Julian day, little-endian
)

// Infinity and its negative are the dates and timestamps after and before all others.
const Infinity = 1<<63 - 1

// BigDigits is the most digits that a BigDecimal has.
const BigDigits = 38

// InWord reports whether a value of the kind is its word, rather than the bytes that its word points to.
func (k Kind) InWord() bool { return k < Untyped }

// Type is a column's type.
type Type struct {
	Kind Kind `json:"kind"`
	// Scale is the number of decimal places of a Decimal, BigDecimal, Timestamp or Clock.
	Scale int `json:"scale,omitempty"`
	// Zoned says that a Timestamp is an instant, not a reading of a wall clock.
	Zoned bool `json:"zoned,omitempty"`
	// Element is the kind of an array's items, where JSON holds a database's array. It lets text such as {1,2} be read.
	Element Kind `json:"element,omitempty"`
	// Spells is the kind that an Untyped column is declared to hold. A value that does not fit it is text.
	Spells Kind `json:"spells,omitempty"`
	// Seems is the kind of the first cells of a sheet's Untyped column. Text that faces it is read as that kind.
	Seems Kind `json:"seems,omitempty"`
	// Tagged says that each value was written with its sort, as in JSON, and that the kind was inferred from them.
	Tagged bool `json:"tagged,omitempty"`
	// EmptyIsNull says that the source cannot tell NULL from empty text. It gives both as empty text.
	EmptyIsNull bool `json:"empty_is_null,omitempty"`
}

// Column is a named column of a source.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}
