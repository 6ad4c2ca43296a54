package cpython

// #include "glue.h"
import "C"

import (
	"runtime"
	"slices"
	"strings"
)

// entries are the C functions that unwind.h describes.
var entries = []string{"pyhost_call", "pyhost_enter_apply", "pyhost_enter_build", "pyhost_eval_code"}

// CanUnwind implements engine.Unwinder.
func (t *thread) CanUnwind() bool {
	if t.foreign && !t.running {
		return false
	}
	callers := make([]uintptr, 1<<12)
	for frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)]); ; {
		frame, more := frames.Next()
		if _, function, isC := strings.Cut(frame.Function, "._Cfunc_"); isC || !more {
			return strings.HasPrefix(frame.Function, ownPackage) && slices.Contains(entries, function)
		}
	}
}

const ownPackage = "github.com/pyhost/pyhost/internal/cpython."

// unwindUnless is deferred by each callback that runs users' Go code, with the thread attached.
func unwindUnless(returned *bool) {
	if *returned {
		return
	}
	if t := requestHere(); t != nil && !t.exiting && t.CanUnwind() {
		t.exiting = true
		C.py_PyErr_SetNone(t.in.cancelled)
		C.pyhost_unwind()
		t.exiting = false
	}
}
