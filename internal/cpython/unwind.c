#undef _FORTIFY_SOURCE // which lets longjmp go only towards the callers
#include <alloca.h>

#include "glue.h"

_Thread_local struct pyhost_unwinding pyhost_unwinding;

struct pyhost_escape {
	jmp_buf back;
	int entries;
	char *low;
	size_t size;
	char stack[];
};

__attribute__((noinline)) static void save_and_land(jmp_buf back) {
	char *low = __builtin_frame_address(0), *high = (char *)pyhost_unwinding.landing;
	struct pyhost_escape *e = pyhost_unwinding.escape = malloc(sizeof *e + (high - low));
	*e = (struct pyhost_escape){.entries = pyhost_unwinding.entries, .low = low, .size = high - low};
	memcpy(e->back, back, sizeof e->back), memcpy(e->stack, low, e->size);
	_longjmp(pyhost_unwinding.landing->at, 1);
}

void pyhost_unwind(void) {
	jmp_buf back;
	if (!_setjmp(back)) save_and_land(back);
	free(pyhost_unwinding.escape);
	pyhost_unwinding.escape = NULL;
}

int pyhost_escapes_here(void) { return pyhost_unwinding.entries < pyhost_unwinding.escape->entries; }

__attribute__((noinline)) static _Noreturn void restore(struct pyhost_escape *e, volatile char *clearance) {
	*clearance = 0;
	memcpy(e->low, e->stack, e->size);
	_longjmp(e->back, 1);
}

void pyhost_go_back(void) {
	struct pyhost_escape *e = pyhost_unwinding.escape;
	py_PyErr_Clear();
	char *here = __builtin_frame_address(0);
	restore(e, alloca(1 + (here > e->low ? here - e->low : 0))); // from below what it writes
}
