// Go functions as Python's built-in functions.
#include "_cgo_export.h"

// A capsule's pointer is one of these, which it frees.
struct function {
	PyMethodDef def;
	pyhost_cell *cell;
	const char *shape;
	char text[]; // the name, and then the shape
};

static PyObject *refuse(void) {
	return pyhost_api.PyErr_Format(*pyhost_api.PyExc_RuntimeError, "Go cannot be called from a forked child, or from a C library's own thread in a child process");
}

// It crosses into Go once, without the GIL. Go takes the GIL back itself unless
// the result is plain bytes that fit where the arguments were.
static PyObject *call_go(PyObject *capsule, PyObject *const *args, Py_ssize_t n, PyObject *kwnames) {
	if (pyhost_cannot_call_go()) return refuse();
	struct function *f = py_PyCapsule_GetPointer(capsule, NULL);
	pyhost_go_call call;
	call.args = pyhost_flatten_args(f->cell->values, args, n, kwnames, f->shape, call.buf, sizeof call.buf);
	if (call.args.len < 0) return NULL;
	call.task = pyhost_current_task(f->cell);
	call.thread = py_PyEval_SaveThread();
	int in_buffer;
	PYHOST_INTO_GO(in_buffer, pyhostCallGo((uintptr_t)capsule, &call), -1);
	if (in_buffer > 0) pyhost_attach((uintptr_t)call.thread);
	if (in_buffer) call.result = in_buffer > 0 ? pyhost_build(f->cell->values, call.buf, NULL) : NULL;
	if (call.args.spill) pyhost_free_spill(call.args.spill);
	return call.result;
}

uintptr_t pyhost_current_task(pyhost_cell *cell) {
	PyObject *notify = NULL;
	if (!cell->request || py_PyContextVar_Get(cell->request, NULL, &notify) < 0 || !notify) return 0;
	PyObject *capsule = py_PyCFunction_GetSelf(notify);
	if (!capsule) py_PyErr_Clear(); // Python code has set the variable
	py_Py_DecRef(notify);           // the context still has it
	return (uintptr_t)capsule;
}

static PyObject *call_engine(PyObject *capsule, PyObject *args) {
	return pyhost_cannot_call_go() ? refuse() : pyhostCallEngine((uintptr_t)capsule, args);
}

PyObject *pyhost_function_capsule(pyhost_cell *cell, const char *name, const char *shape, size_t shape_size) {
	size_t name_size = strlen(name) + 1;
	struct function *f = malloc(sizeof *f + name_size + shape_size);
	if (!f) return py_PyErr_NoMemory();
	*f = (struct function){{f->text, call_engine, PYHOST_METH_VARARGS}, cell, shape_size ? f->text + name_size : NULL};
	if (cell) f->def.ml_meth = (PyCFunction)(void *)call_go, f->def.ml_flags = PYHOST_METH_FASTCALL | PYHOST_METH_KEYWORDS;
	memcpy(f->text, name, name_size);
	memcpy(f->text + name_size, shape, shape_size);
	return pyhost_new_capsule(f);
}

PyObject *pyhost_new_function(PyObject *capsule) { return py_PyCFunction_NewEx(py_PyCapsule_GetPointer(capsule, NULL), capsule, NULL); }
