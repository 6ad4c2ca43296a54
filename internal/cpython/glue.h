// Trampolines between Go and libpython. Each py_Name calls the API's Name.
#ifndef PYHOST_GLUE_H
#define PYHOST_GLUE_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "unwind.h"
#include "values.h"

struct pyhost_api {
#define X(type, name) type *name;
	PYHOST_DATA(X)
#undef X
#define X(result, name, parameters, ...) result(*name) parameters;
	PYHOST_VARIADICS(X)
	PYHOST_FUNCTIONS(X)
#undef X
};

extern struct pyhost_api pyhost_api;

#define X(result, name, parameters, arguments) \
	static inline result py_##name parameters { return pyhost_api.name arguments; }
PYHOST_FUNCTIONS(X)
#undef X

// Returns NULL, or the reason in memory to free.
char *pyhost_load(const char *path);

// accounts.c
enum { PYHOST_NO_ACCOUNT = -1 };
typedef struct pyhost_account pyhost_account;
int pyhost_start_accounts(void);
void pyhost_stop_accounts(void);
// heap is the account that pays for the arenas, or NULL for the new one.
pyhost_account *pyhost_open_account(pyhost_account *heap);
void pyhost_name_account(pyhost_account *a, int64_t id);
int64_t pyhost_balance(pyhost_account *a);

// start.c
int pyhost_undecide(PyInitConfig *config);

// imports_linux.c, imports_darwin.c
// Points the imports of a function, in the library that has the given address, at
// another. Returns the function, or NULL if the library does not import it.
void *pyhost_redirect(void *address, const char *function, void *to);

// signals.c
// For each signal: the host's action, and the last that Python or an extension asked for.
extern struct sigaction pyhost_host_actions[NSIG], pyhost_guest_actions[NSIG];
static inline uintptr_t pyhost_handler(struct sigaction action) { return (uintptr_t)action.sa_handler; }
int pyhost_is_host_code(uintptr_t handler);
enum { PYHOST_WITH_GUEST = 1, PYHOST_WITHOUT_GUEST };
// Returns which of the two dispatchers a handler is, or 0.
int pyhost_dispatcher(uintptr_t handler);
void pyhost_dispatch_signal(int number, int dispatcher, int to_host, int to_main_thread);
void pyhost_note_main_thread(void);
void pyhost_give_signals_to_fork(void);
void pyhost_ignore_sigpipe(void);
void pyhost_unblock_signal(int number);
void pyhost_keep_signal_stack(int restore);

// intercept.c
enum { PYHOST_SLOTS = 96 };
// Which calls of an intercepted function Go hears of.
enum { PYHOST_EVERY_CALL, PYHOST_ON_GO_THREADS, PYHOST_WHEN_LOCKED, PYHOST_WHEN_ANOTHERS, PYHOST_WHEN_EMPTY, PYHOST_WHILE_ENDING };
// It is for the calling thread.
void pyhost_set_ending(int now);

typedef struct {
	int slot;
	PyObject *self;
	PyTypeObject *defining_class;
	// As for a vectorcall, unless keywords is a dict.
	PyObject *const *args;
	Py_ssize_t count;
	PyObject *keywords;
	PyObject *result;
	int64_t note; // from before the call to after it
} pyhost_invocation;

// What Go answers to an invocation.
enum { PYHOST_ANSWERED, PYHOST_PROCEED, PYHOST_PROCEED_AND_REPORT };

void pyhost_intercept(int slot, PyObject *owner, int is_class, const char *name, int filter);
PyObject *pyhost_original(pyhost_invocation *call);
int pyhost_is_isolated(PyObject *module);

// hooks.c. One thread at a time may change the subscriptions.
void pyhost_subscribe(int64_t interpreter, const char *event);
void pyhost_unsubscribe(int64_t interpreter);
int pyhost_add_audit_hook(void);
void pyhost_set_open_code(void);
PyObject *pyhost_new_capsule(void *owned);
PyObject *pyhost_new_tracer(int profile, PyObject *capsule);
void pyhost_set_tracer(int profile, int all, PyObject *tracer);

// function.c
// What an interpreter's functions need of it. It outlives them.
typedef struct {
	pyhost_values *values;
	PyObject *request; // the ContextVar that leads to a task's Go side, once there is one
} pyhost_cell;

typedef struct {
	PyThreadState *thread;
	uintptr_t task;
	pyhost_result args;
	PyObject *result;
	char buf[512];
} pyhost_go_call;

// Without a cell, it is a function of the engine's own.
PyObject *pyhost_function_capsule(pyhost_cell *cell, const char *name, const char *shape, size_t shape_size);
PyObject *pyhost_new_function(PyObject *capsule);
uintptr_t pyhost_current_task(pyhost_cell *cell);

// entries.c
PyObject *pyhost_eval_code(PyObject *code, PyObject *globals);
PyObject *pyhost_enter_build(pyhost_values *v, const char *buf, int *built);
PyObject *pyhost_enter_apply(pyhost_values *v, const uintptr_t *names, const char *buf, int *built);

// threads.c
// A child of fork has no Go runtime to call back into, and while Go is in init
// it takes no call from a thread that a C library started.
int pyhost_cannot_call_go(void);
PyObject *pyhost_end_if_fork(PyObject *result);
extern int pyhost_in_init;
PyObject *pyhost_get_tracer(int profile);
int pyhost_is_borrowed(PyThreadState *t);
static inline void pyhost_copy(char *to, uintptr_t from, size_t n) { memcpy(to, (void *)from, n); }
int pyhost_find_gilstate_key(void);
uint64_t pyhost_os_thread(void);
int pyhost_on_go_thread(void);
int pyhost_swap_compiling_own(int now);
int pyhost_on_python_thread(void);
unsigned long pyhost_thread_id(PyThreadState *t);
void pyhost_attach(uintptr_t t);
void pyhost_detach(void);
void pyhost_delete(PyThreadState *t);
int pyhost_ring(PyInterpreterState *interp, int main_thread);
int pyhost_ring_at_next_check(PyInterpreterState *interp);
void pyhost_look_for_pending_calls(void);
PyObject *pyhost_new_insistent(PyObject *cancelled);
int pyhost_add_native(uintptr_t interp, uintptr_t token);
PyObject *pyhost_new_sleep(PyObject *time_module, PyObject *name, PyObject *original);
void pyhost_pause_before_free(PyInterpreterState *interp);

#endif
