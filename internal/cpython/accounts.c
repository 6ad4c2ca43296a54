// Counts each interpreter's memory, where metrics want it: the arenas of its small
// objects, and each larger block. CPython keeps no such figure.
#ifdef __APPLE__
#include <malloc/malloc.h>
#define malloc_usable_size malloc_size
#else
#include <malloc.h>
#endif

#include "glue.h"

// CPython takes anything smaller from an arena.
enum { LARGE = 513, ARENA = 1 << 20 };

struct pyhost_account {
	_Atomic int64_t id, bytes;
	_Atomic uint64_t serial; // of its present use
	pyhost_account *heap, *next;
	char apart[64]; // from the next one's cache line
};

// A large block ends in one of these, because any thread may free it.
typedef struct {
	uintptr_t seal; // tells it from the bytes of a block that is older than the counting
	pyhost_account *account;
	uint64_t serial;
} receipt;

static pyhost_account *_Atomic accounts;
static _Thread_local pyhost_account *last;

static PyMemAllocatorEx plain_blocks;
static PyObjectArenaAllocator plain_arenas;

// A new interpreter allocates before anybody knows its id, so the account first has its thread's.
static int64_t opening(void) { return -(intptr_t)&last; }

// One thread at a time may call it. Accounts are reused, and never freed.
pyhost_account *pyhost_open_account(pyhost_account *heap) {
	pyhost_account *a = accounts;
	while (a && a->id != PYHOST_NO_ACCOUNT) a = a->next;
	if (!a && (a = calloc(1, sizeof *a))) a->id = PYHOST_NO_ACCOUNT, a->next = accounts, accounts = a;
	if (a) a->serial++, a->bytes = 0, a->heap = heap ? heap : a, a->id = opening();
	return last = a;
}

void pyhost_name_account(pyhost_account *a, int64_t id) { a->id = id; }

int64_t pyhost_balance(pyhost_account *a) { return a->bytes; }

static pyhost_account *current(void) {
	if (last && last->id == opening()) return last;
	PyThreadState *t = py_PyThreadState_GetUnchecked();
	if (!t) return NULL;
	int64_t id = py_PyInterpreterState_GetID(py_PyThreadState_GetInterpreter(t));
	if (!last || last->id != id)
		for (last = accounts; last && last->id != id;) last = last->next;
	return last;
}

static uintptr_t seal(void *block, receipt r) { return ((uintptr_t)block ^ (uintptr_t)r.account ^ r.serial) * 0x9e3779b97f4a7c15; }

static size_t with_receipt(size_t size) { return size < LARGE ? size + !size : size + sizeof(receipt); }

// Inlined, _FORTIFY_SOURCE=3 would know what size was asked for, and abort at a receipt beyond that.
__attribute__((noinline)) static void *charge(void *block, size_t size) {
	receipt r = {.account = block && size >= LARGE ? current() : NULL};
	if (r.account) {
		size = malloc_usable_size(block);
		r.account->bytes += size, r.serial = r.account->serial, r.seal = seal(block, r);
		memcpy((char *)block + size - sizeof r, &r, sizeof r);
	}
	return block;
}

// Returns the size that the block may have, if it was charged for.
static size_t refund(void *block) {
	size_t size = block ? malloc_usable_size(block) : 0;
	if (size < LARGE) return 0;
	receipt r;
	char *at = (char *)block + size - sizeof r;
	memcpy(&r, at, sizeof r);
	if (r.seal != seal(block, r)) return 0;
	if (r.account->serial == r.serial) r.account->bytes -= size;
	*(volatile char *)at = ~*at;
	return size - sizeof r;
}

// CPython has checked that the sizes fit a Py_ssize_t.
static void *new_block(void *unused, size_t size) { return charge(malloc(with_receipt(size)), size); }

static void *new_zeros(void *unused, size_t n, size_t each) { return charge(calloc(1, with_receipt(n * each)), n * each); }

static void *resize_block(void *unused, void *block, size_t size) {
	size_t was = refund(block);
	void *moved = realloc(block, with_receipt(size));
	return moved ? charge(moved, size) : (charge(block, was), NULL);
}

static void free_block(void *unused, void *block) { refund(block), free(block); }

// Threads' frames come from the same allocator, but go back when no interpreter is current.
static void count_arena(int64_t change) {
	pyhost_account *a = change == ARENA || change == -ARENA ? current() : NULL;
	if (a) a->heap->bytes += change;
}

static void *new_arena(void *context, size_t size) {
	void *arena = plain_arenas.alloc(context, size);
	if (arena) count_arena(size);
	return arena;
}

static void free_arena(void *context, void *arena, size_t size) { count_arena(-size), plain_arenas.free(context, arena, size); }

// Returns 0 if CPython's blocks are not malloc's own, as with its debugging hooks.
int pyhost_start_accounts(void) {
	py_PyMem_GetAllocator(PYHOST_DOMAIN_RAW, &plain_blocks);
	py_PyObject_GetArenaAllocator(&plain_arenas);
	if (plain_blocks.ctx) return 0;
	py_PyMem_SetAllocator(PYHOST_DOMAIN_RAW, &(PyMemAllocatorEx){NULL, new_block, new_zeros, resize_block, free_block});
	py_PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){plain_arenas.ctx, new_arena, free_arena});
	return 1;
}

void pyhost_stop_accounts(void) {
	py_PyMem_SetAllocator(PYHOST_DOMAIN_RAW, &plain_blocks);
	py_PyObject_SetArenaAllocator(&plain_arenas);
}
