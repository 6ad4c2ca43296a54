#include "textflag.h"

// func mayBeOnStack(p unsafe.Pointer) bool
TEXT ·mayBeOnStack(SB), NOSPLIT, $0-9
	MOVD p+0(FP), R0
	MOVD 0(g), R1
	MOVD 8(g), R2
	SUB  R1, R0
	SUB  R1, R2
	CMP  R2, R0
	CSET LO, R0
	MOVB R0, ret+8(FP)
	RET
