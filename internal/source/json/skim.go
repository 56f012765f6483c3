package json

import (
	"bytes"

	"github.com/tieout/tieout/internal/table"
)

// blockSize is how many bytes are marked at a time.
const blockSize = 64

// sortOf gives a value's sort by its first byte.
var sortOf = func() (of [256]sorts) {
	for sort, firsts := range map[sorts]string{nulls: "n", booleans: "tf", numbers: "-0123456789NI", texts: `"`, nested: "[{"} {
		for _, c := range []byte(firsts) {
			of[c] = sort
		}
	}
	return of
}()

// skimmer passes over lines that can hold nothing new, several times faster than they can be parsed. It looks only at
// marks: line ends, and colons that follow a quote or a space, as that of every name does. If each colon of a line
// ends a known lead, and a known sort of value follows, then the line has no other field. It may yet be malformed,
// which its reader will find.
type skimmer struct {
	// marks holds the indexes of those not yet passed, in the window that starts at base.
	marks, memory []uint32
	base          int64
	marked        bool
}

// skim consumes the lines that start before an offset and hold nothing new, and counts them.
func (k *skimmer) skim(w *walker, to int64) (rows int64) {
	window := w.window
	if !k.marked || k.base != window.Offset(0) {
		const most = 1 << 20
		text := window.Data[:min(len(window.Data), most)/blockSize*blockSize]
		k.memory = table.Sized(k.memory, len(text)+blockSize)
		k.marks, k.base, k.marked = k.memory[:mark(k.memory, text)], window.Offset(0), true
	}
	for len(k.marks) > 0 && int(k.marks[0]) < window.At {
		k.marks = k.marks[1:]
	}
	data, marks, l, limit := window.Data[:cap(window.Data)], k.marks, &w.first, to-k.base
	for m, mark := range marks {
		at := int(mark)
		if data[at] == '\n' {
			if l == &w.first || data[at-1] != '}' && (data[at-1] != '\r' || data[at-2] != '}') {
				break
			}
			if rows, window.At, k.marks, l = rows+1, at+1, marks[m+1:], &w.first; int64(at+1) >= limit {
				break
			}
			continue
		}
		i, n := at-l.colon, len(l.text)
		if n == 0 || i < window.At || l == &w.first && i != window.At || !l.starts(data, i) ||
			n > 16 && !bytes.HasPrefix(window.Data[i:], l.text) || l.field.sorts&sortOf[data[i+n]] == 0 {
			break
		}
		l = &l.field.after
	}
	return rows
}
