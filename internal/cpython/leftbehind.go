package cpython

// #include "glue.h"
import "C"

import (
	"slices"
	"unsafe"
)

// leftBehindRules keep finalizers away from a file that a daemon thread was using
// when it was parked. CPython would abort the process for lack of the file's lock.
var leftBehindRules = []rule{
	{owner: "_io:BufferedReader", names: "close", filter: C.PYHOST_WHILE_ENDING, before: skipIfInUse},
	{owner: "_io:BufferedWriter", names: "close flush write", filter: C.PYHOST_WHILE_ENDING, before: skipIfInUse},
	{owner: "_io:BufferedRandom", names: "close flush write", filter: C.PYHOST_WHILE_ENDING, before: skipIfInUse},
}

// leaveThreads is for the thread that is about to end the interpreter under them.
func (in *interpreter) leaveThreads() (ended func()) {
	resume := in.StopOthers()
	in.leftBehind = in.ownThreads()
	resume()
	C.pyhost_pause_before_free(in.state)
	C.pyhost_set_ending(1)
	return func() { C.pyhost_set_ending(0) }
}

// skipIfInUse looks for the lock's owner in all of the object, whose fields are in no header.
func skipIfInUse(c *invocation) bool {
	in := currentInterpreter()
	size, ok := take[uintptr](attribute((*C.PyObject)(unsafe.Pointer(C.py_Py_TYPE(c.self))), "__basicsize__"))
	if in == nil || !ok {
		return false
	}
	words := unsafe.Slice((*C.ulong)(unsafe.Pointer(c.self)), size/C.sizeof_ulong)
	if !slices.ContainsFunc(words[C.pyhost_abi.head/C.sizeof_ulong:], func(word C.ulong) bool { return slices.Contains(in.leftBehind, word) }) {
		return false
	}
	C.py_Py_NewRef(c.self) // the thread may yet write to its buffer
	return c.answer(C.py_PyLong_FromLongLong(0))
}
