package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/table"
)

// element describes a column. A number of any size has no Parquet type, and so is text.
func element(column table.Column) format.SchemaElement {
	t := column.Type
	e := format.SchemaElement{Name: column.Name, RepetitionType: thrift.New(format.Optional), Type: thrift.New(physical(t))}
	unit := format.TimeUnit{Value: map[int]format.TimeUnitValue{3: &format.MilliSeconds{}, 6: &format.MicroSeconds{}, 9: &format.NanoSeconds{}}[t.Scale]}
	switch t.Kind {
	case table.Uint:
		e.LogicalType.Value, e.ConvertedType = &format.IntType{BitWidth: 64}, thrift.New(deprecated.Uint64)
	case table.Decimal, table.BigDecimal:
		decimal := &format.DecimalType{Scale: int32(t.Scale), Precision: 18}
		if t.Kind == table.BigDecimal {
			decimal.Precision = table.BigDigits
		}
		e.LogicalType.Value, e.ConvertedType = decimal, thrift.New(deprecated.Decimal)
		e.Scale, e.Precision = thrift.New(decimal.Scale), thrift.New(decimal.Precision)
	case table.Date:
		e.LogicalType.Value, e.ConvertedType = &format.DateType{}, thrift.New(deprecated.Date)
	case table.Timestamp:
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: t.Zoned, Unit: unit}
	case table.Clock:
		e.LogicalType.Value = &format.TimeType{Unit: unit}
	case table.UUID:
		e.LogicalType.Value, e.TypeLength = &format.UUIDType{}, thrift.New(int32(16))
	case table.JSON:
		e.LogicalType.Value, e.ConvertedType = &format.JsonType{}, thrift.New(deprecated.Json)
	case table.Untyped, table.Text, table.Char, table.Numeric:
		e.LogicalType.Value, e.ConvertedType = &format.StringType{}, thrift.New(deprecated.UTF8)
	default:
	}
	return e
}

func physical(t table.Type) format.Type {
	switch {
	case t.Kind == table.Bool:
		return format.Boolean
	case t.Kind == table.Float32:
		return format.Float
	case t.Kind == table.Float64:
		return format.Double
	case t.Kind == table.Date, t.Kind == table.Clock && t.Scale == 3:
		return format.Int32
	case t.Kind.InWord():
		return format.Int64
	case t.Kind == table.Instant:
		return format.Int96
	case t.Kind == table.UUID:
		return format.FixedLenByteArray
	}
	return format.ByteArray
}

// add appends a vector to the page.
func (e *encoder) add(t table.Type, v *table.Vector) {
	had := len(e.present)
	e.present = slices.Grow(e.present, len(v.Words))[:had+len(v.Words)]
	present := e.present[had:]
	for i := range present {
		present[i] = 1
	}
	for i, null := range table.Raw(v.Nulls) {
		present[i] = null ^ 1
	}
	values := e.values
	switch kind := physical(t); kind {
	case format.Int64, format.Double:
		at := len(values)
		values = slices.Grow(values, 8*len(v.Words))[:at+8*len(v.Words)]
		for i, w := range v.Words {
			binary.LittleEndian.PutUint64(values[at:], w)
			at += 8 * int(present[i])
		}
		values = values[:at]
	case format.ByteArray:
		for i, w := range v.Words {
			if present[i] == 1 {
				values = append(binary.LittleEndian.AppendUint32(values, uint32(w)), v.Bytes(i)...)
			}
		}
	default:
		for i := range v.Words {
			if present[i] == 1 {
				values = appendValue(values, kind, v, i)
			}
		}
	}
	e.values = values
}

func appendValue(dst []byte, kind format.Type, v *table.Vector, i int) []byte {
	switch w := v.Words[i]; kind {
	case format.Boolean:
		return append(dst, byte(w))
	case format.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(math.Float64frombits(w))))
	case format.Int32:
		if n := int64(w); n == table.Infinity || n == -table.Infinity { // as DuckDB has them
			w = uint64(n / table.Infinity * math.MaxInt32)
		}
		return binary.LittleEndian.AppendUint32(dst, uint32(w))
	default:
		return append(dst, v.Bytes(i)...)
	}
}
