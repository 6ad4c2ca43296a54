package cpython

// #include "glue.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
)

type thread struct {
	in *interpreter
	// state is nil between the visits of a guest, in the free-threaded build.
	state   *C.PyThreadState
	id      C.ulong
	breaker engine.Breaker
	// wake ends a time.sleep.
	wake chan struct{}
	// foreign is set if Python started the thread, and this stands for it during a callback.
	foreign bool
	// registered is the address of state while the interpreter knows the thread by it.
	registered atomic.Uint64

	// The thread's user has these. stale is set if its tracers may not be the interpreter's.
	stale, ownTracer, sealed bool
	// exiting is set while Python unwinds for runtime.Goexit. Users' Go code does not run meanwhile.
	exiting bool

	// The thread has these while it is attached, and another only inside StopOthers.
	running   bool // inside Run; otherwise the state may have been deleted
	sleeping  bool
	inPoll    bool
	postponed int
	// relayed is set if a ring was spent on a pending call, so that the
	// interrupted code has yet to answer it.
	relayed bool
	// cancelled is set once the running request has been sent a cancellation.
	cancelled bool

	// epilogue is what the running request has left to be done at its end.
	epilogue func(error) error
	// masked is set while that includes putting back the umask.
	masked bool

	lastText string
	lastName name
	// result is pyhost_call's. cgo takes longer to return one.
	result C.pyhost_result
}

func (t *thread) Interpreter() engine.Interpreter { return t.in }

func (t *thread) ID() uint64 { return uint64(t.id) }

func (t *thread) Attach() {
	if t.state == nil && !t.makeState() {
		panic(errNoMemory)
	}
	C.pyhost_attach(C.uintptr_t(uintptr(unsafe.Pointer(t.state))))
	if t.stale {
		t.refreshTracers()
		t.in.hearDoorbell()
	}
}

func (t *thread) Detach() {
	if t.state != nil {
		C.pyhost_detach()
	}
}

func (t *thread) Reset() {
	if t.ownTracer {
		t.ownTracer, t.stale = false, true
	}
	// Without a GIL a state has its own heap and reference counts, which only its OS thread can give up safely.
	if freeThreaded() && C.py_PyThreadState_GetUnchecked() == t.state {
		t.Delete()
		t.state, t.sealed = nil, false
	}
}

func (t *thread) Handled() error {
	exception := C.py_PyErr_GetHandledException()
	if exception == nil {
		return nil
	}
	defer decref(exception)
	return t.in.describe(exception, nil)
}

func (t *thread) Delete() {
	t.sealed = true
	C.py_PyThreadState_Clear(t.state)
	t.forget()
	C.py_PyThreadState_DeleteCurrent()
}

func (t *thread) Discard() {
	if t.state == nil {
		return
	}
	current := t.in.current() // finalizers run there, perhaps before its actor is ready
	current.sealed = true
	defer func() { current.sealed = false }()
	C.py_PyThreadState_Clear(t.state)
	t.forget()
	C.pyhost_delete(t.state)
}

func (t *thread) forget() {
	t.registered.Store(0)
	t.in.mu.Lock()
	defer t.in.mu.Unlock()
	delete(t.in.threads, t.state)
}
