package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/pylib"
	"github.com/pyhost/pyhost/messages"
)

const (
	// daemonGrace is how long End waits for daemon threads to take SystemExit.
	daemonGrace = 500 * time.Millisecond
	// parksDaemons is a version known to end a subinterpreter that still has
	// threads. Early releases of 3.14 abort the process.
	parksDaemons = 0x030e0300
)

func (t *thread) RunExitHooks() error {
	defer t.withdrawCancellation()
	return engine.FlushFailure(t.in.id, codec.DecodeText(t.in.callExit("run_exit_hooks")))
}

// callExit calls a function of _exit.py, and returns its encoded result or nil.
func (in *interpreter) callExit(function string) []byte {
	defer C.py_PyErr_Clear()
	source, _ := pylib.Files.ReadFile("_exit.py")
	module := in.loadModule("_exit.py", string(source))
	if module == nil {
		return nil
	}
	f := lookup(module, function)
	defer decref(f, module)
	data, _ := flatten(call(f, build()), nil)
	return data
}

func (in *interpreter) StopThreads() {
	in.stop()
	in.Poke(false)
}

// ownThreads returns the ids of the threads that Python started. A thread leaves
// the list only while it is attached, and the caller has stopped the others.
func (in *interpreter) ownThreads() (ids []C.ulong) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for s := C.py_PyInterpreterState_ThreadHead(in.state); s != nil && in.creating == 0; s = C.py_PyThreadState_Next(s) {
		if t := in.threads[s]; (t == nil || t.foreign) && uint64(C.pyhost_thread_id(s)) != in.loopThread.Load() {
			ids = append(ids, C.pyhost_thread_id(s))
		}
	}
	return ids
}

// signalOwnThreads raises SystemExit in those threads, and counts them.
func (in *interpreter) signalOwnThreads() int {
	ids := in.ownThreads()
	for _, id := range ids {
		C.py_PyThreadState_SetAsyncExc(id, *C.pyhost_api.PyExc_SystemExit)
	}
	return len(ids)
}

// stopDaemons ends the threads that CPython would leave parked for ever, and
// names those that are blocked where SystemExit cannot reach them.
func (in *interpreter) stopDaemons() (alone bool, err error) {
	if in.engine.cfg.Dedicated && (in.id == 0 || version() >= parksDaemons) {
		defer in.StopOthers()()
		return len(in.ownThreads()) == 0, nil // the python command parks them too
	}
	in.stop()
	deadline := time.Now().Add(daemonGrace)
	for pause := time.Millisecond; ; pause *= 2 {
		resume := in.StopOthers()
		left := in.signalOwnThreads()
		if resume(); left == 0 {
			return true, nil
		}
		if time.Now().After(deadline) {
			names, _ := codec.Decode[[]string](in.callExit("daemon_names"))
			return false, fmt.Errorf("%w: interpreter %d left %d blocked daemon threads behind %q", messages.ErrStuck, in.id, left, names)
		}
		waitWithoutGIL(time.After(pause), nil, nil, nil)
	}
}

func (t *thread) End() error {
	in := t.in
	if in.cell.request != nil { // an exit hook may have started the loop again
		in.callExit("stop_event_loop")
	}
	in.loopThread.Store(0)
	alone, left := in.stopDaemons()
	if left != nil && in.id != 0 && version() < parksDaemons {
		t.Detach()
		return breakProcess(fmt.Errorf("%w; before Python 3.14.3 such an interpreter cannot be ended", left))
	}
	if !alone {
		defer in.leaveThreads()()
	}
	if in.id == 0 {
		in.engine.signals.dropPythonHandlers()
	}
	in.open.Store(false)
	if in.Close(); alone || !freeThreaded() { // or a daemon thread may be using any of them
		in.dropReferences(alone)
	} else { // but users' objects have to go, or their files would not be flushed
		if handles := in.values.handles; handles != nil {
			C.py_PyDict_Clear(handles)
		}
		decref(in.globals)
	}
	if alone { // or a daemon thread may yet look at these
		defer in.closeViews()
		defer C.free(unsafe.Pointer(in.cell))
	}
	defer dropCapsules(in.engine, in.id)
	defer interpreters.CompareAndDelete(in.state, in)
	if in.id != 0 {
		defer in.engine.solitude.prolong()()
		C.py_Py_EndInterpreter(t.state)
		in.engine.accounts.close(in.account)
		in.engine.listeners.drop(in.id)
		trimHeap()
		return left
	}
	if err := breakProcess(busyStranger()); err != nil {
		t.Detach()
		return fmt.Errorf("pyhost: CPython was not finalized: %w", err)
	}
	return errors.Join(left, in.engine.finalize())
}

// busyStranger is an error if an interpreter that Python made has a thread. Finalization would free it under that thread.
func busyStranger() error {
	for other := C.py_PyInterpreterState_Head(); other != nil; other = C.py_PyInterpreterState_Next(other) {
		if id := C.py_PyInterpreterState_GetID(other); id != 0 && C.py_PyInterpreterState_ThreadHead(other) != nil {
			return fmt.Errorf("%w: a daemon thread is still running in interpreter %d, which Python code made", messages.ErrStuck, id)
		}
	}
	return nil
}

// dropReferences is thorough, because one that outlives the interpreter keeps its whole heap alive.
func (in *interpreter) dropReferences(alone bool) {
	in.closeValues(alone)
	for _, n := range in.names {
		n.free()
	}
	in.forgetCodes()
	decref(in.globals, in.compile, in.describer, in.cancelled, in.insistent, in.goError)
	decref(in.shared[:]...)
	request := in.cell.request
	in.cell.request = nil
	decref(request)
}
