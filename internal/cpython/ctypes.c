// A ctypes callback finds its thread state with PyGILState_Ensure. On a C library's
// own thread that leads to the main interpreter, and a subinterpreter's function
// would corrupt both heaps. So each of libffi's closures remembers its interpreter.
#include "glue.h"

typedef void closure_body(void *cif, void *result, void **args, void *data);

// It follows the closure, in the same block.
typedef struct {
	closure_body *body;
	void *data;
	PyInterpreterState *interpreter;
} home;

static void *(*closure_alloc)(size_t size, void **code);
static int (*prepare_closure)(void *closure, void *cif, closure_body *body, void *data, void *code);
static _Atomic size_t closure_size;

static void call_at_home(void *cif, void *result, void **args, void *data) {
	home *h = data;
	PyThreadState *usual = py_PyGILState_GetThisThreadState();
	if (usual && py_PyThreadState_GetInterpreter(usual) == h->interpreter) return h->body(cif, result, args, h->data);
	PyThreadState *own = py_PyThreadState_New(h->interpreter), *attached = py_PyThreadState_Swap(own);
	h->body(cif, result, args, h->data);
	py_PyThreadState_Clear(own);
	py_PyThreadState_DeleteCurrent();
	if (attached) py_PyThreadState_Swap(attached);
}

static void *allocate(size_t size, void **code) { return closure_alloc((closure_size = size) + sizeof(home), code); }

static int prepare(void *closure, void *cif, closure_body *body, void *data, void *code) {
	home *h = (home *)((char *)closure + closure_size);
	*h = (home){body, data, py_PyInterpreterState_Get()};
	return prepare_closure(closure, cif, call_at_home, h, code);
}

// It is for the module's first import, before it has made a closure.
void pyhost_keep_callbacks_home(PyObject *ctypes) {
	void *library = py_PyModule_GetDef(ctypes);
	if (!library) return py_PyErr_Clear();
	if (!closure_alloc && (closure_alloc = pyhost_redirect(library, "ffi_closure_alloc", allocate))) prepare_closure = pyhost_redirect(library, "ffi_prep_closure_loc", prepare);
}
