//go:build !amd64

package json

// mark lists no marks, so every line is parsed.
func mark([]uint32, []byte) int { return 0 }
