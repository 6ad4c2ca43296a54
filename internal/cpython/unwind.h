// runtime.Goexit in a callback would drop the C frames under it, and with them
// Python's. So those first unwind by an exception, while the goroutine waits in a
// deferred call:
//
//	Go ─▶ entry ─▶ Python ─▶ landing ─▶ Go: Goexit ─▶ pyhost_unwind
//	        │                   ▲                        │    ▲
//	        │                   └──────── longjmp ───────┘    │
//	        └──── longjmp, with the stack below the landing ──┘
//	              put back as it was
#ifndef PYHOST_UNWIND_H
#define PYHOST_UNWIND_H

#include <setjmp.h>

typedef struct pyhost_landing {
	jmp_buf at;
	struct pyhost_landing *outer;
} pyhost_landing;

extern _Thread_local struct pyhost_unwinding {
	pyhost_landing *landing;
	int entries;
	struct pyhost_escape *escape;
} pyhost_unwinding;

// Sets result to that of a call into Go, or to failure if the goroutine exits.
#define PYHOST_INTO_GO(result, call, failure) \
	do { \
		pyhost_landing landing; \
		landing.outer = pyhost_unwinding.landing, pyhost_unwinding.landing = &landing; \
		if (_setjmp(landing.at)) result = failure; \
		else result = call; \
		pyhost_unwinding.landing = landing.outer; \
	} while (0)

// An entry is a function by which Go runs users' code. unwind.go lists them.
static inline void pyhost_enter(void) { pyhost_unwinding.entries++; }

// Whether the entry has to drop its result and call pyhost_go_back, instead of returning.
int pyhost_escapes_here(void);
static inline int pyhost_leave(void) { return pyhost_unwinding.entries--, pyhost_unwinding.escape && pyhost_escapes_here(); }

void pyhost_unwind(void);
_Noreturn void pyhost_go_back(void);

#endif
