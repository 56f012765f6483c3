#include "go_asm.h"
#include "textflag.h"

// START loads the lane at BX: pointers to its output, its input and the start of its output, and its two limits.
#define START(OUT, IN, BASE, OUTEND, INEND) \
	MOVQ lane_dst(BX), BASE;    \
	MOVQ lane_dst+8(BX), OUT;   \
	ADDQ BASE, OUT;             \
	MOVQ lane_until(BX), CX;    \
	ADDQ BASE, CX;              \
	MOVQ CX, OUTEND;            \
	MOVQ lane_src(BX), IN;      \
	MOVQ lane_src+8(BX), CX;    \
	ADDQ IN, CX;                \
	SUBQ $const_snappyRead, CX; \
	MOVQ CX, INEND;             \
	ADDQ lane_at(BX), IN

// FINISH stores how far the lane at BX has got.
#define FINISH(OUT, IN, BASE) \
	SUBQ BASE, OUT;           \
	MOVQ OUT, lane_dst+8(BX); \
	SUBQ lane_src(BX), IN;    \
	MOVQ IN, lane_at(BX)

// ELEMENT decodes the element whose first byte is in TAG, and loads the next such byte. A literal and a copy take the
// same path, as the order that they come in cannot be predicted: BX is the offset, CX the length and DX the source.
// Both possible next tags are loaded before it is known which is wanted.
#define ELEMENT(OUT, IN, TAG, BASE, OUTEND, INEND, LONG, OVERLAP, MOVED) \
	CMPQ    IN, INEND;            \
	JGE     done;                 \
	CMPQ    OUT, OUTEND;          \
	JAE     done;                 \
	MOVWLZX 1(IN), BX;            \
	ANDW    (R12)(TAG*8), BX;     \
	ADDW    2(R12)(TAG*8), BX;    \
	MOVL    4(R12)(TAG*8), CX;    \
	MOVQ    OUT, DX;              \
	SUBQ    BX, DX;               \
	CMPQ    DX, BASE;             \
	JB      done;                 \
	CMPL    BX, CX;               \
	JB      OVERLAP;              \
	MOVL    TAG, R13;             \
	SHRL    $2, R13;              \
	INCQ    IN;                   \
	ANDL    $3, TAG;              \
	CMOVQEQ IN, DX;               \
	MOVBLZX 1(IN)(R13*1), BX;     \
	LEAQ    1(IN)(R13*1), R13;    \
	MOVBLZX (IN)(TAG*1), R14;     \
	LEAQ    (IN)(TAG*1), IN;      \
	CMOVLEQ BX, R14;              \
	CMOVQEQ R13, IN;              \
	MOVL    R14, TAG;             \
	VMOVDQU (DX), Y0;             \
	CMPL    CX, $32;              \
	JA      LONG;                 \
	VMOVDQU Y0, (OUT);            \
	ADDQ    CX, OUT;              \
MOVED:

// RARE holds the paths that ELEMENT leaves by. A copy that overlaps itself repeats a pattern, whose length is doubled
// until it can be moved 16 bytes at a time.
#define RARE(OUT, IN, TAG, LONG, OVERLAP, PATTERN, MOVED) \
LONG:                          \
	VMOVDQU 32(DX), Y1;        \
	VMOVDQU Y0, (OUT);         \
	VMOVDQU Y1, 32(OUT);       \
	ADDQ    CX, OUT;           \
	JMP     MOVED;             \
OVERLAP:                       \
	TESTL   BX, BX;            \
	JZ      done;              \
	ANDL    $3, TAG;           \
	LEAQ    1(IN)(TAG*1), IN;  \
	MOVBLZX (IN), TAG;         \
	ADDQ    OUT, CX;           \
	MOVL    $16, R14;          \
PATTERN:                       \
	VMOVDQU (DX), X0;          \
	VMOVDQU X0, (OUT);         \
	MOVQ    OUT, BX;           \
	SUBQ    DX, BX;            \
	LEAQ    16(DX), R13;       \
	CMPQ    BX, R14;           \
	CMOVQCC R13, DX;           \
	CMOVQCC R14, BX;           \
	ADDQ    BX, OUT;           \
	CMPQ    OUT, CX;           \
	JB      PATTERN;           \
	MOVQ    CX, OUT;           \
	JMP     MOVED

// func decodeSnappyAVX2(l *lane, tags *[256]snappyTag)
TEXT ·decodeSnappyAVX2(SB), NOSPLIT, $0-16
	MOVQ    tags+8(FP), R12
	MOVQ    l+0(FP), BX
	START(DI, SI, R11, R8, R9)
	CMPQ    SI, R9
	JGE     done
	MOVBLZX (SI), AX
	PCALIGN $64

next:
	ELEMENT(DI, SI, AX, R11, R8, R9, long, overlap, moved)
	JMP next
	RARE(DI, SI, AX, long, overlap, pattern, moved)

done:
	VZEROUPPER
	MOVQ l+0(FP), BX
	FINISH(DI, SI, R11)
	RET

// func decodeSnappyPairAVX2(a, b *lane, tags *[256]snappyTag)
TEXT ·decodeSnappyPairAVX2(SB), NOSPLIT, $32-24
	MOVQ    tags+16(FP), R12
	MOVQ    a+0(FP), BX
	START(DI, SI, R11, 0(SP), 8(SP))
	MOVQ    b+8(FP), BX
	START(R8, R9, R15, 16(SP), 24(SP))
	CMPQ    SI, 8(SP)
	JGE     done
	CMPQ    R9, 24(SP)
	JGE     done
	MOVBLZX (SI), AX
	MOVBLZX (R9), R10
	PCALIGN $64

next:
	ELEMENT(DI, SI, AX, R11, 0(SP), 8(SP), longA, overlapA, movedA)
	ELEMENT(R8, R9, R10, R15, 16(SP), 24(SP), longB, overlapB, movedB)
	JMP next
	RARE(DI, SI, AX, longA, overlapA, patternA, movedA)
	RARE(R8, R9, R10, longB, overlapB, patternB, movedB)

done:
	VZEROUPPER
	MOVQ a+0(FP), BX
	FINISH(DI, SI, R11)
	MOVQ b+8(FP), BX
	FINISH(R8, R9, R15)
	RET
