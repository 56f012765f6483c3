package list

import (
	"bytes"
	"io"
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// itemReader gives an item's batches in the list's types, with their origin.
type itemReader struct {
	source.Reader
	piece
	list    *list
	layout  *source.Layout
	columns []int

	batch source.Batch
	// own holds the vectors that are not the item's.
	own []table.Vector
	// rejected says that the reader may yet be asked about some row.
	rejected bool
}

func (r *itemReader) Next() (*source.Batch, error) {
	batch, err := r.Reader.Next()
	if err == io.EOF {
		return nil, err
	} else if err != nil {
		return nil, r.list.blame(r.index, err)
	}
	if r.own == nil {
		r.own = make([]table.Vector, len(r.columns))
	}
	columns, next := r.batch.Columns[:0], 0
	for i, c := range r.columns {
		own := &r.own[i]
		switch {
		case batch.Rows == 0:
			own = &table.Vector{}
		case c == len(r.item.Columns):
			own.Data, own.Words = append(own.Data[:0], r.list.names[r.index]...), table.Sized(own.Words, batch.Rows)
			for row := range own.Words {
				own.Words[row] = table.Span(0, len(own.Data))
			}
		default:
			from, to := r.item.Layout.Columns[r.item.Columns[c]].Type, r.layout.Columns[c].Type
			if from.Kind == to.Kind && from.Scale == to.Scale || to.Kind == table.Int || from.Kind == table.Untyped {
				own = &batch.Columns[next]
			} else if !to.Kind.InWord() {
				spell(own, from, to, &batch.Columns[next])
			} else if !rescale(own, from, to, &batch.Columns[next]) {
				return nil, r.list.blame(r.index, fault.Inputf("column %q holds a time too far from 1970 for the precision of the other sources; compare them apart", r.layout.Columns[c].Name))
			}
			next++
		}
		columns = append(columns, *own)
	}
	r.batch, r.rejected = *batch, r.rejected || batch.Rejected > 0
	if r.batch.Columns = columns; batch.Place != nil {
		r.batch.Place = func(row int) func() (string, error) {
			r.rejected = true
			return batch.Place(row)
		}
	}
	return &r.batch, nil
}

func (r *itemReader) Close() error { return r.list.blame(r.index, r.Reader.Close()) }

// spell makes dst the text of src, in the spelling that reads back as the same values.
func spell(dst *table.Vector, from, to table.Type, src *table.Vector) {
	dst.Words, dst.Data, dst.Nulls = table.Sized(dst.Words, len(src.Words)), dst.Data[:0], src.Nulls
	floatBits := map[table.Kind]int{table.Float32: 32, table.Float64: 64}[from.Kind]
	for i, word := range src.Words {
		start := len(dst.Data)
		switch f := math.Float64frombits(word); {
		case src.Null(i):
		case from.Kind == table.Bool:
			dst.Data = append(dst.Data, '0'+byte(word))
		case from.Kind == table.Char:
			dst.Data = append(dst.Data, bytes.TrimRight(src.Bytes(i), " ")...)
		case floatBits > 0 && to.Kind == table.Numeric && !math.IsInf(f, 0):
			dst.Data = strconv.AppendFloat(dst.Data, f, 'f', -1, floatBits)
		default:
			dst.Data = table.AppendText(dst.Data, from, src, i)
		}
		dst.Words[i] = table.Span(start, len(dst.Data)-start)
	}
}

// rescale makes dst the times of src in a finer unit, and reports whether they all fit.
func rescale(dst *table.Vector, from, to table.Type, src *table.Vector) bool {
	factor := table.Pow10[to.Scale-from.Scale]
	if from.Kind == table.Date {
		factor *= 86400
	}
	dst.Words, dst.Nulls = table.Sized(dst.Words, len(src.Words)), src.Nulls
	most := (table.Infinity - 1) / factor
	for i, word := range src.Words {
		switch n := int64(word); {
		case -most <= n && n <= most:
			word = uint64(n * factor)
		case n != table.Infinity && n != -table.Infinity:
			return false
		}
		dst.Words[i] = word
	}
	return true
}
