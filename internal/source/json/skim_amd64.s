#include "textflag.h"

#define SPREAD(c, x, y) \
	MOVL         $c, AX; \
	VMOVD        AX, x;  \
	VPBROADCASTB x, y

// MASK joins the comparisons in Y2 and Y3.
#define MASK(to) \
	VPMOVMSKB Y2, to;  \
	VPMOVMSKB Y3, DX;  \
	SHLQ      $32, DX; \
	ORQ       DX, to

// MARK stores the index of the lowest mark in AX, whether or not there is one, and clears it.
#define MARK(offset) \
	TZCNTQ AX, DX;          \
	ADDL   R9, DX;          \
	MOVL   DX, offset(R12); \
	BLSRQ  AX, AX

// func markAVX2(marks []uint32, text []byte) int
TEXT ·markAVX2(SB), NOSPLIT, $0-56
	MOVQ marks_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	SPREAD(0x3a, X4, Y4) // a colon
	SPREAD(0x0a, X5, Y5) // a line end
	SPREAD(0x22, X6, Y6) // a quote, which is just above all space
	XORQ R8, R8          // whether the last block ended with a quote or a space
	XORQ R9, R9          // the index of the block
	XORQ R10, R10        // the number of marks

block:
	CMPQ     R9, CX
	JGE      done
	VMOVDQU  (SI)(R9*1), Y0
	VMOVDQU  32(SI)(R9*1), Y1
	VPMINUB  Y0, Y6, Y2
	VPMINUB  Y1, Y6, Y3
	VPCMPEQB Y0, Y2, Y2
	VPCMPEQB Y1, Y3, Y3
	MASK(BX)
	LEAQ     (R8)(BX*2), R11
	SHRQ     $63, BX
	MOVQ     BX, R8
	VPCMPEQB Y0, Y4, Y2
	VPCMPEQB Y1, Y4, Y3
	MASK(AX)
	ANDQ     R11, AX
	VPCMPEQB Y0, Y5, Y2
	VPCMPEQB Y1, Y5, Y3
	MASK(BX)
	ORQ      BX, AX
	LEAQ     (DI)(R10*4), R12
	POPCNTQ  AX, DX
	ADDQ     DX, R10

marks:
	MARK(0)
	MARK(4)
	MARK(8)
	MARK(12)
	MARK(16)
	MARK(20)
	MARK(24)
	MARK(28)
	LEAQ 32(R12), R12
	JNZ  marks
	ADDQ $64, R9
	JMP  block

done:
	VZEROUPPER
	MOVQ R10, ret+48(FP)
	RET
