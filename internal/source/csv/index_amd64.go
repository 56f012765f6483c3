package csv

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

//go:noescape
func classifyAVX2(dst []masks, text []byte, delimiter, newline byte)

// flattenBMI may write up to a block's worth of entries past the last of starts and of rows.
//
//go:noescape
func flattenBMI(starts, rows []uint32, blocks []masks) int

func classify(dst []masks, text []byte, delimiter, newline byte) {
	if hasAVX2 {
		classifyAVX2(dst, text[:len(dst)*blockSize], delimiter, newline)
	} else {
		classifyPortably(dst, text, delimiter, newline)
	}
}

func flatten(starts, rows []uint32, blocks []masks) int {
	if hasAVX2 {
		return flattenBMI(starts, rows, blocks)
	}
	return flattenPortably(starts, rows, blocks)
}
