package cpython

// #include "glue.h"
import "C"

import (
	"path"
	"strings"
	"unsafe"
)

// A place is where a thread's innermost frame stands, and so where an exception would be raised.
type place int

const (
	ordinary place = iota
	// delicate is where a lock has been taken and nothing protects it yet, or is
	// about to be released, or where an event loop would lose a task. Ctrl-C can leak a lock there too, but then the program ends.
	delicate
	// forbidden is where a wait must not end either: in importlib's core, whose locks all
	// later imports need, and where a Condition takes its lock back.
	forbidden
)

// patience is how many of a request's checks a cancellation passes over in delicate
// places. For a thread that another looks at, a millisecond counts as ten.
const patience = 2000

// putOff reports whether the thread, which stands still, will be rung again in a better place.
func (t *thread) putOff(self bool) bool {
	switch where := placeOf(t.state); {
	case where == ordinary || (where == delicate && t.postponed >= patience):
		return false
	case where == delicate && self:
		t.postponed++
		t.ringAtNextCheck()
	case where == delicate:
		t.postponed += 10
		fallthrough
	default:
		t.breaker.Postpone()
	}
	return true
}

func (t *thread) ringAtNextCheck() {
	in := t.in
	in.mu.Lock()
	in.rung[t] = struct{}{}
	in.mu.Unlock()
	if !in.ringing[0].Swap(true) && C.pyhost_ring_at_next_check(in.state) != 0 {
		in.ringing[0].Store(false)
		t.breaker.Postpone()
	}
}

func placeOf(state *C.PyThreadState) place {
	frame := C.py_PyThreadState_GetFrame(state)
	if frame == nil {
		return ordinary
	}
	code := (*C.PyObject)(unsafe.Pointer(C.py_PyFrame_GetCode(frame)))
	defer decref(code, (*C.PyObject)(unsafe.Pointer(frame)))
	switch file, function := attributeText(code, "co_filename"), attributeText(code, "co_name"); {
	case file == "<frozen importlib._bootstrap>", function == "_acquire_restore":
		return forbidden
	case strings.HasSuffix(file, "/threading.py"), strings.HasSuffix(path.Dir(file), "/asyncio"), function == "__enter__", function == "__exit__":
		return delicate
	case takesLock(code, int(C.py_PyFrame_GetLasti(frame))):
		return delicate
	}
	return ordinary
}

// takesLock reports whether the instruction at an offset calls __enter__ or acquire().
// CPython checks for exceptions after a call, before the block that follows has begun.
func takesLock(code *C.PyObject, offset int) bool {
	bytecode, names := attribute(code, "co_code"), attribute(code, "co_names")
	defer decref(bytecode, names)
	var start *C.char
	var size C.Py_ssize_t
	if bytecode == nil || names == nil || C.py_PyBytes_AsStringAndSize(bytecode, &start, &size) < 0 {
		C.py_PyErr_Clear()
		return false
	}
	const unit, cache = 2, 0
	all := unsafe.Slice((*byte)(unsafe.Pointer(start)), size)
	if offset < unit || offset >= len(all) || all[offset] != C.PYHOST_OP_CALL {
		return false
	}
	for offset -= unit; offset > 0 && all[offset] == cache; {
		offset -= unit
	}
	return all[offset] == C.PYHOST_OP_LOAD_SPECIAL ||
		(all[offset] == C.PYHOST_OP_LOAD_ATTR && text(orNil(C.py_PyTuple_GetItem(names, C.Py_ssize_t(all[offset+1]>>1)))) == "acquire")
}
