package cpython

/*
#cgo nocallback pyhost_attach
#cgo nocallback pyhost_detach
#include "glue.h"
*/
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
)

type thread struct {
	in      *interpreter
	state   *C.PyThreadState
	id      C.ulong
	breaker engine.Breaker
	// wake ends a time.sleep.
	wake chan struct{}
	// foreign is set if Python started the thread, and this stands for it during a callback.
	foreign   bool
	forgotten atomic.Bool

	// The thread's user has these. stale is set if its tracers may not be the interpreter's.
	stale, ownTracer, sealed bool

	// The GIL guards these.
	running  bool // inside Run; otherwise the state may have been deleted
	sleeping bool
	inPoll   bool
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
}

func (t *thread) Interpreter() engine.Interpreter { return t.in }

func (t *thread) ID() uint64 { return uint64(t.id) }

func (t *thread) Attach() {
	C.pyhost_attach(C.uintptr_t(uintptr(unsafe.Pointer(t.state))))
	if t.stale {
		t.refreshTracers()
	}
}

func (*thread) Detach() { C.pyhost_detach() }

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
	current := t.in.current() // finalizers run there, perhaps before its actor is ready
	current.sealed = true
	defer func() { current.sealed = false }()
	C.py_PyThreadState_Clear(t.state)
	t.forget()
	C.pyhost_delete(t.state)
}

func (t *thread) forget() {
	t.forgotten.Store(true)
	t.in.mu.Lock()
	defer t.in.mu.Unlock()
	delete(t.in.threads, t.state)
}
