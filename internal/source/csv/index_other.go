//go:build !amd64

package csv

func classify(dst []masks, text []byte, delimiter, newline byte) {
	classifyPortably(dst, text, delimiter, newline)
}

func flatten(starts, rows []uint32, blocks []masks) int { return flattenPortably(starts, rows, blocks) }
