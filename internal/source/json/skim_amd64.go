package json

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// markAVX2 may write up to a block's worth of entries past the last.
//
//go:noescape
func markAVX2(marks []uint32, text []byte) int

// mark lists the marks of some whole blocks, and counts them. Where that is no faster than parsing, it lists none.
func mark(marks []uint32, text []byte) int {
	if !hasAVX2 {
		return 0
	}
	return markAVX2(marks, text)
}
