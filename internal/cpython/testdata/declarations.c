// Compiles only if api.h agrees with CPython's headers.
#define Py_BUILD_CORE_MODULE
#include <Python.h>
#include <marshal.h>
#include <opcode_ids.h>
#include <internal/pycore_ceval.h>
#include <internal/pycore_initconfig.h>
#include <internal/pycore_pathconfig.h>
#include <internal/pycore_pystate.h>
#include <internal/pycore_runtime.h>

// The headers have macros in front of some exported functions.
#undef PyCFunction_NewEx
#undef PyMutex_Lock
#undef PyMutex_Unlock
#undef Py_NewRef
#undef Py_TYPE

#include "glue.h"

#define SAME(a, b) _Static_assert((a) == (b), #a " is not " #b);
#define SAME_TYPE(a, b) _Static_assert(__builtin_types_compatible_p(a, b), #a " is not " #b);

#define X(type, name) SAME_TYPE(__typeof__(name), type)
PYHOST_DATA(X)
#undef X
#define X(result, name, parameters, ...) SAME_TYPE(__typeof__(name), result parameters)
PYHOST_VARIADICS(X)
PYHOST_FUNCTIONS(X)

#define FIELD(ours, theirs, field) \
	SAME(sizeof(struct ours), sizeof(theirs)) \
	SAME(offsetof(struct ours, field), offsetof(theirs, field)) \
	SAME(sizeof(((struct ours *)0)->field), sizeof(((theirs *)0)->field))

FIELD(pyhost_status, PyStatus, err_msg)
FIELD(pyhost_interpreter_config, PyInterpreterConfig, use_main_obmalloc)
FIELD(pyhost_interpreter_config, PyInterpreterConfig, allow_threads)
FIELD(pyhost_interpreter_config, PyInterpreterConfig, allow_daemon_threads)
FIELD(pyhost_interpreter_config, PyInterpreterConfig, check_multi_interp_extensions)
FIELD(pyhost_interpreter_config, PyInterpreterConfig, gil)
FIELD(pyhost_preconfig, PyPreConfig, parse_argv)
FIELD(pyhost_preconfig, PyPreConfig, isolated)
FIELD(pyhost_preconfig, PyPreConfig, use_environment)
FIELD(pyhost_preconfig, PyPreConfig, configure_locale)
FIELD(pyhost_preconfig, PyPreConfig, coerce_c_locale)
FIELD(pyhost_preconfig, PyPreConfig, coerce_c_locale_warn)
FIELD(pyhost_preconfig, PyPreConfig, utf8_mode)
FIELD(pyhost_preconfig, PyPreConfig, dev_mode)
FIELD(pyhost_preconfig, PyPreConfig, allocator)
FIELD(pyhost_method, PyMethodDef, ml_name)
FIELD(pyhost_method, PyMethodDef, ml_meth)
FIELD(pyhost_method, PyMethodDef, ml_flags)
FIELD(pyhost_method, PyMethodDef, ml_doc)

SAME(PYHOST_THREAD_ID_OFFSET, offsetof(PyThreadState, thread_id))
SAME(PYHOST_SHARED_GIL, PyInterpreterConfig_SHARED_GIL)
SAME(PYHOST_OWN_GIL, PyInterpreterConfig_OWN_GIL)
SAME(PYHOST_MARSHAL_VERSION, Py_MARSHAL_VERSION)
SAME(PYHOST_FILE_INPUT, Py_file_input)
SAME(PYHOST_EVAL_INPUT, Py_eval_input)
SAME(PYHOST_MAIN_THREAD_ONLY, _Py_PENDING_MAINTHREADONLY)
SAME(PYHOST_METH_O, METH_O)
SAME(PYHOST_METH_METHOD, METH_METHOD)
SAME(PYHOST_TP_METHODS, Py_tp_methods)
SAME(PYHOST_MOD_MULTIPLE_INTERPRETERS, Py_mod_multiple_interpreters)
SAME(sizeof(PyObject) + offsetof(struct pyhost_module_def, methods), offsetof(PyModuleDef, m_methods))
SAME(sizeof(PyObject) + offsetof(struct pyhost_module_def, slots), offsetof(PyModuleDef, m_slots))
SAME(offsetof(struct pyhost_type_slot, pfunc), offsetof(PyModuleDef_Slot, value))
SAME(PYHOST_METH_KEYWORDS, METH_KEYWORDS)
SAME(PYHOST_METH_FASTCALL, METH_FASTCALL)
SAME(PYHOST_METH_VARARGS, METH_VARARGS)
SAME(PYHOST_INIT_ISOLATED, _PyConfig_INIT_ISOLATED)
SAME(PYHOST_PROFILEOBJ_OFFSET, offsetof(PyThreadState, c_profileobj))
SAME(PYHOST_TRACEOBJ_OFFSET, offsetof(PyThreadState, c_traceobj))
SAME(PYHOST_OP_CALL, CALL)
SAME(PYHOST_OP_LOAD_ATTR, LOAD_ATTR)
SAME(PYHOST_OP_LOAD_SPECIAL, LOAD_SPECIAL)
SAME(PYHOST_BREAKER_OFFSET, offsetof(PyThreadState, eval_breaker))
SAME(PYHOST_CALLS_TO_DO, _PY_CALLS_TO_DO_BIT)
SAME(PYHOST_WHENCE_OFFSET, offsetof(PyThreadState, _whence))
SAME(PYHOST_WHENCE_EXEC, _PyThreadState_WHENCE_EXEC)
SAME(PYHOST_LONG_SUBCLASS, Py_TPFLAGS_LONG_SUBCLASS)
SAME(PYHOST_LIST_SUBCLASS, Py_TPFLAGS_LIST_SUBCLASS)
SAME(PYHOST_TUPLE_SUBCLASS, Py_TPFLAGS_TUPLE_SUBCLASS)
SAME(PYHOST_BYTES_SUBCLASS, Py_TPFLAGS_BYTES_SUBCLASS)
SAME(PYHOST_UNICODE_SUBCLASS, Py_TPFLAGS_UNICODE_SUBCLASS)
SAME(PYHOST_DICT_SUBCLASS, Py_TPFLAGS_DICT_SUBCLASS)

SAME(sizeof(PyObject) + PYHOST_TYPE_OFFSET, offsetof(PyObject, ob_type))
SAME(sizeof(PyObject) + PYHOST_LENGTH_OFFSET, offsetof(PyVarObject, ob_size))
SAME(sizeof(PyObject) + PYHOST_FLOAT_OFFSET, offsetof(PyFloatObject, ob_fval))
SAME(sizeof(PyObject) + PYHOST_LIST_ITEMS_OFFSET, offsetof(PyListObject, ob_item))
SAME(sizeof(PyObject) + PYHOST_TUPLE_ITEMS_OFFSET, offsetof(PyTupleObject, ob_item))
SAME(sizeof(PyObject) + PYHOST_LENGTH_OFFSET, offsetof(PyASCIIObject, length))
SAME(sizeof(PyObject) + PYHOST_STR_STATE_OFFSET, offsetof(PyASCIIObject, state))
SAME(sizeof(PyObject) + PYHOST_ASCII_OFFSET, sizeof(PyASCIIObject))
FIELD(pyhost_buffer, Py_buffer, buf)
FIELD(pyhost_buffer, Py_buffer, obj)
FIELD(pyhost_buffer, Py_buffer, len)
FIELD(pyhost_buffer, Py_buffer, itemsize)
FIELD(pyhost_buffer, Py_buffer, readonly)
FIELD(pyhost_buffer, Py_buffer, format)
FIELD(pyhost_buffer, Py_buffer, shape)
FIELD(pyhost_allocator, PyMemAllocatorEx, calloc)
FIELD(pyhost_allocator, PyMemAllocatorEx, realloc)
FIELD(pyhost_allocator, PyMemAllocatorEx, free)
FIELD(pyhost_arena_allocator, PyObjectArenaAllocator, alloc)
FIELD(pyhost_arena_allocator, PyObjectArenaAllocator, free)
SAME(PYHOST_DOMAIN_RAW, PYMEM_DOMAIN_RAW)
FIELD(pyhost_type_slot, PyType_Slot, pfunc)
FIELD(pyhost_type_spec, PyType_Spec, basicsize)
FIELD(pyhost_type_spec, PyType_Spec, flags)
FIELD(pyhost_type_spec, PyType_Spec, slots)
SAME(sizeof(PyMutex), sizeof(((pyhost_values *)0)->names_lock))
SAME(PYHOST_BF_GETBUFFER, Py_bf_getbuffer)
SAME(PYHOST_BF_RELEASEBUFFER, Py_bf_releasebuffer)
SAME(PYHOST_BUF_CONTIGUOUS_FORMAT, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
SAME(PYHOST_DISALLOW_INSTANTIATION, Py_TPFLAGS_DISALLOW_INSTANTIATION)
SAME(PYHOST_IMMUTABLE_TYPE, Py_TPFLAGS_IMMUTABLETYPE)

// The two sides of the codec have the same limits.
SAME(PYHOST_MAX_DEPTH, GO_MAX_DEPTH)
SAME(PYHOST_MAX_SIZE, GO_MAX_SIZE)
SAME(PYHOST_MAX_NAMES, GO_MAX_NAMES)
SAME(PYHOST_MAX_DYNAMIC_NAMES, GO_MAX_DYNAMIC_NAMES)
SAME(PYHOST_MAX_NAME_LENGTH, GO_MAX_NAME_LENGTH)
SAME(PYHOST_MAX_NAME_PARTS, GO_MAX_NAME_PARTS)
