#include "textflag.h"

// func decodeSnappyAVX2(dst, src []byte, at, last, until int, tags *[256]snappyTag) (written, used int)
// A literal and a copy take the same path, as the order that they come in cannot be predicted.
TEXT ·decodeSnappyAVX2(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), DI
	MOVQ src_base+24(FP), R9
	MOVQ at+48(FP), SI
	MOVQ last+56(FP), R10
	MOVQ until+64(FP), R11
	MOVQ tags+72(FP), R12
	ADDQ R8, DI
	ADDQ R9, SI
	ADDQ R9, R10
	ADDQ R8, R11

again:
	CMPQ    SI, R10
	JGE     done
	MOVBLZX (SI), AX
	PCALIGN $64

element:
	CMPQ    DI, R11
	JAE     done
	MOVWLZX 1(SI), BX
	ANDW    (R12)(AX*8), BX
	ADDW    2(R12)(AX*8), BX    // the offset
	MOVL    4(R12)(AX*8), CX    // the length
	MOVQ    DI, DX
	SUBQ    BX, DX              // where a copy comes from
	CMPL    BX, CX
	JB      rare
	CMPQ    DX, R8
	JB      done
	MOVL    AX, R13
	SHRL    $2, R13
	LEAQ    1(SI), R15
	ANDL    $3, AX
	CMOVQEQ R15, DX             // where a literal does

	// Both possible next tags are loaded before it is known which is wanted.
	MOVBLZX 2(SI)(R13*1), BX
	LEAQ    2(SI)(R13*1), R13
	LEAQ    (R15)(AX*1), SI
	MOVBLZX (R15)(AX*1), AX
	CMOVLEQ BX, AX
	CMOVQEQ R13, SI
	VMOVDQU (DX), Y0
	CMPL    CX, $32
	JA      long
	VMOVDQU Y0, (DI)
	ADDQ    CX, DI
	CMPQ    SI, R10
	JLT     element
	JMP     done

long:
	VMOVDQU 32(DX), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    CX, DI
	CMPQ    SI, R10
	JLT     element
	JMP     done

	// A copy that overlaps itself repeats a pattern, whose length is doubled until it can be moved 16 bytes at a time.
rare:
	TESTL BX, BX
	JZ    done
	CMPQ  DX, R8
	JB    done
	ANDL  $3, AX
	LEAQ  1(SI)(AX*1), SI
	ADDQ  DI, CX

pattern:
	VMOVDQU (DX), X0
	VMOVDQU X0, (DI)
	CMPQ    BX, $16
	JAE     stride
	ADDQ    BX, DI
	ADDQ    BX, BX
	JMP     more

stride:
	ADDQ $16, DX
	ADDQ $16, DI

more:
	CMPQ DI, CX
	JB   pattern
	MOVQ CX, DI
	JMP  again

done:
	VZEROUPPER
	SUBQ R8, DI
	SUBQ R9, SI
	MOVQ DI, written+80(FP)
	MOVQ SI, used+88(FP)
	RET
