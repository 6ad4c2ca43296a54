#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "_cgo_export.h"

// CPython remembers each OS thread's last thread state under this key, and
// writes through that pointer on the next attach. It clears the key only on the
// thread that deletes the state. Our guests are deleted from other threads, so
// we keep the key set exactly while a thread is attached.
static pthread_key_t gilstate_key;

#ifdef __APPLE__
enum { FIRST_KEY = 256 }; // those below are the system's, and key 0 is never null
#else
enum { FIRST_KEY = 0 };
#endif

int pyhost_find_gilstate_key(void) {
	for (pthread_key_t key = FIRST_KEY; key < FIRST_KEY + PTHREAD_KEYS_MAX; key++)
		if (pthread_getspecific(key) == py_PyThreadState_Get()) return gilstate_key = key, 1;
	return 0;
}

void pyhost_attach(uintptr_t t) {
	py_PyEval_RestoreThread((PyThreadState *)t);
	pthread_setspecific(gilstate_key, (void *)t);
}

void pyhost_detach(void) {
	py_PyEval_SaveThread();
	pthread_setspecific(gilstate_key, NULL);
}

void pyhost_delete(PyThreadState *t) {
	py_PyThreadState_Delete(t);
	pthread_setspecific(gilstate_key, py_PyThreadState_Get());
}

static _Thread_local uint64_t os_thread;

// Unlike a pthread_t, this number is never reused. Only Go's threads have one.
uint64_t pyhost_os_thread(void) {
	static _Atomic uint64_t last;
	return os_thread ? os_thread : (os_thread = ++last);
}

int pyhost_on_go_thread(void) { return os_thread != 0; }

int pyhost_on_python_thread(void) { return gilstate_key >= FIRST_KEY && pthread_getspecific(gilstate_key) != NULL; }

int pyhost_swap_compiling_own(int now) {
	static _Thread_local int compiling;
	int was = compiling;
	return compiling = now, was;
}

unsigned long pyhost_thread_id(PyThreadState *t) {
	return *(unsigned long *)((char *)t + PYHOST_THREAD_ID_OFFSET);
}

// Whether CPython made t for a moment's work in another interpreter.
int pyhost_is_borrowed(PyThreadState *t) { return *(int *)((char *)t + PYHOST_WHENCE_OFFSET) == PYHOST_WHENCE_EXEC; }

PyObject *pyhost_get_tracer(int profile) {
	return *(PyObject **)((char *)py_PyThreadState_Get() + (profile ? PYHOST_PROFILEOBJ_OFFSET : PYHOST_TRACEOBJ_OFFSET));
}

static int forked;
int pyhost_in_init;

int pyhost_cannot_call_go(void) { return forked || (pyhost_in_init && !os_thread); }

// A fork has no Go to return to, so it ends as a program does that has reached its last line.
PyObject *pyhost_end_if_fork(PyObject *result) {
	if (!forked) return result;
	static const char source[] =
		"import os, sys\n"
		"status = raised.code if isinstance(raised, SystemExit) else raised and 1\n"
		"try:\n"
		"    if raised and not isinstance(raised, SystemExit): sys.excepthook(type(raised), raised, raised.__traceback__)\n"
		"    if not isinstance(status, int | None): print(status, file=sys.stderr); status = 1\n"
		"    sys.stdout.flush(); sys.stderr.flush()\n"
		"finally: os._exit(status or 0)";
	enum { file_input = 257 };
	PyObject *raised = py_PyErr_GetRaisedException(), *globals = py_PyDict_New();
	if (globals && py_PyDict_SetItemString(globals, "raised", raised ? raised : pyhost_api._Py_NoneStruct) == 0) py_PyRun_StringFlags(source, file_input, globals, globals, NULL);
	_exit(1);
}

// A signal that reached the fork before it has its handlers would be lost.
static _Thread_local sigset_t usual_mask;

static void block_signals(void) {
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual_mask);
}

static void unblock_signals(void) { pthread_sigmask(SIG_SETMASK, &usual_mask, NULL); }

static void note_fork(void) {
	forked = 1;
	if (pyhost_on_python_thread()) pyhost_give_signals_to_fork();
	unblock_signals();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(block_signals, unblock_signals, note_fork); }

static int doorbell(void *main_thread) {
	int status = 0;
	if (!pyhost_cannot_call_go()) PYHOST_INTO_GO(status, pyhostDoorbell(main_thread != NULL), -1);
	else if (!forked) pyhost_ring(py_PyInterpreterState_Get(), main_thread != NULL); // for another thread to answer
	return status;
}

int pyhost_ring(PyInterpreterState *interp, int main_thread) {
	return py__PyEval_AddPendingCall(interp, doorbell, main_thread ? interp : NULL, main_thread ? PYHOST_MAIN_THREAD_ONLY : 0);
}

// A pass takes 100 calls at most, so the doorbell at the end of this chain rings in a later one.
static int pass_on(void *links) {
	PyInterpreterState *interp = py_PyInterpreterState_Get();
	if (links && py__PyEval_AddPendingCall(interp, pass_on, (char *)links - 1, 0) == 0) return 0;
	return doorbell(NULL);
}

int pyhost_ring_at_next_check(PyInterpreterState *interp) { return py__PyEval_AddPendingCall(interp, pass_on, (void *)100, 0); }

void pyhost_look_for_pending_calls(void) {
	atomic_fetch_or((_Atomic uintptr_t *)((char *)py_PyThreadState_Get() + PYHOST_BREAKER_OFFSET), PYHOST_CALLS_TO_DO);
}

static PyObject *insist(PyObject *unused, PyObject *args) {
	if (!pyhost_cannot_call_go()) pyhostInsist();
	return py_Py_NewRef(pyhost_api._Py_NoneStruct);
}

PyObject *pyhost_new_insistent(PyObject *cancelled) {
	static PyMethodDef def = {"__init__", insist, PYHOST_METH_VARARGS};
	PyObject *init = py_PyCFunction_NewEx(&def, NULL, NULL), *class = init ? py_PyErr_NewException("pyhost.Cancelled", cancelled, NULL) : NULL;
	if (class && py_PyObject_SetAttrString(class, "__init__", init) < 0) py_Py_DecRef(class), class = NULL;
	py_Py_DecRef(init);
	return class;
}

static int native_call(void *token) { return pyhostNativeCall((uintptr_t)token), 0; }

int pyhost_add_native(uintptr_t interp, uintptr_t token) {
	return py__PyEval_AddPendingCall((PyInterpreterState *)interp, native_call, (void *)token, 0);
}

static _Atomic PyCFunction native_sleep;

// Short sleeps keep the precision of the original, and odd arguments its errors.
static PyObject *interruptible_sleep(PyObject *module, PyObject *arg) {
	PyTypeObject *type = py_Py_TYPE(arg);
	double seconds = type == pyhost_api.PyLong_Type || py_PyType_IsSubtype(type, pyhost_api.PyFloat_Type) ? py_PyFloat_AsDouble(arg) : 0;
	if (!(seconds >= 0.02 && seconds < 9e9) || pyhost_cannot_call_go()) {
		py_PyErr_Clear();
		return ((PyCFunction)native_sleep)(module, arg);
	}
	int status = pyhost_api.PySys_Audit("time.sleep", "O", arg);
	if (status == 0) PYHOST_INTO_GO(status, pyhostSleep(seconds), -1);
	return status < 0 ? NULL : py_Py_NewRef(pyhost_api._Py_NoneStruct);
}

PyObject *pyhost_new_sleep(PyObject *time_module, PyObject *name, PyObject *original) {
	static PyMethodDef def = {"sleep", interruptible_sleep, PYHOST_METH_O,
				  "sleep($module, seconds, /)\n--\n\nDelay execution for a given number of seconds."};
	native_sleep = py_PyCFunction_GetFunction(original);
	return py_PyCFunction_NewEx(&def, time_module, name);
}

static void pause_without_gil(void *unused) {
	PyThreadState *t = py_PyEval_SaveThread();
	usleep(20000);
	py_PyEval_RestoreThread(t);
}

// A daemon thread that woke just as its interpreter began to end is waiting on
// the GIL's memory. This lets it through, to be parked for good, before that
// memory is freed.
void pyhost_pause_before_free(PyInterpreterState *interp) { py_PyUnstable_AtExit(interp, pause_without_gil, NULL); }
