package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
)

// maxNames bounds an interpreter's cache of parsed names.
const maxNames = codec.MaxDynamicNames

// name is "attr.attr" or "module:attr.attr" as pyhost_resolve wants it. The
// strings are cached, not the function, so that redefining it takes effect. They
// come from the interpreter's table of names.
type name []C.uintptr_t

func checkName(text string) error {
	if err := codec.CheckFunction(text); err != nil {
		return messages.NotRun(fmt.Errorf("pyhost: %w", err))
	}
	return nil
}

// parseName returns nil if it has raised an exception.
func parseName(text string) name {
	encoded, err := codec.AppendGlobal(nil, text)
	if err != nil {
		C.py_PyErr_SetNone(*C.pyhost_api.PyExc_NameError)
		return nil
	}
	var parts [C.PYHOST_MAX_NAME_PARTS + 1]C.uintptr_t
	n := C.pyhost_parts(currentValues(), chars(encoded), &parts[0])
	if n < 0 {
		return nil
	}
	return append(name(nil), parts[:n+1]...)
}

// keepName reports whether the interpreter has taken n over.
func (in *interpreter) keepName(text string, n name) bool {
	in.caches.Lock()
	defer in.caches.Unlock()
	room := in.names[text] == nil && len(in.names) < maxNames && len(text) <= codec.MaxNameLength
	if room {
		in.names[strings.Clone(text)] = n
	}
	return room
}

func (n name) free() {
	for i := range n {
		decref(*(**C.PyObject)(unsafe.Pointer(&n[i])))
	}
}

// handle passes a pointer as an integer, which cgo does not stop to check.
func handle(o *C.PyObject) C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(o))) }

// lookup returns a new reference, or nil if it has raised an exception.
func lookup(globals *C.PyObject, text string) *C.PyObject {
	n := parseName(text)
	if n == nil {
		return nil
	}
	defer n.free()
	return C.pyhost_resolve(handle(globals), &n[0])
}
