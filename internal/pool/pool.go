// Package pool reuses large buffers, as memory that is fresh from the system costs more to touch than to fill.
package pool

import (
	"math/bits"
	"sync"
)

// Buffers come in four sizes to each power of two.
var classes [64 * 4]sync.Pool

const smallest = 4096

func class(n int) (index, size int) {
	shift := bits.Len(uint(n-1)) - 3
	quarters := (n-1)>>shift + 1
	return shift*4 + quarters - 5, quarters << shift
}

// Get returns a buffer of n bytes, with whatever it last held.
func Get(n int) []byte {
	index, size := class(max(n, smallest))
	if b, ok := classes[index].Get().(*[]byte); ok {
		return (*b)[:n]
	}
	return make([]byte, n, size)
}

// Put takes back a buffer that nothing refers to any more.
func Put(b []byte) {
	if index, size := class(max(cap(b), smallest)); size == cap(b) {
		classes[index].Put(&b)
	}
}

// Resize returns a buffer of n bytes that starts with those of b, and takes b back if it was too small.
func Resize(b []byte, n int) []byte {
	if n <= cap(b) {
		return b[:n]
	}
	larger := Get(max(n, cap(b)+cap(b)/2))[:n]
	copy(larger, b)
	Put(b)
	return larger
}
