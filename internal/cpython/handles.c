// The table of handles. An id is never reused, in any interpreter, so a stale or
// foreign one is just not found.
#include "glue.h"

uint64_t pyhost_new_handle(void) {
	static _Atomic uint64_t last;
	return ++last;
}

int pyhost_set_handle(pyhost_values *v, uint64_t id, PyObject *o) {
	if (!v->handles && !pyhost_set_once(&v->handles, py_PyDict_New())) return -1;
	PyObject *key = py_PyLong_FromLongLong(id);
	int status = key ? py_PyDict_SetItem(v->handles, key, o) : -1;
	py_Py_DecRef(key);
	return status;
}

// Returns a new reference, or NULL without an exception if there is none.
PyObject *pyhost_get_handle(pyhost_values *v, uint64_t id) {
	PyObject *key = v->handles ? py_PyLong_FromLongLong(id) : NULL, *o = NULL;
	if (key) py_PyDict_GetItemRef(v->handles, key, &o);
	py_Py_DecRef(key);
	return o;
}

void pyhost_drop_handle(pyhost_values *v, uint64_t id) {
	PyObject *key = v->handles ? py_PyLong_FromLongLong(id) : NULL;
	if (!key || py_PyDict_Pop(v->handles, key, NULL) < 0) py_PyErr_Clear();
	py_Py_DecRef(key);
}
