package table

import (
	"encoding/binary"
	"errors"
)

// AppendEncoded appends a batch that owns its memory, in the store's form. All numbers are little-endian:
//
//	rows, columns                  uint32 each
//	for each column:
//	    len(Words)                 uint64, which is rows or 0
//	    len(Nulls), len(Data)      uint32 each
//	    Words, Nulls, Data         then zeros, up to a multiple of 8 bytes
func (b *Batch) AppendEncoded(dst []byte) []byte {
	dst = appendPair(dst, b.Rows, len(b.Columns))
	for c := range b.Columns {
		v := &b.Columns[c]
		dst = appendPair(appendPair(dst, len(v.Words), 0), len(v.Nulls), len(v.Data))
		dst = append(append(append(dst, Raw(v.Words)...), Raw(v.Nulls)...), v.Data...)
		dst = append(dst, make([]byte, -(len(v.Nulls)+len(v.Data))&7)...)
	}
	return dst
}

func appendPair(dst []byte, a, b int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(a)|uint64(b)<<32)
}

var errCutShort = errors.New("a stored batch is cut short")

// Decode makes b a view of the encoded batch at the start of src, and returns the rest of src.
func (b *Batch) Decode(src []byte) ([]byte, error) {
	if len(src) < 8 {
		return nil, errCutShort
	}
	rows, columns := int(binary.LittleEndian.Uint32(src)), int(binary.LittleEndian.Uint32(src[4:]))
	if src = src[8:]; len(src) < 8*columns {
		return nil, errCutShort
	}
	b.Rows, b.Columns = rows, Sized(b.Columns, columns)
	for c := range b.Columns {
		if len(src) < 16 {
			return nil, errCutShort
		}
		words := 16 + 8*int(binary.LittleEndian.Uint32(src))
		nulls := words + int(binary.LittleEndian.Uint32(src[8:]))
		data := nulls + int(binary.LittleEndian.Uint32(src[12:]))
		end := (data + 7) &^ 7
		if len(src) < end {
			return nil, errCutShort
		}
		b.Columns[c] = Vector{Words: Cast[uint64](src[16:words]), Nulls: Cast[bool](src[words:nulls]), Data: src[nulls:data]}
		src = src[end:]
	}
	return src, nil
}
