package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/table"
)

// node is a field of the schema.
type node struct {
	name               string
	optional, repeated bool
	list, mapping      bool
	// def and rep are the levels of a value that reaches the field, and of one that repeats it.
	def, rep uint32
	children []*node
	// first and end bound the indexes of the leaves at or below the field.
	first, end int

	physical format.Type
	width    int // of a plain value in bytes, or 0 if it has no fixed number
	logical  table.Type
	odd      oddity
	scale    int // of a decimal
}

// oddity marks the types whose bytes need work of their own.
type oddity uint8

const (
	half oddity = iota + 1
	interval
	void
	// wide is a decimal of more digits than a BigDecimal may have.
	wide
)

const maxDepth = 200

func parseSchema(elements []format.SchemaElement) (columns []*node, leaves int, err error) {
	var parse func(parent *node, depth int) *node
	parse = func(parent *node, depth int) *node {
		if len(elements) == 0 || depth > maxDepth {
			err = damage("its schema is cut short")
			return nil
		}
		e := &elements[0]
		elements = elements[1:]
		n := &node{name: e.Name, first: leaves}
		if parent != nil {
			n.optional, n.repeated = e.RepetitionType.V == format.Optional, e.RepetitionType.V == format.Repeated
			n.def, n.rep = parent.def, parent.rep
		}
		if n.optional || n.repeated {
			n.def++
		}
		if n.repeated {
			n.rep++
		}
		for i := int32(0); i < e.NumChildren.V && err == nil; i++ {
			n.children = append(n.children, parse(n, depth+1))
		}
		switch logicalType(e).(type) {
		case *format.ListType:
			n.list = true
		case *format.MapType:
			n.mapping = true
		}
		if n.children == nil && parent != nil {
			leaves++
			err = n.setType(e)
		}
		n.end = leaves
		return n
	}
	root := parse(nil, 0)
	if err != nil {
		return nil, 0, err
	}
	return root.children, leaves, nil
}

// logicalType gives the older annotations in the form of the newer.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	default:
		return nil
	}
}

func scaleOf(unit format.TimeUnit) int {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 3
	case *format.MicroSeconds:
		return 6
	}
	return 9
}

const maxScale = 1000

var (
	widths = [...]int{format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.FixedLenByteArray: 0}
	kinds  = [...]table.Kind{
		format.Boolean: table.Bool, format.Int32: table.Int, format.Int64: table.Int, format.Int96: table.Instant,
		format.Float: table.Float32, format.Double: table.Float64, format.ByteArray: table.Binary, format.FixedLenByteArray: table.Binary,
	}
)

// setType types a leaf. An annotation that does not suit the physical type is passed over.
func (n *node) setType(e *format.SchemaElement) error {
	n.physical = e.Type.V
	if !e.Type.Valid || n.physical < 0 || int(n.physical) >= len(kinds) || n.physical == format.FixedLenByteArray && e.TypeLength.V <= 0 {
		return damagef("column %q has no valid type", n.name)
	}
	n.width, n.logical = widths[n.physical], table.Type{Kind: kinds[n.physical]}
	if n.physical == format.FixedLenByteArray {
		n.width = int(e.TypeLength.V)
	}
	integer, bytes := n.logical.Kind == table.Int, n.logical.Kind == table.Binary
	use := func(suits bool, t table.Type, odd oddity) {
		if suits {
			n.logical, n.odd = t, odd
		}
	}
	switch t := logicalType(e).(type) {
	case *format.StringType, *format.EnumType:
		use(bytes, table.Type{Kind: table.Text}, 0)
	case *format.JsonType:
		use(bytes, table.Type{Kind: table.JSON}, 0)
	case *format.UUIDType:
		use(bytes && n.width == 16, table.Type{Kind: table.UUID}, 0)
	case *format.Float16Type:
		use(bytes && n.width == 2, table.Type{Kind: table.Float32}, half)
	case *format.IntType:
		use(integer && !t.IsSigned, table.Type{Kind: table.Uint}, 0)
	case *format.DateType:
		use(n.physical == format.Int32, table.Type{Kind: table.Date}, 0)
	case *format.TimeType:
		use(integer, table.Type{Kind: table.Clock, Scale: scaleOf(t.Unit)}, 0)
	case *format.TimestampType:
		use(integer, table.Type{Kind: table.Timestamp, Scale: scaleOf(t.Unit), Zoned: t.IsAdjustedToUTC}, 0)
	case *format.DecimalType:
		if t.Scale < 0 || t.Scale > maxScale || integer && t.Scale > 18 {
			return damagef("column %q has a scale of %d", n.name, t.Scale)
		}
		use(bytes, table.Type{Kind: table.BigDecimal, Scale: int(t.Scale)}, 0)
		use(bytes && (t.Precision > table.BigDigits || t.Scale > table.BigDigits), table.Type{Kind: table.Numeric}, wide)
		n.scale = int(t.Scale)
		use(integer || bytes && t.Precision <= 18 && t.Scale <= 18, table.Type{Kind: table.Decimal, Scale: int(t.Scale)}, 0)
	case *format.NullType:
		n.odd = void
	}
	use(bytes && n.width == 12 && e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval, table.Type{Kind: table.Text}, interval)
	return nil
}

func (n *node) flat() bool { return n.children == nil && !n.repeated }

// item returns the field that holds a list's items. Older writers leave out the level that wraps it.
func (n *node) item() *node {
	repeated := n.children[0]
	if len(repeated.children) != 1 || repeated.children[0].repeated || repeated.name == "array" || repeated.name == n.name+"_tuple" {
		return repeated
	}
	return repeated.children[0]
}

// wraps reports whether a group is a well-formed list or map.
func (n *node) wraps() bool {
	return (n.list || n.mapping) && len(n.children) == 1 && n.children[0].repeated
}

// columnType returns the type of a top-level field.
func (n *node) columnType() table.Type {
	if n.flat() && n.odd == void {
		return table.Type{}
	} else if n.flat() {
		return n.logical
	}
	for n.list && n.wraps() {
		n = n.item()
	}
	return table.Type{Kind: table.JSON, Element: n.logical.Kind}
}
