// The ways in which Go runs users' code. Neither a fork nor an exiting goroutine can return from them.
#include "glue.h"

static PyObject *leave(PyObject *result) {
	pyhost_end_if_fork(result);
	if (pyhost_leave()) py_Py_DecRef(result), pyhost_go_back();
	return result;
}

PyObject *pyhost_eval_code(PyObject *code, PyObject *globals) { return pyhost_enter(), leave(py_PyEval_EvalCode(code, globals, globals)); }

PyObject *pyhost_enter_build(pyhost_values *v, const char *buf, int *built) { return pyhost_enter(), leave(pyhost_build(v, buf, built)); }

PyObject *pyhost_enter_apply(pyhost_values *v, const uintptr_t *names, const char *buf, int *built) {
	return pyhost_enter(), leave(pyhost_apply(v, names, buf, built));
}
