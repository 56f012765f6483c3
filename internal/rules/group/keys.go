package group

import (
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// keys says which group each row is in.
type keys struct {
	columns []table.Column
	// pairing is set where a value can be held in more than one way, so that the values are not the key themselves.
	pairing *canon.Pairing
	nulls   bool
}

func newKeys(columns []table.Column, timezone string) (k *keys, err error) {
	k = &keys{columns: columns}
	if !slices.ContainsFunc(columns, func(c table.Column) bool {
		return c.Type.Spells != 0 || !canon.Distinct(c.Type.Kind) && c.Type.Kind != table.Untyped && c.Type.Kind != table.Text
	}) {
		return k, nil
	}
	job := schema.Job{Timezone: timezone}
	for _, c := range columns {
		job.Key = append(job.Key, c.Name)
	}
	k.pairing, err = canon.Pair([2]canon.Side{{Columns: columns}, {Columns: columns}}, job)
	return k, err
}

// appendValues appends a row's values. Each is 0 for NULL, or else its length plus 1 as a uvarint, and its bytes.
func (k *keys) appendValues(dst []byte, b *table.Batch, row int) []byte {
	for c := range k.columns {
		switch v, t := &b.Columns[c], &k.columns[c].Type; {
		case v.Null(row) && t.EmptyIsNull && (t.Kind == table.Untyped || t.Kind == table.Text):
			dst = append(dst, 1)
		case v.Null(row):
			dst, k.nulls = append(dst, 0), true
		case t.Kind.InWord():
			dst = binary.LittleEndian.AppendUint64(append(dst, 9), v.Words[row])
		default:
			value := v.Bytes(row)
			dst = append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
		}
	}
	return dst
}

// cutValue adds the first of some values to a vector, and returns the rest.
func cutValue(values []byte, kind table.Kind, v *table.Vector) []byte {
	size, n := binary.Uvarint(values)
	switch {
	case size == 0:
		v.AppendNull()
		return values[n:]
	case kind.InWord():
		v.AppendWord(binary.LittleEndian.Uint64(values[n:]))
	default:
		v.AppendBytes(values[n : n+int(size)-1])
	}
	return values[n+int(size)-1:]
}
