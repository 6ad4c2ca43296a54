package cpython

// #include "glue.h"
import "C"

import "time"

// signalPoll is how often a sleeping main thread runs Python's signal handlers.
// The kernel delivers a signal to any thread, so nothing would wake it.
const signalPoll = 50 * time.Millisecond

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
		task := C.pyhost_current_task(in.cell)
		for !waitWithoutGIL(timer.C, nil, in.foreignContext(task).Done(), in.stopping.Done()) {
			if in.raiseInForeign(task) { // otherwise the task is just over
				return -1
			}
		}
		return 0
	}
	var poll <-chan time.Time
	if in.id == 0 {
		poll = time.Tick(signalPoll)
	}
	var aborted <-chan struct{}
	if t.foreign { // no actor has it on its list to ring
		aborted = in.stopping.Done()
	}
	for {
		t.sleeping = true
		done := waitWithoutGIL(timer.C, poll, t.wake, aborted)
		t.sleeping = false
		if t.interrupted() {
			return -1
		}
		if done {
			return 0
		}
	}
}

// interrupted is the eval breaker of a thread that waits. It reports whether it has raised.
func (t *thread) interrupted() bool {
	if C.py_PyErr_CheckSignals() < 0 || (t.foreign && t.in.raiseInForeign(0)) {
		return true
	}
	t.poll(func() {})
	return t.answerBell() < 0
}

// ringAgain is for a wait that has ended by itself: a ring that came during it has left nothing.
func (t *thread) ringAgain() {
	select {
	case <-t.wake:
		t.breaker.Postpone()
	default:
	}
}

func withoutGIL(fn func()) {
	defer C.py_PyEval_RestoreThread(C.py_PyEval_SaveThread())
	fn()
}

func waitWithoutGIL(end, poll <-chan time.Time, wake, stop <-chan struct{}) (ended bool) {
	withoutGIL(func() {
		select {
		case <-end:
			ended = true
		case <-poll:
		case <-wake:
		case <-stop:
		}
	})
	return ended
}
