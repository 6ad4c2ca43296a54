#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

#include "_cgo_export.h"

typedef void *ref;

static struct {
	ref (*PyEval_SaveThread)(void);
	void (*PyEval_RestoreThread)(ref);
	long (*PyLong_AsLong)(ref);
	ref (*PyLong_FromLong)(long);
	ref (*PyErr_Occurred)(void);
	int (*PyErr_BadArgument)(void);
	ref (*PyImport_AddModule)(const char *);
	int (*PyModule_AddFunctions)(ref, void *);
} py;

static ref add(ref module, ref *args, ptrdiff_t n) {
	if (n != 2) return py.PyErr_BadArgument(), NULL;
	long a = py.PyLong_AsLong(args[0]), b = py.PyLong_AsLong(args[1]);
	if ((a == -1 || b == -1) && py.PyErr_Occurred()) return NULL;
	ref thread = py.PyEval_SaveThread();
	long sum = baselineAdd(a, b);
	py.PyEval_RestoreThread(thread);
	return py.PyLong_FromLong(sum);
}

#define LOAD(name) (*(void **)&py.name = dlsym(RTLD_DEFAULT, #name))

int baseline_install(void) {
	enum { METH_FASTCALL = 0x80 };
	static struct {
		const char *name;
		void *function;
		int flags;
		const char *doc;
	} methods[] = {{"by_hand", add, METH_FASTCALL}, {0}};
	return LOAD(PyEval_SaveThread) && LOAD(PyEval_RestoreThread) && LOAD(PyLong_AsLong) && LOAD(PyLong_FromLong) &&
	       LOAD(PyErr_Occurred) && LOAD(PyErr_BadArgument) && LOAD(PyImport_AddModule) && LOAD(PyModule_AddFunctions) &&
	       py.PyModule_AddFunctions(py.PyImport_AddModule("__main__"), methods) == 0;
}
