package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"strings"

	"github.com/pyhost/pyhost/engine"
)

func (t *thread) Ring() bool {
	in := t.in
	in.mu.Lock()
	in.rung[t] = struct{}{}
	unhindered := !in.polling
	in.mu.Unlock()
	if !in.queueDoorbell(false) {
		t.breaker.Postpone()
	}
	t.wakeUp()
	return unhindered
}

func (t *thread) wakeUp() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (in *interpreter) Poke(mainThread bool) {
	in.queueDoorbell(mainThread)
	if mainThread {
		in.first.wakeUp()
	}
}

// queueDoorbell keeps one doorbell in CPython's pending-call queue. It returns
// false if others have filled that.
func (in *interpreter) queueDoorbell(mainThread bool) bool {
	which := 0
	if mainThread {
		which = 1
	}
	if in.ringing[which].Swap(true) || C.pyhost_ring(in.state, C.int(which)) == 0 {
		return true
	}
	in.ringing[which].Store(false)
	return false
}

// hearDoorbell makes the attached thread notice a doorbell that is queued. CPython does not tell
// a thread state that is newer, and forgets to if the news comes during a pending call.
func (in *interpreter) hearDoorbell() {
	if in.ringing[0].Load() || in.ringing[1].Load() {
		C.pyhost_look_for_pending_calls()
	}
}

// takeRung also sets polling, so that any later ring knows to ask for a relay.
func (in *interpreter) takeRung(polling bool) (rung map[*thread]struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.polling = in.polling || polling
	if len(in.rung) > 0 {
		rung, in.rung = in.rung, map[*thread]struct{}{}
	}
	return rung
}

// pyhostDoorbell runs on whichever thread holds the GIL, which need not be one
// that was rung.
//
//export pyhostDoorbell
func pyhostDoorbell(mainThread C.int) C.int {
	in := currentInterpreter()
	in.ringing[mainThread].Store(false)
	defer in.hearDoorbell()
	self := in.current()
	selfRung := in.deliver(in.takeRung(true), self)
	self.poll(in.endPolling)
	if self == nil && in.open.Load() {
		return in.interruptTask()
	}
	if self == nil || (!selfRung && !self.relayed) {
		return 0
	}
	self.relayed = false
	return self.answerBell()
}

func (t *thread) Relay() { t.in.deliver(t.in.takeRung(false), nil) }

// deliver leaves a cancellation for each rung thread that has one due, except
// self. It reports whether self is to answer its bell.
func (in *interpreter) deliver(rung map[*thread]struct{}, self *thread) (selfRung bool) {
	_, selfOnly := rung[self]
	stopping := in.stopping.Err() != nil
	if stopping || len(rung) > 1 || (len(rung) == 1 && !selfOnly) {
		defer in.StopOthers()()
	}
	for t := range rung {
		t.relayed = t.relayed || t.inPoll
		switch {
		case t.running && !t.sleeping && t.putOff(t == self):
		case t == self:
			selfRung = true
		case !t.sleeping:
			t.leaveCancellation()
		}
	}
	if stopping {
		in.signalOwnThreads()
	}
	return selfRung
}

func (t *thread) leaveCancellation() {
	signal, _ := t.breaker.Break(false)
	if signal == engine.Proceed {
		return
	}
	class := t.in.cancelled
	if t.cancelled = true; signal == engine.Insist {
		class = t.in.insistent
	}
	C.py_PyThreadState_SetAsyncExc(t.id, class)
}

// pyhostInsist is the __init__ of the insistent cancellation: raising one leaves the next.
//
//export pyhostInsist
func pyhostInsist() {
	in := currentInterpreter()
	if t := in.current(); t != nil && t.cancelled {
		C.py_PyThreadState_SetAsyncExc(t.id, in.insistent)
	}
}

// poll runs pending calls, unless an exception is on its way to the running
// code: it would hit their Python code instead.
// t may be nil. then follows in any case.
func (t *thread) poll(then func()) {
	returned := false
	defer unwindUnless(&returned)
	defer then()
	if t != nil && t.running && !t.cancelled && !t.inPoll && !t.exiting {
		t.inPoll = true
		defer func() { t.inPoll = false }()
		t.breaker.Poll()
	}
	returned = true
}

func (in *interpreter) endPolling() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.polling = false
}

// answerBell returns -1 if it has raised an exception.
func (t *thread) answerBell() C.int {
	switch signal, throw := t.breaker.Break(true); signal {
	case engine.Proceed:
		return 0
	case engine.Interrupt:
		return t.throw(throw)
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

// throw returns -1 if it has raised the exception.
func (t *thread) throw(throw *engine.Throw) C.int {
	var class *C.PyObject
	if checkName(throw.Class) == nil {
		if class = lookup(t.in.globals, throw.Class); class == nil && !strings.Contains(throw.Class, ":") {
			C.py_PyErr_Clear()
			class = lookup(nil, "builtins:"+throw.Class)
		}
	}
	defer decref(class)
	if class == nil || C.py_PyObject_IsSubclass(class, *C.pyhost_api.PyExc_BaseException) != 1 {
		C.py_PyErr_Clear()
		throw.Done <- fmt.Errorf("pyhost: %q does not name an exception class", throw.Class)
		return 0
	}
	C.py_PyErr_SetNone(class)
	throw.Done <- nil
	return -1
}
