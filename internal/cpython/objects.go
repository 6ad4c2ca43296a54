package cpython

// #include "glue.h"
import "C"

import (
	"unsafe"

	"github.com/pyhost/pyhost/internal/codec"
)

// These serve the slow paths. They need the GIL. As in the C API, a nil object
// means that an exception is set, and each passes a nil argument through.

func decref(objects ...*C.PyObject) {
	for _, o := range objects {
		C.py_Py_DecRef(o)
	}
}

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

// build makes a tuple of Go values.
func build(values ...any) *C.PyObject {
	data, err := codec.AppendArgs(nil, values...)
	if err != nil { // the size limit: we choose the types
		return C.py_PyErr_NoMemory()
	}
	return C.pyhost_build(currentValues(), chars(data), nil)
}

// call calls function with a tuple, which it takes over.
func call(function, args *C.PyObject) *C.PyObject {
	defer decref(args)
	if function == nil || args == nil {
		return nil
	}
	return C.py_PyObject_CallObject(function, args)
}

// callIn calls one of a module's functions with first, which it takes over,
// and then Go values.
func callIn(globals *C.PyObject, function string, first *C.PyObject, rest ...any) *C.PyObject {
	defer decref(first)
	if globals == nil || first == nil {
		return nil
	}
	args := build(append([]any{nil}, rest...)...)
	if args == nil {
		return nil
	}
	C.py_PyTuple_SetItem(args, 0, C.py_Py_NewRef(first))
	f := lookup(globals, function)
	defer decref(f)
	return call(f, args)
}

// evaluate compiles source as bytes, so that a BOM, CRLF or a coding line works
// as it does in a file.
func (in *interpreter) evaluate(globals *C.PyObject, source, file, mode string) *C.PyObject {
	own := globals != in.globals
	compile := in.compileSource
	if own {
		compile = in.compileOwn
	}
	code := compile(source, file, mode)
	if code == nil {
		return nil
	}
	defer decref(code)
	if !own && !audit("exec", code) {
		return nil
	}
	return C.pyhost_eval_code(code, globals)
}

// giveBuiltins is for C code that imports, as warnings.warn and numpy do. It looks
// for them in its caller's globals.
func giveBuiltins(globals *C.PyObject) {
	var cs cStrings
	defer cs.free()
	key, builtins := C.py_PyUnicode_InternFromString(cs.add("__builtins__")), lookup(nil, "builtins:__dict__")
	if key == nil || builtins == nil || C.py_PyDict_SetItem(globals, key, builtins) < 0 {
		C.py_PyErr_Clear() // most code runs without them
	}
	decref(key)
	decref(builtins)
}

// loadModule runs source and returns its globals. It stays out of sys.modules.
func (in *interpreter) loadModule(file, source string) *C.PyObject {
	globals := C.py_PyDict_New()
	if globals == nil {
		return nil
	}
	giveBuiltins(globals)
	result := in.evaluate(globals, source, "<pyhost "+file+">", "exec")
	if result == nil {
		decref(globals)
		return nil
	}
	decref(result)
	return globals
}

// takeExceptionType clears the exception, and names its type without running
// any Python code.
func takeExceptionType() string {
	exception := C.py_PyErr_GetRaisedException()
	defer decref(exception)
	return typeName(exception)
}

func typeName(o *C.PyObject) string {
	if o == nil {
		return "BaseException"
	}
	return text(C.py_PyType_GetFullyQualifiedName(C.py_Py_TYPE(o)))
}

// text takes over o and returns it as a string, or "" after any failure.
func text(o *C.PyObject) string {
	data, _ := flatten(o, nil)
	C.py_PyErr_Clear()
	return codec.DecodeText(data)
}
