#include "textflag.h"

// func sameWordsAVX2(a, b []uint64) int
TEXT ·sameWordsAVX2(SB), NOSPLIT, $0-56
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	ANDQ $-8, CX
	XORQ AX, AX

next:
	CMPQ    AX, CX
	JAE     done
	VMOVDQU (SI)(AX*8), Y0
	VMOVDQU 32(SI)(AX*8), Y1
	VPXOR   (DI)(AX*8), Y0, Y0
	VPXOR   32(DI)(AX*8), Y1, Y1
	VPOR    Y0, Y1, Y0
	VPTEST  Y0, Y0
	JNZ     done
	ADDQ    $8, AX
	JMP     next

done:
	VZEROUPPER
	MOVQ AX, ret+48(FP)
	RET

// func sameSpansAVX2(a, b []uint64, aData, bData []byte) int
TEXT ·sameSpansAVX2(SB), NOSPLIT, $0-104
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	MOVQ aData_base+48(FP), R8
	MOVQ aData_len+56(FP), R10
	MOVQ bData_base+72(FP), R9
	MOVQ bData_len+80(FP), R11
	SUBQ $32, R10                // the last offsets that 32 bytes can be read from
	SUBQ $32, R11
	XORQ AX, AX

next:
	CMPQ AX, CX
	JAE  done
	MOVL (SI)(AX*8), DX          // the length
	CMPL DX, (DI)(AX*8)
	JNE  done
	MOVL 4(SI)(AX*8), R12        // the offsets
	MOVL 4(DI)(AX*8), R13

chunk:
	CMPQ      R12, R10
	JGT       done
	CMPQ      R13, R11
	JGT       done
	VMOVDQU   (R8)(R12*1), Y0
	VPCMPEQB  (R9)(R13*1), Y0, Y0
	VPMOVMSKB Y0, BX
	NOTL      BX
	CMPQ      DX, $32
	JA        long
	BZHIL     DX, BX, BX
	JNZ       done
	INCQ      AX
	JMP       next

long:
	TESTL BX, BX
	JNZ   done
	ADDQ  $32, R12
	ADDQ  $32, R13
	SUBQ  $32, DX
	JMP   chunk

done:
	VZEROUPPER
	MOVQ AX, ret+96(FP)
	RET
