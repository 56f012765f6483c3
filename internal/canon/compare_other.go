//go:build !amd64

package canon

func sameWords(a, b []uint64) int { return sameWordsPortable(a, b) }

func sameSpans(a, b []uint64, aData, bData []byte) int { return sameSpansPortable(a, b, aData, bData) }
