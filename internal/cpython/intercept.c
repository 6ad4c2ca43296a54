// Stands in front of built-in functions, by changing the tables that CPython makes
// them from. That reaches every interpreter, and references that were taken earlier.
#include <pthread.h>

#include "_cgo_export.h"

// Every calling convention of CPython's fits this one.
typedef PyObject *any_method(PyObject *self, void *a, void *b, void *c, void *d);

static struct {
	PyMethodDef original;
	int filter;
} slots[PYHOST_SLOTS];

static _Thread_local int ending;

void pyhost_set_ending(int now) { ending = now; }

// The fields of a lock, an RLock and a SimpleQueue are in no header. A wrong guess
// costs time, or leaves a wait uncut.
static int wanted(int filter, PyObject *self) {
	uintptr_t *fields = pyhost_field(self, 0);
	if (filter == PYHOST_WHILE_ENDING && !ending) return 0;
	if (filter == PYHOST_WHEN_LOCKED && !(fields[0] & 1)) return 0;
	if (filter == PYHOST_WHEN_ANOTHERS && (!(fields[0] & 1) || fields[1] == (uintptr_t)pthread_self())) return 0;
	if (filter == PYHOST_WHEN_EMPTY && fields[5] != 0) return 0;
	return (filter == PYHOST_EVERY_CALL || pyhost_on_go_thread()) && !pyhost_cannot_call_go();
}

static any_method *original(int slot) { return (any_method *)(void *)slots[slot].original.ml_meth; }

static PyObject *consult_go(int slot, PyObject *self, void *a, void *b, void *c, void *d) {
	int flags = slots[slot].original.ml_flags, keywords = flags & PYHOST_METH_KEYWORDS;
	pyhost_invocation call = {slot, self};
	if (flags & PYHOST_METH_METHOD) call.defining_class = a, call.args = b, call.count = (Py_ssize_t)c, call.keywords = d;
	else if (flags & PYHOST_METH_FASTCALL) call.args = a, call.count = (Py_ssize_t)b, call.keywords = keywords ? c : NULL;
	else if (flags & PYHOST_METH_VARARGS) call.args = pyhost_items(a, 0), call.count = pyhost_length(a), call.keywords = keywords ? b : NULL;
	else if (flags & PYHOST_METH_O) call.args = (PyObject **)&a, call.count = 1;

	int verdict;
	PYHOST_INTO_GO(verdict, pyhostBefore(&call), -1);
	if (verdict <= PYHOST_ANSWERED) return verdict < 0 ? NULL : call.result;
	call.result = original(slot)(self, a, b, c, d); // from here, because a fork cannot return to Go
	if (verdict == PYHOST_PROCEED || pyhost_cannot_call_go()) return call.result;
	PyObject *raised = py_PyErr_GetRaisedException();
	pyhostAfter(&call);
	py_PyErr_SetRaisedException(raised);
	return call.result;
}

__attribute__((noinline)) static PyObject *dispatch(PyObject *self, void *a, void *b, void *c, void *d, int slot) {
	return wanted(slots[slot].filter, self) ? consult_go(slot, self, a, b, c, d) : original(slot)(self, a, b, c, d);
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_SLOT(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07) \
	EIGHT(X, 010) EIGHT(X, 011) EIGHT(X, 012) EIGHT(X, 013)
#define DEFINE(n) \
	static PyObject *entry##n(PyObject *self, void *a, void *b, void *c, void *d) { return dispatch(self, a, b, c, d, n); }
#define NAME(n) entry##n,

EACH_SLOT(DEFINE)
static any_method *const entries[PYHOST_SLOTS] = {EACH_SLOT(NAME)};

static struct pyhost_module_def *definition(PyObject *module) {
	PyModuleDef *def = py_PyModule_GetDef(module);
	return def ? pyhost_field(def, 0) : (py_PyErr_Clear(), NULL);
}

// It does nothing where this system has no such function, or for the second time.
void pyhost_intercept(int slot, PyObject *owner, int is_class, const char *name, int filter) {
	struct pyhost_module_def *module = is_class ? NULL : definition(owner);
	PyMethodDef *def = is_class ? py_PyType_GetSlot((PyTypeObject *)owner, PYHOST_TP_METHODS) : module ? module->methods : NULL;
	while (def && def->ml_name && strcmp(def->ml_name, name) != 0) def++;
	if (!def || !def->ml_name || slots[slot].original.ml_meth) return;
	slots[slot].original = *def, slots[slot].filter = filter;
	__atomic_store_n(&def->ml_meth, (PyCFunction)(void *)entries[slot], __ATOMIC_RELEASE);
}

PyObject *pyhost_original(pyhost_invocation *call) { return py_PyCMethod_New(&slots[call->slot].original, call->self, NULL, call->defining_class); }

// Whether an extension says that it keeps no state outside its module.
int pyhost_is_isolated(PyObject *module) {
	struct pyhost_module_def *def = definition(module);
	for (struct pyhost_type_slot *s = def ? def->slots : NULL; s && s->slot; s++)
		if (s->slot == PYHOST_MOD_MULTIPLE_INTERPRETERS) return s->pfunc != NULL;
	return 0;
}
