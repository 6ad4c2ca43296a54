// The part of CPython's C API that the engine uses. It is declared here and
// resolved with dlsym, so that building needs no Python. A test compiles these
// declarations against the real headers.
#ifndef PYHOST_API_H
#define PYHOST_API_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifndef Py_PYTHON_H
typedef ssize_t Py_ssize_t;
typedef struct _object PyObject;
typedef struct _typeobject PyTypeObject;
typedef struct _longobject PyLongObject;
typedef struct _frame PyFrameObject;
typedef struct PyCodeObject PyCodeObject;
typedef struct _ts PyThreadState;
typedef struct _is PyInterpreterState;
typedef struct PyInitConfig PyInitConfig;
typedef struct pyhost_compiler_flags PyCompilerFlags;
typedef PyObject *(*PyCFunction)(PyObject *, PyObject *);
typedef struct pyhost_status PyStatus;
typedef struct pyhost_preconfig PyPreConfig;
typedef struct PyConfig PyConfig;
typedef struct pyruntimestate _PyRuntimeState;
typedef int (*Py_tracefunc)(PyObject *, PyFrameObject *, int, PyObject *);
typedef struct pyhost_interpreter_config PyInterpreterConfig;
typedef struct pyhost_method PyMethodDef;
typedef struct pyhost_buffer Py_buffer;
typedef struct pyhost_type_slot PyType_Slot;
typedef struct pyhost_type_spec PyType_Spec;
typedef struct PyModuleDef PyModuleDef;
typedef struct PyMutex PyMutex;
typedef unsigned int PyMemAllocatorDomain;
typedef struct pyhost_allocator PyMemAllocatorEx;
typedef struct pyhost_arena_allocator PyObjectArenaAllocator;
#endif

struct pyhost_status {
	int _type;
	const char *func;
	const char *err_msg;
	int exitcode;
};

struct pyhost_preconfig {
	int _config_init;
	int parse_argv;
	int isolated;
	int use_environment;
	int configure_locale;
	int coerce_c_locale;
	int coerce_c_locale_warn;
	int utf8_mode;
	int dev_mode;
	int allocator;
};

struct pyhost_interpreter_config {
	int use_main_obmalloc;
	int allow_fork;
	int allow_exec;
	int allow_threads;
	int allow_daemon_threads;
	int check_multi_interp_extensions;
	int gil;
};

struct pyhost_method {
	const char *ml_name;
	PyCFunction ml_meth;
	int ml_flags;
	const char *ml_doc;
};

struct pyhost_buffer {
	void *buf;
	PyObject *obj;
	Py_ssize_t len, itemsize;
	int readonly, ndim;
	char *format;
	Py_ssize_t *shape, *strides, *suboffsets;
	void *internal;
};

struct pyhost_allocator {
	void *ctx;
	void *(*malloc)(void *ctx, size_t size);
	void *(*calloc)(void *ctx, size_t n, size_t each);
	void *(*realloc)(void *ctx, void *block, size_t size);
	void (*free)(void *ctx, void *block);
};

struct pyhost_arena_allocator {
	void *ctx;
	void *(*alloc)(void *ctx, size_t size);
	void (*free)(void *ctx, void *arena, size_t size);
};

struct pyhost_type_slot {
	int slot;
	void *pfunc;
};

struct pyhost_type_spec {
	const char *name;
	int basicsize, itemsize;
	unsigned int flags;
	PyType_Slot *slots;
};

// What follows the object's head in a PyModuleDef.
struct pyhost_module_def {
	void *init;
	Py_ssize_t index;
	PyObject *copy;
	const char *name, *doc;
	Py_ssize_t size;
	PyMethodDef *methods;
	struct pyhost_type_slot *slots;
};

enum {
	PYHOST_SHARED_GIL = 1,
	PYHOST_OWN_GIL = 2,
	PYHOST_DOMAIN_RAW = 0,
	PYHOST_MARSHAL_VERSION = 5,
	PYHOST_FILE_INPUT = 257,
	PYHOST_EVAL_INPUT = 258,
	PYHOST_METH_VARARGS = 1,
	PYHOST_METH_KEYWORDS = 2,
	PYHOST_METH_O = 8,
	PYHOST_METH_METHOD = 0x200,
	PYHOST_TP_METHODS = 64,
	PYHOST_MOD_MULTIPLE_INTERPRETERS = 3,
	PYHOST_METH_FASTCALL = 0x80,
	PYHOST_INIT_ISOLATED = 3,
	PYHOST_PROFILEOBJ_OFFSET = 96, // of c_profileobj in PyThreadState
	PYHOST_TRACEOBJ_OFFSET = 104,
	PYHOST_OP_CALL = 52,
	PYHOST_OP_LOAD_ATTR = 80,
	PYHOST_OP_LOAD_SPECIAL = 95,
	PYHOST_BREAKER_OFFSET = 24,
	PYHOST_CALLS_TO_DO = 4,
	PYHOST_WHENCE_OFFSET = 40,
	PYHOST_WHENCE_EXEC = 5,
	PYHOST_MAIN_THREAD_ONLY = 1,
	PYHOST_THREAD_ID_OFFSET = 152, // of thread_id in PyThreadState
	PYHOST_LONG_SUBCLASS = 1 << 24,
	PYHOST_LIST_SUBCLASS = 1 << 25,
	PYHOST_TUPLE_SUBCLASS = 1 << 26,
	PYHOST_BYTES_SUBCLASS = 1 << 27,
	PYHOST_UNICODE_SUBCLASS = 1 << 28,
	PYHOST_DICT_SUBCLASS = 1 << 29,
	// What the macros Py_TYPE, Py_SIZE, PyFloat_AS_DOUBLE and Py*_GET_ITEM read, counted
	// from the end of an object's head, which is longer in the free-threaded build.
	PYHOST_TYPE_OFFSET = -8,
	PYHOST_LENGTH_OFFSET = 0,
	PYHOST_FLOAT_OFFSET = 0,
	PYHOST_LIST_ITEMS_OFFSET = 8,
	PYHOST_TUPLE_ITEMS_OFFSET = 16,
	// What PyUnicode_IS_COMPACT_ASCII and PyUnicode_DATA read.
	PYHOST_STR_STATE_OFFSET = 16,
	PYHOST_ASCII_OFFSET = 24,
	PYHOST_COMPACT_ASCII = 0x60,
	PYHOST_COMPACT_ASCII_FREE_THREADED = 0x1800,
	PYHOST_BF_GETBUFFER = 1,
	PYHOST_BF_RELEASEBUFFER = 2,
	PYHOST_BUF_CONTIGUOUS_FORMAT = 0x3c,
	PYHOST_DISALLOW_INSTANTIATION = 1 << 7,
	PYHOST_IMMUTABLE_TYPE = 1 << 8,
};

// X(type, name)
#define PYHOST_DATA(X) \
	X(_PyRuntimeState, _PyRuntime) \
	X(PyTypeObject, PyCode_Type) \
	X(PyTypeObject, PyCoro_Type) \
	X(PyObject *, PyExc_EOFError) \
	X(PyObject *, PyExc_BaseExceptionGroup) \
	X(PyTypeObject, PyFrame_Type) \
	X(const unsigned long, Py_Version) \
	X(PyObject, _Py_NoneStruct) \
	X(PyTypeObject, PyBool_Type) \
	X(PyTypeObject, PyByteArray_Type) \
	X(PyTypeObject, PyFloat_Type) \
	X(PyTypeObject, PyLong_Type) \
	X(PyObject *, PyExc_BaseException) \
	X(PyObject *, PyExc_KeyboardInterrupt) \
	X(PyObject *, PyExc_NameError) \
	X(PyObject *, PyExc_SystemExit) \
	X(PyObject *, PyExc_RuntimeError) \
	X(PyObject *, PyExc_ValueError) \
	X(PyLongObject, _Py_TrueStruct) \
	X(PyTypeObject, PyDict_Type) \
	X(PyTypeObject, PyFrozenSet_Type) \
	X(PyTypeObject, PySet_Type) \
	X(PyTypeObject, PyTuple_Type) \
	X(PyTypeObject, PyUnicode_Type)

// X(result, name, parameters)
#define PYHOST_VARIADICS(X) \
	X(int, PyArg_ParseTuple, (PyObject *, const char *, ...)) \
	X(PyObject *, PyObject_CallFunction, (PyObject *, const char *, ...)) \
	X(PyObject *, PyErr_Format, (PyObject *, const char *, ...)) \
	X(int, PySys_Audit, (const char *, const char *, ...)) \
	X(PyObject *, Py_BuildValue, (const char *, ...))

// X(result, name, parameters, arguments)
#define PYHOST_FUNCTIONS(X) \
	X(void, PyPreConfig_InitIsolatedConfig, (PyPreConfig *c), (c)) \
	X(PyStatus, Py_PreInitialize, (const PyPreConfig *c), (c)) \
	X(void, PyConfig_InitPythonConfig, (PyConfig *c), (c)) \
	X(PyObject *, PyImport_AddModuleRef, (const char *n), (n)) \
	X(void *, PyCapsule_GetPointer, (PyObject *o, const char *n), (o, n)) \
	X(PyObject *, PyContextVar_New, (const char *n, PyObject *d), (n, d)) \
	X(int, PyContextVar_Get, (PyObject *v, PyObject *d, PyObject **o), (v, d, o)) \
	X(PyModuleDef *, PyModule_GetDef, (PyObject *m), (m)) \
	X(void *, PyType_GetSlot, (PyTypeObject *t, int slot), (t, slot)) \
	X(PyObject *, PyCMethod_New, (PyMethodDef *m, PyObject *self, PyObject *mod, PyTypeObject *c), (m, self, mod, c)) \
	X(PyInterpreterState *, PyThreadState_GetInterpreter, (PyThreadState *t), (t)) \
	X(PyThreadState *, PyGILState_GetThisThreadState, (void), ()) \
	X(PyThreadState *, PyThreadState_Swap, (PyThreadState *t), (t)) \
	X(PyInterpreterState *, PyInterpreterState_Head, (void), ()) \
	X(PyInterpreterState *, PyInterpreterState_Main, (void), ()) \
	X(int, PyErr_SetInterruptEx, (int number), (number)) \
	X(PyObject *, PyNumber_Index, (PyObject *o), (o)) \
	X(int, PyObject_AsFileDescriptor, (PyObject *o), (o)) \
	X(void, PyMutex_Lock, (PyMutex *m), (m)) \
	X(void, PyMutex_Unlock, (PyMutex *m), (m)) \
	X(void, _PyEval_StopTheWorld, (PyInterpreterState *i), (i)) \
	X(void, _PyEval_StartTheWorld, (PyInterpreterState *i), (i)) \
	X(int, _Py_HandlePending, (PyThreadState *t), (t)) \
	X(void, PyErr_WriteUnraisable, (PyObject *o), (o)) \
	X(PyObject *, PyThreadState_GetDict, (void), ()) \
	X(int, PyUnicode_FSConverter, (PyObject *o, void *to), (o, to)) \
	X(PyInterpreterState *, PyInterpreterState_Next, (PyInterpreterState *i), (i)) \
	X(PyObject *, PyList_AsTuple, (PyObject *o), (o)) \
	X(PyObject *, PyBytes_FromObject, (PyObject *o), (o)) \
	X(PyObject *, PyModule_New, (const char *n), (n)) \
	X(PyObject *, PyModule_GetDict, (PyObject *m), (m)) \
	X(int, Py_IsInitialized, (void), ()) \
	X(PyThreadState *, PyThreadState_GetUnchecked, (void), ()) \
	X(int, PyTraceMalloc_Untrack, (unsigned int domain, uintptr_t p), (domain, p)) \
	X(int, PySys_AddAuditHook, (int (*f)(const char *, PyObject *, void *), void *a), (f, a)) \
	X(int, PySys_AuditTuple, (const char *e, PyObject *a), (e, a)) \
	X(int, PyFile_SetOpenCodeHook, (PyObject *(*f)(PyObject *, void *), void *a), (f, a)) \
	X(void, PyEval_SetTrace, (Py_tracefunc f, PyObject *o), (f, o)) \
	X(void, PyEval_SetTraceAllThreads, (Py_tracefunc f, PyObject *o), (f, o)) \
	X(void, PyEval_SetProfile, (Py_tracefunc f, PyObject *o), (f, o)) \
	X(void, PyEval_SetProfileAllThreads, (Py_tracefunc f, PyObject *o), (f, o)) \
	X(void, PyThreadState_EnterTracing, (PyThreadState *t), (t)) \
	X(void, PyThreadState_LeaveTracing, (PyThreadState *t), (t)) \
	X(int, PyFrame_GetLineNumber, (PyFrameObject *f), (f)) \
	X(int, PyFrame_GetLasti, (PyFrameObject *f), (f)) \
	X(PyObject *, PyCFunction_GetSelf, (PyObject *f), (f)) \
	X(PyObject *, PyCapsule_New, (void *p, const char *n, void (*d)(PyObject *)), (p, n, d)) \
	X(PyObject *, PyErr_GetHandledException, (void), ()) \
	X(void, PyErr_SetObject, (PyObject *t, PyObject *e), (t, e)) \
	X(PyObject *, PyImport_ImportModuleAttrString, (const char *m, const char *a), (m, a)) \
	X(int, PyObject_SetAttrString, (PyObject *o, const char *n, PyObject *v), (o, n, v)) \
	X(PyObject *, PyObject_Str, (PyObject *o), (o)) \
	X(PyObject *, PyUnicode_EncodeFSDefault, (PyObject *o), (o)) \
	X(PyInitConfig *, PyInitConfig_Create, (void), ()) \
	X(void, PyInitConfig_Free, (PyInitConfig *c), (c)) \
	X(int, PyInitConfig_GetError, (PyInitConfig *c, const char **m), (c, m)) \
	X(int, PyInitConfig_SetInt, (PyInitConfig *c, const char *k, int64_t v), (c, k, v)) \
	X(int, PyInitConfig_SetStr, (PyInitConfig *c, const char *k, const char *v), (c, k, v)) \
	X(int, PyInitConfig_SetStrList, (PyInitConfig *c, const char *k, size_t n, char *const *v), (c, k, n, v)) \
	X(int, Py_InitializeFromInitConfig, (PyInitConfig *c), (c)) \
	X(void, _PyPathConfig_ClearGlobal, (void), ()) \
	X(int, Py_FinalizeEx, (void), ()) \
	X(PyStatus, Py_NewInterpreterFromConfig, (PyThreadState **t, const PyInterpreterConfig *c), (t, c)) \
	X(void, Py_EndInterpreter, (PyThreadState *t), (t)) \
	X(int, PyUnstable_AtExit, (PyInterpreterState *i, void (*f)(void *), void *a), (i, f, a)) \
	X(PyInterpreterState *, PyInterpreterState_Get, (void), ()) \
	X(int64_t, PyInterpreterState_GetID, (PyInterpreterState *i), (i)) \
	X(PyThreadState *, PyInterpreterState_ThreadHead, (PyInterpreterState *i), (i)) \
	X(PyThreadState *, PyThreadState_Next, (PyThreadState *t), (t)) \
	X(PyThreadState *, PyThreadState_New, (PyInterpreterState *i), (i)) \
	X(PyThreadState *, PyThreadState_Get, (void), ()) \
	X(PyFrameObject *, PyThreadState_GetFrame, (PyThreadState *t), (t)) \
	X(PyCodeObject *, PyFrame_GetCode, (PyFrameObject *f), (f)) \
	X(void, PyThreadState_Clear, (PyThreadState *t), (t)) \
	X(void, PyThreadState_Delete, (PyThreadState *t), (t)) \
	X(void, PyThreadState_DeleteCurrent, (void), ()) \
	X(int, PyThreadState_SetAsyncExc, (unsigned long id, PyObject *e), (id, e)) \
	X(PyThreadState *, PyEval_SaveThread, (void), ()) \
	X(void, PyEval_RestoreThread, (PyThreadState *t), (t)) \
	X(int, _PyEval_AddPendingCall, (PyInterpreterState *i, int (*f)(void *), void *a, int flags), (i, f, a, flags)) \
	X(PyObject *, Py_CompileStringExFlags, (const char *s, const char *f, int start, PyCompilerFlags *flags, int o), (s, f, start, flags, o)) \
	X(PyObject *, PyMarshal_ReadObjectFromString, (const char *s, Py_ssize_t n), (s, n)) \
	X(PyObject *, PyMarshal_WriteObjectToString, (PyObject *o, int version), (o, version)) \
	X(int, PyDict_SetItemString, (PyObject *d, const char *k, PyObject *v), (d, k, v)) \
	X(PyObject *, PyRun_StringFlags, (const char *s, int m, PyObject *g, PyObject *l, PyCompilerFlags *f), (s, m, g, l, f)) \
	X(PyObject *, PyEval_EvalCode, (PyObject *c, PyObject *g, PyObject *l), (c, g, l)) \
	X(int, PyErr_CheckSignals, (void), ()) \
	X(void, PyErr_Clear, (void), ()) \
	X(PyObject *, PyErr_GetRaisedException, (void), ()) \
	X(PyObject *, PyErr_NewException, (const char *n, PyObject *b, PyObject *d), (n, b, d)) \
	X(PyObject *, PyErr_NoMemory, (void), ()) \
	X(void, PyErr_SetNone, (PyObject *e), (e)) \
	X(PyObject *, PyImport_GetModule, (PyObject *n), (n)) \
	X(PyObject *, PyImport_Import, (PyObject *n), (n)) \
	X(void, Py_DecRef, (PyObject *o), (o)) \
	X(PyObject *, Py_NewRef, (PyObject *o), (o)) \
	X(PyTypeObject *, Py_TYPE, (PyObject *o), (o)) \
	X(unsigned long, PyType_GetFlags, (PyTypeObject *t), (t)) \
	X(PyObject *, PyType_GetFullyQualifiedName, (PyTypeObject *t), (t)) \
	X(int, PyType_IsSubtype, (PyTypeObject *a, PyTypeObject *b), (a, b)) \
	X(PyObject *, PyObject_CallObject, (PyObject *f, PyObject *a), (f, a)) \
	X(PyObject *, PyObject_GetAttr, (PyObject *o, PyObject *n), (o, n)) \
	X(PyObject *, PyObject_GetAttrString, (PyObject *o, const char *n), (o, n)) \
	X(int, PyObject_IsSubclass, (PyObject *a, PyObject *b), (a, b)) \
	X(int, PyObject_IsTrue, (PyObject *o), (o)) \
	X(PyObject *, PyObject_Vectorcall, (PyObject *f, PyObject *const *a, size_t n, PyObject *k), (f, a, n, k)) \
	X(PyCFunction, PyCFunction_GetFunction, (PyObject *f), (f)) \
	X(PyObject *, PyCFunction_NewEx, (PyMethodDef *m, PyObject *self, PyObject *mod), (m, self, mod)) \
	X(PyObject *, PyBool_FromLong, (long v), (v)) \
	X(PyObject *, PyLong_FromLongLong, (long long v), (v)) \
	X(long long, PyLong_AsLongLongAndOverflow, (PyObject *o, int *over), (o, over)) \
	X(PyObject *, PyLong_FromUnicodeObject, (PyObject *o, int base), (o, base)) \
	X(PyObject *, PyNumber_ToBase, (PyObject *o, int base), (o, base)) \
	X(PyObject *, PyFloat_FromDouble, (double v), (v)) \
	X(double, PyFloat_AsDouble, (PyObject *o), (o)) \
	X(PyObject *, PyUnicode_FromStringAndSize, (const char *s, Py_ssize_t n), (s, n)) \
	X(const char *, PyUnicode_AsUTF8AndSize, (PyObject *o, Py_ssize_t *n), (o, n)) \
	X(PyObject *, PyUnicode_InternFromString, (const char *s), (s)) \
	X(PyObject *, PyBytes_FromStringAndSize, (const char *s, Py_ssize_t n), (s, n)) \
	X(int, PyBytes_AsStringAndSize, (PyObject *o, char **s, Py_ssize_t *n), (o, s, n)) \
	X(char *, PyByteArray_AsString, (PyObject *o), (o)) \
	X(Py_ssize_t, PyByteArray_Size, (PyObject *o), (o)) \
	X(PyObject *, PyList_New, (Py_ssize_t n), (n)) \
	X(Py_ssize_t, PyList_Size, (PyObject *o), (o)) \
	X(PyObject *, PyList_GetItem, (PyObject *o, Py_ssize_t i), (o, i)) \
	X(int, PyList_SetItem, (PyObject *o, Py_ssize_t i, PyObject *v), (o, i, v)) \
	X(PyObject *, PyTuple_New, (Py_ssize_t n), (n)) \
	X(Py_ssize_t, PyTuple_Size, (PyObject *o), (o)) \
	X(PyObject *, PyTuple_GetItem, (PyObject *o, Py_ssize_t i), (o, i)) \
	X(int, PyTuple_SetItem, (PyObject *o, Py_ssize_t i, PyObject *v), (o, i, v)) \
	X(void, PyMem_GetAllocator, (PyMemAllocatorDomain d, PyMemAllocatorEx *a), (d, a)) \
	X(void, PyMem_SetAllocator, (PyMemAllocatorDomain d, PyMemAllocatorEx *a), (d, a)) \
	X(void, PyObject_GetArenaAllocator, (PyObjectArenaAllocator *a), (a)) \
	X(void, PyObject_SetArenaAllocator, (PyObjectArenaAllocator *a), (a)) \
	X(PyObject *, PyDict_New, (void), ()) \
	X(Py_ssize_t, PyDict_Size, (PyObject *o), (o)) \
	X(int, PyDict_GetItemRef, (PyObject *o, PyObject *k, PyObject **v), (o, k, v)) \
	X(int, PyDict_SetItem, (PyObject *o, PyObject *k, PyObject *v), (o, k, v)) \
	X(int, PyDict_Next, (PyObject *o, Py_ssize_t *at, PyObject **k, PyObject **v), (o, at, k, v)) \
	X(PyObject *, PyDict_Copy, (PyObject *o), (o)) \
	X(void, PyDict_Clear, (PyObject *o), (o)) \
	X(PyObject *, PyDict_GetItemString, (PyObject *o, const char *k), (o, k)) \
	X(int, PyDict_Pop, (PyObject *o, PyObject *k, PyObject **v), (o, k, v)) \
	X(PyObject *, PyErr_Occurred, (void), ()) \
	X(void, PyErr_SetRaisedException, (PyObject *e), (e)) \
	X(PyObject *, PyFrozenSet_New, (PyObject *o), (o)) \
	X(int, PyList_SetSlice, (PyObject *o, Py_ssize_t from, Py_ssize_t to, PyObject *v), (o, from, to, v)) \
	X(int, PyList_Append, (PyObject *o, PyObject *v), (o, v)) \
	X(void, PyObject_GC_Track, (void *o), (o)) \
	X(void, PyObject_GC_UnTrack, (void *o), (o)) \
	X(PyObject *, PyObject_GetItem, (PyObject *o, PyObject *k), (o, k)) \
	X(Py_ssize_t, PyObject_Size, (PyObject *o), (o)) \
	X(PyObject *, PySequence_List, (PyObject *o), (o)) \
	X(PyObject *, PySet_New, (PyObject *o), (o)) \
	X(void, PyUnicode_InternInPlace, (PyObject **o), (o)) \
	X(int, PyBuffer_FillInfo, (Py_buffer *b, PyObject *o, void *p, Py_ssize_t n, int readonly, int flags), (b, o, p, n, readonly, flags)) \
	X(void, PyBuffer_Release, (Py_buffer *b), (b)) \
	X(PyObject *, PyMemoryView_FromObject, (PyObject *o), (o)) \
	X(int, PyObject_GetBuffer, (PyObject *o, Py_buffer *b, int flags), (o, b, flags)) \
	X(PyObject *, PyType_FromSpec, (PyType_Spec *s), (s)) \
	X(PyObject *, PyType_GenericAlloc, (PyTypeObject *t, Py_ssize_t n), (t, n)) \
	X(PyObject *, PyWeakref_NewRef, (PyObject *o, PyObject *callback), (o, callback))

#endif
