package table

import "slices"

// Vector is a run of one column's values, one word each. The word of a kind that is held as bytes is a Span
// of Data, so a source can point into its read buffer and copy nothing.
type Vector struct {
	// Words holds 0 for a NULL, or any empty span.
	Words []uint64
	Data  []byte
	// Nulls is empty, where no value is NULL, or as long as Words.
	Nulls []bool
	// Numbers is empty, or marks the values of an Untyped column that a source holds as numbers, as a sheet can. They
	// are spelt plainly whatever the column's text is like. Copies of a vector lack it.
	Numbers []bool
}

// Span is the word for Data[start:start+length].
func Span(start, length int) uint64 { return uint64(start)<<32 | uint64(length) }

// Bytes returns value i of a kind that is held as bytes.
func (v *Vector) Bytes(i int) []byte {
	w := v.Words[i]
	return v.Data[w>>32 : w>>32+w&0xffffffff]
}

// Null reports whether value i is NULL.
func (v *Vector) Null(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// Reset empties a vector that owns its memory, and keeps the memory.
func (v *Vector) Reset() { v.Words, v.Data, v.Nulls = v.Words[:0], v.Data[:0], v.Nulls[:0] }

// AppendWord adds a value by its word.
func (v *Vector) AppendWord(w uint64) {
	v.Words = append(v.Words, w)
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendBytes adds a copy of b.
func (v *Vector) AppendBytes(b []byte) {
	v.AppendWord(Span(len(v.Data), len(b)))
	v.Data = append(v.Data, b...)
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.Nulls = append(padded(v.Nulls, len(v.Words)), true)
	v.Words = append(v.Words, 0)
}

// padded extends nulls with false, to n values.
func padded(nulls []bool, n int) []bool {
	had := len(nulls)
	nulls = slices.Grow(nulls, n-had)[:n]
	clear(nulls[had:])
	return nulls
}

// Batch is a run of rows, as one vector for each column.
type Batch struct {
	Rows    int
	Columns []Vector
}

// BatchRows is the most rows that a source puts in a batch of the given width, so that it fits a core's cache.
func BatchRows(columns int) int { return min(2048, max(256, 32768/max(1, columns))) }
