package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"unicode"
	"unsafe"

	"github.com/pyhost/pyhost/internal/codec"
)

//export pyhostBuildText
func pyhostBuildText(id C.uint64_t) *C.PyObject {
	text := codec.LongTextOf(uint64(id))
	if text == nil {
		raise(errors.New("pyhost: this process has no such text"))
		return nil
	}
	str, offset := C.py_PyUnicode_New(C.Py_ssize_t(text.Length), C.uint32_t(text.Widest)), C.int(C.PYHOST_WIDE_OFFSET)
	if text.Widest == unicode.MaxASCII {
		offset = C.PYHOST_ASCII_OFFSET
	}
	if str != nil {
		text.Write(C.pyhost_field(unsafe.Pointer(str), offset))
	}
	return str
}
