package cpython

// #include "glue.h"
import "C"

import (
	"time"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
)

// signalPoll is how often a sleeping main thread runs Python's signal handlers.
// The kernel delivers a signal to any thread, so nothing would wake it.
const signalPoll = 50 * time.Millisecond

func (t *thread) Ring() {
	t.in.ring(t)
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// ring puts one doorbell in CPython's pending-call queue, for t if it is not nil.
func (in *interpreter) ring(t *thread) {
	in.mu.Lock()
	if t != nil {
		in.rung[t] = struct{}{}
	}
	already := in.ringing
	in.ringing = true
	in.mu.Unlock()
	if !already && C.pyhost_ring(in.state) < 0 { // an extension has filled the queue
		in.mu.Lock()
		in.ringing = false
		in.mu.Unlock()
	}
}

func (in *interpreter) takeRung() map[*thread]struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	rung := in.rung
	in.rung, in.ringing = map[*thread]struct{}{}, false
	return rung
}

// pyhostDoorbell runs on whichever thread holds the GIL, which need not be one
// that was rung. It must not block: it holds up all other pending calls.
//
//export pyhostDoorbell
func pyhostDoorbell() C.int {
	in := currentInterpreter()
	self, selfRung := in.current(), false
	for t := range in.takeRung() {
		switch {
		case t.inImportLocking():
			t.breaker.Postpone()
		case t == self:
			selfRung = true
		case !t.sleeping && t.breaker.Break(false) != engine.Proceed:
			t.cancelled = true
			C.py_PyThreadState_SetAsyncExc(t.id, in.cancelled)
		}
	}
	select {
	case <-in.stopping:
		in.signalOwnThreads()
	default:
	}
	if selfRung {
		return self.answerBell()
	}
	return 0
}

// inImportLocking reports whether t is executing importlib's core. An exception
// at the wrong place there keeps a lock held, and all later imports would hang.
func (t *thread) inImportLocking() bool {
	if !t.running {
		return false
	}
	frame := C.py_PyThreadState_GetFrame(t.state)
	if frame == nil {
		return false
	}
	code := (*C.PyObject)(unsafe.Pointer(C.py_PyFrame_GetCode(frame)))
	var cs cStrings
	defer cs.free()
	defer decref(code, (*C.PyObject)(unsafe.Pointer(frame)))
	return text(C.py_PyObject_GetAttrString(code, cs.add("co_filename"))) == "<frozen importlib._bootstrap>"
}

// answerBell returns -1 if it has raised an exception.
func (t *thread) answerBell() C.int {
	switch t.breaker.Break(true) {
	case engine.Proceed:
		return 0
	case engine.Interrupt:
		C.py_PyErr_SetNone(*C.pyhost_api.PyExc_KeyboardInterrupt)
		return -1
	case engine.Insist:
		t.Ring()
	case engine.Cancel:
	}
	t.withdrawCancellation() // or it would be raised a second time, in the handler
	t.cancelled = true
	C.py_PyErr_SetNone(t.in.cancelled)
	return -1
}

func (t *thread) withdrawCancellation() {
	if t.cancelled {
		t.cancelled = false
		C.py_PyThreadState_SetAsyncExc(t.id, nil)
	}
}

// newSleep returns the replacement for time.sleep. The original can be cut
// short only by a signal, and only on the main thread.
func newSleep() *C.PyObject {
	module, name, original := lookup(nil, "time:"), lookup(nil, "time:__name__"), lookup(nil, "time:sleep")
	defer decref(module, name, original)
	if module == nil || name == nil || original == nil {
		return nil
	}
	return C.pyhost_new_sleep(module, name, original)
}

//export pyhostSleep
func pyhostSleep(seconds C.double) C.int {
	in := currentInterpreter()
	timer := time.NewTimer(time.Duration(float64(seconds) * float64(time.Second)))
	defer timer.Stop()
	t := in.current()
	if t == nil {
		if waitWithoutGIL(timer.C, nil, in.stopping) {
			return 0
		}
		C.py_PyErr_SetNone(*C.pyhost_api.PyExc_SystemExit)
		return -1
	}
	var poll <-chan time.Time
	if in.id == 0 {
		poll = time.Tick(signalPoll)
	}
	for {
		t.sleeping = true
		done := waitWithoutGIL(timer.C, poll, t.wake)
		t.sleeping = false
		if t.answerBell() < 0 || C.py_PyErr_CheckSignals() < 0 {
			return -1
		}
		if done {
			return 0
		}
	}
}

func waitWithoutGIL(end, poll <-chan time.Time, wake <-chan struct{}) (ended bool) {
	defer C.py_PyEval_RestoreThread(C.py_PyEval_SaveThread())
	select {
	case <-end:
		return true
	case <-poll:
	case <-wake:
	}
	return false
}
