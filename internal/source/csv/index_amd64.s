#include "textflag.h"

// MATCH stores the mask of the bytes in Y0 and Y1 that equal those of a register.
#define MATCH(bytes, offset) \
	VPCMPEQB  Y0, bytes, Y2; \
	VPCMPEQB  Y1, bytes, Y3; \
	VPMOVMSKB Y2, AX;        \
	VPMOVMSKB Y3, BX;        \
	SHLQ      $32, BX;       \
	ORQ       BX, AX;        \
	MOVQ      AX, offset(DI)

// func classifyAVX2(dst []masks, text []byte, delimiter, newline byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-50
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVBLZX      delimiter+48(FP), AX
	VMOVD        AX, X4
	VPBROADCASTB X4, Y4
	MOVBLZX      newline+49(FP), AX
	VMOVD        AX, X5
	VPBROADCASTB X5, Y5
	MOVL         $'"', AX
	VMOVD        AX, X6
	VPBROADCASTB X6, Y6

block:
	DECQ      CX
	JS        done
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	MATCH(Y4, 0)
	MATCH(Y5, 8)
	MATCH(Y6, 16)
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	MOVQ      AX, 24(DI)
	ADDQ      $64, SI
	ADDQ      $32, DI
	JMP       block

done:
	VZEROUPPER
	RET

// START stores the offset after the lowest separator in AX, whether or not there is one, and clears it.
#define START(offset) \
	TZCNTQ AX, DX;         \
	ADDL   R9, DX;         \
	MOVL   DX, offset(R12); \
	BLSRQ  AX, AX

// ROW stores the index of the start after the lowest newline in BX, whether or not there is one, and clears it.
#define ROW(offset) \
	BLSMSKQ BX, DX;         \
	ANDQ    AX, DX;         \
	POPCNTQ DX, DX;         \
	ADDL    R10, DX;        \
	MOVL    DX, offset(R12); \
	BLSRQ   BX, BX

// func flattenBMI(starts, rows []uint32, blocks []masks) int
// Writing a fixed number of entries for each block, and then stepping by the true count, leaves few branches to guess.
TEXT ·flattenBMI(SB), NOSPLIT, $0-80
	MOVQ starts_base+0(FP), DI
	MOVQ rows_base+24(FP), R8
	MOVQ blocks_base+48(FP), SI
	MOVQ blocks_len+56(FP), CX
	MOVQ $1, R9                 // the offset after the block's first byte
	XORQ R10, R10               // the index of the last start
	MOVQ $1, R11                // the length of rows

block:
	DECQ    CX
	JS      done
	MOVQ    (SI), AX
	MOVQ    8(SI), BX
	LEAQ    (R8)(R11*4), R12
	POPCNTQ BX, DX
	ADDQ    DX, R11

rows:
	ROW(0)
	ROW(4)
	LEAQ    8(R12), R12
	JNZ     rows
	LEAQ    4(DI)(R10*4), R12
	POPCNTQ AX, DX
	ADDQ    DX, R10

starts:
	START(0)
	START(4)
	START(8)
	START(12)
	START(16)
	START(20)
	START(24)
	START(28)
	START(32)
	START(36)
	LEAQ 40(R12), R12
	JNZ  starts
	ADDQ $64, R9
	ADDQ $32, SI
	JMP  block

done:
	MOVQ R11, ret+72(FP)
	RET
