// Buffers that cross with no copy.
#include <limits.h>
#include <stdatomic.h>

#include "_cgo_export.h"

// The count of exports once the last has been released.
enum { OVER = INT_MIN };

// A loan stands behind one memoryview and all that are made from it. When the
// last is released it tells Go, and is of no more use to whoever kept it.
// This follows the object's head.
typedef struct {
	pyhost_memory memory;
	_Atomic uint64_t ticket; // 0 once Go has been told
	_Atomic Py_ssize_t exports;
} loan;

static void give_back(loan *l) {
	uint64_t ticket = atomic_exchange(&l->ticket, 0);
	if (ticket && !pyhost_cannot_call_go()) pyhostCloseView(ticket);
}

static void release_buffer(PyObject *self, Py_buffer *view) {
	loan *l = pyhost_field(self, 0);
	Py_ssize_t none = 0;
	if (--l->exports == 0 && atomic_compare_exchange_strong(&l->exports, &none, OVER)) give_back(l);
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
	loan *l = pyhost_field(self, 0);
	pyhost_memory *m = &l->memory;
	if (!l->ticket || ++l->exports < 0) return view->obj = NULL, pyhost_api.PyErr_Format(*pyhost_api.PyExc_ValueError, "the memory has gone back to Go"), -1;
	if (py_PyBuffer_FillInfo(view, self, m->address, m->items * m->item_size, !m->writable, flags) < 0) return release_buffer(self, view), -1;
	if (view->format) view->format = m->format, view->itemsize = m->item_size; // or else it is bytes
	if (view->format && view->shape) view->shape = &m->items;
	return 0;
}

static PyObject *new_loan_type(void) {
	static PyType_Slot slots[] = {{PYHOST_BF_GETBUFFER, get_buffer}, {PYHOST_BF_RELEASEBUFFER, release_buffer}, {0}};
	PyType_Spec spec = {"pyhost.Loan", pyhost_abi.head + sizeof(loan), 0, PYHOST_DISALLOW_INSTANTIATION | PYHOST_IMMUTABLE_TYPE, slots};
	return py_PyType_FromSpec(&spec);
}

// The ticket is the handle of a weak reference, by which Go can release the view.
PyObject *pyhost_lend(pyhost_values *v, uint64_t id) {
	if (!v->loan_type && !pyhost_set_once(&v->loan_type, new_loan_type())) return NULL;
	PyObject *self = py_PyType_GenericAlloc((PyTypeObject *)v->loan_type, 0);
	if (!self) return NULL;
	loan *l = pyhost_field(self, 0);
	uint64_t ticket = pyhost_new_handle();
	l->ticket = pyhostOpenView(id, ticket, &l->memory) ? ticket : 0;
	PyObject *view = py_PyMemoryView_FromObject(self), *weak = view ? py_PyWeakref_NewRef(view, NULL) : NULL;
	if (!weak || pyhost_set_handle(v, ticket, weak) < 0) py_Py_DecRef(view), view = NULL, give_back(l);
	py_Py_DecRef(weak), py_Py_DecRef(self);
	return view;
}

// Returns a tuple of the fields of codec.Exported.
PyObject *pyhost_export(PyObject *o) {
	PyObject *view = py_PyMemoryView_FromObject(o), *fields = NULL;
	Py_buffer b;
	if (view && py_PyObject_GetBuffer(view, &b, PYHOST_BUF_CONTIGUOUS_FORMAT) == 0) {
		fields = pyhost_api.Py_BuildValue("OKnnsN", view, (unsigned long long)(uintptr_t)b.buf, b.len, b.itemsize, b.format, py_PyBool_FromLong(!b.readonly));
		py_PyBuffer_Release(&b);
	}
	py_Py_DecRef(view);
	return fields;
}
