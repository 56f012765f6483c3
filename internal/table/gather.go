package table

import "slices"

// Absent is the row that gathers as NULL.
const Absent = -1

// Gather appends copies of the given rows of src.
func (v *Vector) Gather(kind Kind, src *Vector, rows []int32) {
	had := len(v.Words)
	v.Words = slices.Grow(v.Words, len(rows))[:had+len(rows)]
	words, from := v.Words[had:][:len(rows)], src.Words
	size, absent := 0, false
	for i, row := range rows {
		var w uint64
		if uint(row) < uint(len(from)) {
			w = from[row]
		} else {
			absent = true
		}
		words[i] = w
		size += int(uint32(w))
	}
	if !kind.InWord() {
		v.adopt(words, src.Data, size)
	}
	if len(src.Nulls) > 0 || len(v.Nulls) > 0 || absent {
		v.Nulls = padded(v.Nulls, len(v.Words))
	}
	if len(src.Nulls) > 0 || absent {
		nulls := v.Nulls[had:][:len(rows)]
		for i, row := range rows {
			nulls[i] = row == Absent || src.Null(int(row))
		}
	}
}

// Append appends a copy of a vector that owns its memory.
func (v *Vector) Append(kind Kind, src *Vector) {
	had := len(v.Words)
	v.Words = append(v.Words, src.Words...)
	if !kind.InWord() {
		shift := Span(len(v.Data), 0)
		for i := range v.Words[had:] {
			v.Words[had+i] += shift
		}
		v.Data = append(v.Data, src.Data...)
	}
	if len(src.Nulls) > 0 {
		v.Nulls = append(padded(v.Nulls, had), src.Nulls...)
	} else if len(v.Nulls) > 0 {
		v.Nulls = padded(v.Nulls, len(v.Words))
	}
}

// adopt copies the size bytes that words point to in from, and points the words at the copies.
func (v *Vector) adopt(words []uint64, from []byte, size int) {
	const short = 32 // a fixed-size copy beats a call, and what it copies in excess is overwritten
	at := len(v.Data)
	data := slices.Grow(v.Data, size+short)[:at+size+short]
	for i, w := range words {
		start, length := int(w>>32), int(uint32(w))
		if length <= short && start+short <= len(from) {
			chunk := *(*[short]byte)(from[start:])
			*(*[short]byte)(data[at:]) = chunk
		} else {
			copy(data[at:], from[start:start+length])
		}
		words[i] = Span(at, length)
		at += length
	}
	v.Data = data[:at]
}

// Gather appends copies of the given rows of src, whose columns have the given types.
func (b *Batch) Gather(types []Type, src *Batch, rows []int32) {
	b.widen(len(types))
	for c, t := range types {
		b.Columns[c].Gather(t.Kind, &src.Columns[c], rows)
	}
	b.Rows += len(rows)
}

// Append appends a copy of a batch that owns its memory.
func (b *Batch) Append(types []Type, src *Batch) {
	b.widen(len(types))
	for c, t := range types {
		b.Columns[c].Append(t.Kind, &src.Columns[c])
	}
	b.Rows += src.Rows
}

func (b *Batch) widen(columns int) {
	if b.Columns == nil {
		b.Columns = make([]Vector, columns)
	}
}

// Reset empties a batch that owns its memory, and keeps the memory.
func (b *Batch) Reset() {
	b.Rows = 0
	for c := range b.Columns {
		b.Columns[c].Reset()
	}
}

// Size is the number of bytes that the batch's values take.
func (b *Batch) Size() int {
	size := 0
	for c := range b.Columns {
		v := &b.Columns[c]
		size += 8*len(v.Words) + len(v.Nulls) + len(v.Data)
	}
	return size
}

// Indexes returns 0, 1, … n-1, on the memory of s.
func Indexes(s []int32, n int) []int32 {
	s = Sized(s, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// Partitioned returns the indexes of parts in the order of their values, on the memory of order, and where the indexes
// of each value end.
func Partitioned(order []int32, parts []uint16, count int) (_ []int32, ends []int) {
	order, ends = Sized(order, len(parts)), make([]int, count)
	for _, part := range parts {
		ends[part]++
	}
	at := 0
	for part, n := range ends {
		ends[part], at = at, at+n
	}
	for i, part := range parts {
		order[ends[part]] = int32(i)
		ends[part]++
	}
	return order, ends
}
