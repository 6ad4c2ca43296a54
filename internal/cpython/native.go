package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"unsafe"
)

var nativeSink atomic.Pointer[func(token uint64)]

// NativeQueue gives access to CPython's own pending-call queue of an
// interpreter, to compare ours with. add reports whether there was room, and may
// be used from any goroutine until the interpreter starts to close. run receives
// each token with the GIL held; the latest one serves all interpreters.
func NativeQueue(id int64, run func(token uint64)) (add func(token uint64) bool, err error) {
	for _, found := range interpreters.Range {
		if in := found.(*interpreter); in.id == id {
			nativeSink.Store(&run)
			state := C.uintptr_t(uintptr(unsafe.Pointer(in.state)))
			return func(token uint64) bool { return C.pyhost_add_native(state, C.uintptr_t(token)) == 0 }, nil
		}
	}
	return nil, fmt.Errorf("pyhost: CPython has no interpreter %d", id)
}

//export pyhostNativeCall
func pyhostNativeCall(token C.uintptr_t) { (*nativeSink.Load())(uint64(token)) }
