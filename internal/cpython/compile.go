package cpython

// #include "glue.h"
import "C"

import (
	"strings"
	"unsafe"
)

// compileSource avoids the built-in compile where it can: its first call makes
// all the classes of the module ast, which is a tenth of an interpreter's start.
func (in *interpreter) compileSource(source, file, mode string) *C.PyObject {
	// A C string would end at a NUL, which is to be an error. And without a GIL, only the built-in lets constants be freed.
	if strings.ContainsRune(source, 0) || freeThreaded() {
		const noFlags, inheritNone = 0, true
		return call(in.compile, build([]byte(source), file, mode, noFlags, inheritNone))
	}
	return compileText(source, file, mode)
}

func compileText(source, file, mode string) *C.PyObject {
	start := C.int(C.PYHOST_FILE_INPUT)
	if mode == "eval" {
		start = C.PYHOST_EVAL_INPUT
	}
	var cs cStrings
	defer cs.free()
	return C.py_Py_CompileStringExFlags(cs.add(source), cs.add(file), start, nil, -1)
}

// compileOwn compiles each of pyhost's files once for all of a runtime's interpreters.
func (in *interpreter) compileOwn(source, file, mode string) *C.PyObject {
	defer C.pyhost_swap_compiling_own(0)
	C.pyhost_swap_compiling_own(1)
	if found, ok := in.engine.compiled.Load(file); ok {
		data := found.([]byte)
		return C.py_PyMarshal_ReadObjectFromString(chars(data), C.Py_ssize_t(len(data)))
	}
	code := compileText(source, file, mode)
	if code == nil {
		return nil
	}
	C.pyhost_swap_compiling_own(1)
	marshalled := C.py_PyMarshal_WriteObjectToString(code, C.PYHOST_MARSHAL_VERSION)
	defer decref(marshalled)
	var data *C.char
	var n C.Py_ssize_t
	if marshalled != nil && C.py_PyBytes_AsStringAndSize(marshalled, &data, &n) == 0 {
		in.engine.compiled.Store(file, C.GoBytes(unsafe.Pointer(data), C.int(n)))
	}
	C.py_PyErr_Clear() // at worst it is compiled again
	return code
}
