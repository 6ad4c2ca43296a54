package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/pyhost/pyhost/messages"
)

// maxNames bounds an interpreter's cache of parsed names.
const maxNames = 4096

// name is "attr.attr" or "module:attr.attr" as pyhost_resolve wants it. The
// strings are cached, not the function, so that redefining it takes effect.
type name []C.uintptr_t

func checkName(text string) error {
	module, attrs, qualified := strings.Cut(text, ":")
	if !qualified {
		attrs = text
	}
	if module == "" || slices.Contains(strings.Split(attrs, "."), "") || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return messages.NotRun(fmt.Errorf(`pyhost: %q is not a function name; want "name" or "module:qualname"`, text))
	}
	return nil
}

// parseName returns nil if it has raised an exception.
func parseName(text string) name {
	module, attrs, qualified := strings.Cut(text, ":")
	parts := strings.FieldsFunc(attrs, func(r rune) bool { return r == '.' })
	var n name
	if qualified {
		parts = append([]string{module}, parts...)
	} else {
		n, parts = name{0}, strings.Split(text, ".")
	}
	var cs cStrings
	defer cs.free()
	for _, part := range parts {
		s := C.py_PyUnicode_InternFromString(cs.add(part))
		if s == nil {
			n.free()
			return nil
		}
		n = append(n, handle(s))
	}
	return append(n, 0)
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
