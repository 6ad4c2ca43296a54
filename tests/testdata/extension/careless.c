// An extension that takes signals without SA_ONSTACK, keeps an object in a static
// variable, and calls back from a thread of its own.
#include <Python.h>
#include <pthread.h>
#include <signal.h>

static volatile sig_atomic_t seen;
static PyObject *kept;

static void count(int number) { seen++; }

static PyObject *take_signals(PyObject *module, PyObject *unused) {
	const int all[] = {SIGSEGV, SIGBUS, SIGURG, SIGINT, SIGTERM, SIGCHLD, SIGUSR2};
	for (size_t i = 0; i < sizeof all / sizeof *all; i++) signal(all[i], count);
	signal(SIGFPE, signal(SIGFPE, SIG_DFL)); // which puts Go's handler back without its flags
	Py_RETURN_NONE;
}

static PyObject *count_seen(PyObject *module, PyObject *unused) { return PyLong_FromLong(seen); }

static void *call_kept(void *unused) {
	PyGILState_STATE state = PyGILState_Ensure();
	Py_XDECREF(PyObject_CallNoArgs(kept));
	PyGILState_Release(state);
	return NULL;
}

static PyObject *call_later(PyObject *module, PyObject *function) {
	pthread_t thread;
	Py_XSETREF(kept, Py_NewRef(function));
	pthread_create(&thread, NULL, call_kept, NULL);
	pthread_detach(thread);
	Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"take_signals", take_signals, METH_NOARGS}, {"seen", count_seen, METH_NOARGS}, {"call_later", call_later, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "careless", NULL, -1, methods};

PyMODINIT_FUNC PyInit_careless(void) {
	Py_DECREF(take_signals(NULL, NULL));
	return PyModule_Create(&definition);
}
