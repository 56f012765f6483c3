package canon

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// sameWordsAVX2 counts equal leading words, eight at a time, and so may count up to seven too few.
//
//go:noescape
func sameWordsAVX2(a, b []uint64) int

// sameSpansAVX2 counts equal leading spans. It reads 32 bytes at a time, and so stops early at a span that ends
// within 32 bytes of its data's end.
//
//go:noescape
func sameSpansAVX2(a, b []uint64, aData, bData []byte) int

func sameWords(a, b []uint64) int {
	n := 0
	if hasAVX2 && len(a) >= 8 {
		n = sameWordsAVX2(a, b)
	}
	return n + sameWordsPortable(a[n:], b[n:])
}

func sameSpans(a, b []uint64, aData, bData []byte) int {
	if !hasAVX2 {
		return sameSpansPortable(a, b, aData, bData)
	}
	b = b[:len(a)]
	for n := 0; ; n++ {
		n += sameSpansAVX2(a[n:], b[n:], aData[:cap(aData)], bData[:cap(bData)])
		if n == len(a) || sameSpansPortable(a[n:n+1], b[n:], aData, bData) == 0 {
			return n
		}
	}
}
