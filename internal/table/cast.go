//go:build !(armbe || arm64be || mips || mips64 || ppc64 || s390x)

package table

import "unsafe"

// Raw views plain values as their bytes. Parquet and the store are little-endian, as is every machine that this
// file builds on.
func Raw[T any](values []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value)))
}

// Cast views bytes as the plain values that they hold.
func Cast[T any](b []byte) []T {
	var value T
	if len(b) < int(unsafe.Sizeof(value)) {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(value)))
}

// Sized returns a slice of n values, on the memory of s if it has room. Its contents are left over, not kept.
func Sized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/8)
	}
	return s[:n]
}
