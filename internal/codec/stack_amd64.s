#include "textflag.h"

// func mayBeOnStack(p unsafe.Pointer) bool
TEXT ·mayBeOnStack(SB), NOSPLIT, $0-9
	MOVQ  (TLS), AX
	MOVQ  p+0(FP), BX
	MOVQ  8(AX), CX
	SUBQ  0(AX), BX
	SUBQ  0(AX), CX
	CMPQ  BX, CX
	SETCS ret+8(FP)
	RET
