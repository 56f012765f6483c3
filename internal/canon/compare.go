package canon

import (
	"bytes"
	"encoding/binary"

	"github.com/tieout/tieout/internal/table"
)

// Run is a stretch of left rows and the right rows that face them, one for one.
type Run struct{ Left, Right, Rows int }

// Unequal appends the left row of each facing pair of values that are not canonical twins.
func (c *Column) Unequal(rows []int32, left, right *Form, runs []Run) []int32 {
	for _, run := range runs {
		i, j, end := run.Left, run.Right, run.Left+run.Rows
		nulls := i // the null marks are known to agree before this row
		for i < end {
			if nulls <= i {
				nulls = i + sameNulls(&left.Vector, i, &right.Vector, j, end-i)
			}
			var same int
			if c.form.inWord {
				same = SameWords(left.Words[i:nulls], right.Words[j:])
			} else {
				same = sameSpans(left.Words[i:nulls], right.Words[j:], left.Data, right.Data)
			}
			if i, j = i+same, j+same; i == end {
				break
			}
			known := c.form.exact && (!c.form.inWord || !left.misfit(i) || !right.misfit(j))
			if known || !c.sameSmall(left, i, right, j) && !c.Equal(left.source, i, right.source, j) {
				rows = append(rows, int32(i))
			}
			i, j = i+1, j+1
		}
	}
	return rows
}

// sameSmall reports whether two texts are one short number but for zeros at the end, as 12.5 and 12.50 are.
func (c *Column) sameSmall(left *Form, i int, right *Form, j int) bool {
	if c.form.inWord || c.domain != asNumber && c.domain != asAuto || !isSpelt(c.Types[Left].Kind) {
		return false
	}
	a, aPlaces, aSmall := ParseSmall(left.Bytes(i))
	b, bPlaces, bSmall := ParseSmall(right.Bytes(j))
	if aPlaces > bPlaces {
		a, b, aPlaces, bPlaces = b, a, bPlaces, aPlaces
	}
	a, fits := Multiply(a, table.Pow10[bPlaces-aPlaces])
	return aSmall && bSmall && fits && a == b
}

// sameNulls counts the leading values, of n, that are NULL on both sides or on neither.
func sameNulls(left *table.Vector, i int, right *table.Vector, j, n int) int {
	if len(left.Nulls) == 0 {
		left, i, right, j = right, j, left, i
	}
	if len(left.Nulls) == 0 {
		return n
	}
	a := table.Raw(left.Nulls[i : i+n])
	if len(right.Nulls) == 0 {
		if at := bytes.IndexByte(a, 1); at >= 0 {
			return at
		}
		return n
	}
	b, at := table.Raw(right.Nulls[j:j+n]), 0
	for at+8 <= n && binary.LittleEndian.Uint64(a[at:]) == binary.LittleEndian.Uint64(b[at:]) {
		at += 8
	}
	for at < n && a[at] == b[at] {
		at++
	}
	return at
}

// SameWords counts the leading words of a that equal those of b, which is at least as long.
func SameWords(a, b []uint64) int { return sameWords(a, b[:len(a)]) }

func sameWordsPortable(a, b []uint64) int {
	for i, w := range a {
		if w != b[i] {
			return i
		}
	}
	return len(a)
}

// sameSpansPortable counts the leading spans of a that hold the same bytes as those of b.
func sameSpansPortable(a, b []uint64, aData, bData []byte) int {
	left, right := table.Vector{Words: a, Data: aData}, table.Vector{Words: b, Data: bData}
	for i := range a {
		if !bytes.Equal(left.Bytes(i), right.Bytes(i)) {
			return i
		}
	}
	return len(a)
}
