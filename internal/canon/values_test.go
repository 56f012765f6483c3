package canon

import (
	"encoding/binary"
	"math"
	"math/big"
	"testing"
	_ "time/tzdata"

	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// cell is one value and its type.
type cell struct {
	table.Type
	word  uint64
	bytes string
	null  bool
}

func held(kind table.Kind, s string) cell { return cell{Type: table.Type{Kind: kind}, bytes: s} }
func word(kind table.Kind, n int64, scale int) cell {
	return cell{Type: table.Type{Kind: kind, Scale: scale}, word: uint64(n)}
}
func text(s string) cell   { return held(table.Text, s) }
func doc(s string) cell    { return held(table.JSON, s) }
func num(s string) cell    { return held(table.Numeric, s) }
func integer(n int64) cell { return word(table.Int, n, 0) }
func f64(f float64) cell   { return word(table.Float64, int64(math.Float64bits(f)), 0) }
func f32(f float32) cell   { return word(table.Float32, int64(math.Float64bits(float64(f))), 0) }
func null(c cell) cell     { return cell{Type: c.Type, null: true} }

func csv(s string) cell {
	return cell{Type: table.Type{Kind: table.Untyped, EmptyIsNull: true}, bytes: s}
}

func spelt(kind table.Kind, s string) cell {
	return cell{Type: table.Type{Kind: table.Untyped, Spells: kind, EmptyIsNull: true}, bytes: s}
}

func zoned(n int64, scale int) cell {
	return cell{Type: table.Type{Kind: table.Timestamp, Scale: scale, Zoned: true}, word: uint64(n)}
}

func array(element table.Kind, s string) cell {
	return cell{Type: table.Type{Kind: table.JSON, Element: element}, bytes: s}
}

func bigDecimal(digits string, scale, size int) cell {
	n, _ := new(big.Int).SetString(digits, 10)
	n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	return cell{Type: table.Type{Kind: table.BigDecimal, Scale: scale}, bytes: string(n.FillBytes(make([]byte, size)))}
}

func int96(days int32, nanos uint64) cell {
	return held(table.Instant, string(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, nanos), uint32(days+2440588))))
}

func vector(cells ...cell) *table.Vector {
	v := &table.Vector{}
	for _, c := range cells {
		switch {
		case c.null:
			v.AppendNull()
		case c.Kind.InWord():
			v.AppendWord(c.word)
		default:
			v.AppendBytes([]byte(c.bytes))
		}
	}
	return v
}

type options struct {
	key, caseless, trim bool
	as, zone, tolerance string
}

// pair pairs a column v of two types, and a column id that is the key unless v is.
func pair(left, right table.Type, o options) (*Pairing, error) {
	job := schema.Job{Key: []string{"id"}, Timezone: o.zone, Compare: map[string]schema.Compare{"v": {As: o.as, Tolerance: schema.Tolerance(o.tolerance), IgnoreCase: o.caseless, Trim: o.trim}}}
	if o.key {
		job.Key = []string{"v"}
	}
	id := table.Column{Name: "id", Type: table.Type{Kind: table.Int}}
	return Pair([2]Side{{Columns: []table.Column{{Name: "v", Type: left}, id}}, {Columns: []table.Column{{Name: "v", Type: right}, id}}}, job)
}

func mustPair(t *testing.T, left, right table.Type, o options) *Pairing {
	t.Helper()
	p, err := pair(left, right, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const (
	uuidText  = "00112233-4455-6677-8899-aabbccddeeff"
	uuidBytes = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
)
