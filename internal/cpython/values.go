package cpython

// #include "glue.h"
import "C"

import (
	_ "embed"
	"unsafe"

	"github.com/pyhost/pyhost/internal/codec"
)

// These need the GIL. As in the C API, a nil object or a false means that an
// exception is set.

//go:embed values.py
var valuesSource string

//export pyhostLoadHelper
func pyhostLoadHelper() *C.PyObject {
	return currentInterpreter().loadModule("values.py", valuesSource)
}

func (in *interpreter) openValues() {
	in.values = (*C.pyhost_values)(C.calloc(1, C.sizeof_pyhost_values))
	in.cell = (*C.pyhost_cell)(C.calloc(1, C.sizeof_pyhost_cell))
	in.cell.values = in.values
}

// closeValues drops every reference that the codec holds.
func (in *interpreter) closeValues(alone bool) {
	v := in.values
	in.values, in.cell.values = nil, nil // finalizers may call Go
	C.pyhost_free_values(v)
	if alone { // or a daemon thread may be in the middle of a conversion
		C.free(unsafe.Pointer(v))
	}
}

// currentValues is nil in an interpreter that is not ours, or not open.
func currentValues() *C.pyhost_values {
	if in := currentInterpreter(); in != nil {
		return in.values
	}
	return nil
}

// flatten encodes o, which it takes over, into buf or a larger buffer.
func flatten(o *C.PyObject, buf []byte) ([]byte, bool) {
	return collect(C.pyhost_flatten(currentValues(), o, nil, chars(buf), C.size_t(cap(buf))), buf)
}

// flattenFor is flatten for a cargo that in has claimed. cargo may be nil.
func (in *interpreter) flattenFor(cargo *codec.Cargo, o *C.PyObject, buf []byte) ([]byte, bool) {
	return deliver(cargo, C.pyhost_flatten(in.values, o, shape(cargo), chars(buf), C.size_t(cap(buf))), buf)
}

// buildFor builds one value, and unloads a cargo that in has claimed. cargo may be nil.
func (in *interpreter) buildFor(cargo *codec.Cargo, data []byte) *C.PyObject {
	var built C.int
	defer func() { unload(cargo, built) }()
	return C.pyhost_enter_build(in.values, chars(data), &built)
}

// applyFor is buildFor for a call, whose arguments data has.
func (in *interpreter) applyFor(cargo *codec.Cargo, n name, data []byte) *C.PyObject {
	var built C.int
	defer func() { unload(cargo, built) }()
	return C.pyhost_enter_apply(in.values, &n[0], chars(data), &built)
}

// unload sets the exception aside, because releasing may run Python code.
func unload(cargo *codec.Cargo, built C.int) {
	if cargo != nil {
		raised := C.py_PyErr_GetRaisedException()
		cargo.Unload(int(built))
		C.py_PyErr_SetRaisedException(raised)
	}
}

func shape(cargo *codec.Cargo) *C.char {
	if cargo == nil {
		return nil
	}
	return chars(cargo.Shape)
}

func deliver(cargo *codec.Cargo, r C.pyhost_result, buf []byte) ([]byte, bool) {
	buf, ok := collect(r, buf)
	if ok && cargo != nil {
		cargo.Deliver(buf)
	}
	return buf, ok
}

func collect(r C.pyhost_result, buf []byte) ([]byte, bool) {
	switch {
	case r.len < 0:
		return buf, false
	case r.spill == nil:
		return buf[:r.len], true
	}
	return collectSpill(r, buf), true
}

func collectSpill(r C.pyhost_result, buf []byte) []byte {
	defer C.pyhost_free_spill(r.spill)
	return copySpill(r.spill, r.len, buf)
}

// copySpill needs no GIL: what the gaps point into is kept in place. Only an
// array's items can change meanwhile, as they can under numpy's own copies.
func copySpill(spill *C.pyhost_spill, n C.Py_ssize_t, buf []byte) []byte {
	view := func(p *C.char, n C.size_t) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), n) }
	gaps := make([]codec.Gap, spill.gap_count)
	for i, gap := range unsafe.Slice(spill.gaps, spill.gap_count) {
		if gaps[i].At = int(gap.at); gap.body != nil {
			gaps[i].Body = view(gap.body, gap.to)
		} else {
			gaps[i].From, gaps[i].To = int(gap.from), int(gap.to)
		}
	}
	return codec.Fill(buf, view(spill.buf, C.size_t(n)), gaps)
}
