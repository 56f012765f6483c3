package canon

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// Rising reports whether the current batch's keys strictly increase, which proves them distinct. The order is not the
// canonical one, but one that is quick to test and that sorted data usually follows: text that starts with a digit
// goes by length first, as numbers do.
func (r *Rows) Rising() bool {
	key := r.pairing.Key
	for _, column := range key {
		if slices.Contains(r.Form(column).Nulls, true) {
			return false
		}
	}
	first := r.Form(key[0])
	inWord := r.pairing.Columns[key[0]].form.inWord
	for i := 1; i < r.batch.Rows; i++ {
		if inWord && int64(first.Words[i-1]) < int64(first.Words[i]) {
			continue
		}
		order := 0
		for _, column := range key {
			if f := &r.forms[column]; r.pairing.Columns[column].form.inWord {
				order = cmp.Compare(int64(f.Words[i-1]), int64(f.Words[i]))
			} else {
				a, b := f.Bytes(i-1), f.Bytes(i)
				if order = cmp.Compare(rank(a), rank(b)); order == 0 {
					order = bytes.Compare(a, b)
				}
			}
			if order != 0 {
				break
			}
		}
		if order >= 0 {
			return false
		}
	}
	return true
}

func rank(text []byte) uint32 {
	if len(text) == 0 || text[0]-'0' < 10 {
		return uint32(len(text))
	}
	return 1<<32 - 1
}

// AppendRank appends a row's key as bytes that sort in the order that Rising tests.
func (r *Rows) AppendRank(dst []byte, row int) []byte {
	for _, column := range r.pairing.Key {
		if f := r.Form(column); r.pairing.Columns[column].form.inWord {
			dst = binary.BigEndian.AppendUint64(dst, f.Words[row]+1<<63)
		} else {
			dst = appendEscaped(binary.BigEndian.AppendUint32(dst, rank(f.Bytes(row))), f.Bytes(row))
		}
	}
	return dst
}
