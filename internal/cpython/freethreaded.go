package cpython

// #include "glue.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/pyhost/pyhost/internal/pymem"
)

// The offsets of an interpreter's GIL, and there of the count that says that an extension or a flag has turned it on.
var gilAt, gilEnabledAt uint64

func setABI(offsets pymem.Offsets) {
	abi := &C.pyhost_abi
	abi.head, abi.compact_ascii = C.size_t(offsets.Entries["pyobject.size"]), C.PYHOST_COMPACT_ASCII
	if offsets.FreeThreaded {
		abi.free_threaded, abi.compact_ascii = 1, C.PYHOST_COMPACT_ASCII_FREE_THREADED
		gilAt, gilEnabledAt = offsets.Entries["interpreter_state.ceval_gil"], offsets.Entries["interpreter_state.gil_runtime_state_enabled"]
	}
}

func freeThreaded() bool { return C.pyhost_abi.free_threaded != 0 }

// StopOthers gives the attached thread what a GIL would: until resume, each other
// thread of the interpreter is detached, or stands at a check. No Python code may run meanwhile.
func (in *interpreter) StopOthers() (resume func()) {
	if !freeThreaded() {
		return func() {}
	}
	C.py__PyEval_StopTheWorld(in.state)
	return func() { C.py__PyEval_StartTheWorld(in.state) }
}

func (*interpreter) LeavesObjects() bool { return freeThreaded() }

func (in *interpreter) Unlocked() bool {
	if !freeThreaded() {
		return false
	}
	gil := *(*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(in.state), gilAt))
	return atomic.LoadInt32((*int32)(unsafe.Add(gil, gilEnabledAt))) == 0
}

// Tidy runs signal handlers. Without a GIL it also frees the objects that other threads have dropped
// last, since CPython leaves each to the thread that made it.
func (*thread) Tidy() {
	if C.py__Py_HandlePending(C.py_PyThreadState_Get()) < 0 {
		C.py_PyErr_WriteUnraisable(nil)
	}
}
