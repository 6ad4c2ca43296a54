package cpython

// #include "glue.h"
import "C"

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
)

//go:embed bootstrap.py
var bootstrapSource string

// interpreters finds an interpreter by its *C.PyInterpreterState, for callbacks.
var interpreters sync.Map

type interpreter struct {
	engine *cpython
	state  *C.PyInterpreterState
	id     int64
	// account is nil unless memory is counted.
	account *C.pyhost_account

	// open is set between the bootstrap and End.
	open atomic.Bool
	cell *C.pyhost_cell

	// loopThread is the event loop's, which is ended in good order if it can be.
	loopThread atomic.Uint64

	// These do not change while it is open.
	goError   *C.PyObject
	globals   *C.PyObject
	compile   *C.PyObject
	cancelled *C.PyObject
	insistent *C.PyObject
	values    *C.pyhost_values

	// caches does for these what a GIL would. No Python code runs under it.
	caches sync.Mutex
	tracing
	describer *C.PyObject // globals of describe.py, loaded on first use
	names     map[string]name
	sources   sources

	// mu is never held while waiting for the GIL.
	mu      sync.Mutex
	threads map[*C.PyThreadState]*thread
	rung    map[*thread]struct{}
	// polling is set while a thread is in the doorbell's callback, which keeps
	// CPython from calling it on any other.
	polling bool
	// creating counts the thread states of ours that threads may lack.
	creating int

	engine.Dropped

	first *thread
	// leftBehind has the ids of the threads that End has not stopped.
	leftBehind []C.ulong
	// ringing says whether the doorbell is in CPython's queue for any thread,
	// and in that for the main thread.
	ringing [2]atomic.Bool

	// stopping ends when Python's own threads are to exit.
	stopping context.Context
	stop     func()
}

func currentInterpreter() *interpreter {
	found, _ := interpreters.Load(C.py_PyInterpreterState_Get())
	in, _ := found.(*interpreter)
	return in
}

// adopt wraps the new interpreter that the calling thread is attached to.
func (e *cpython) adopt(b engine.Breaker, ownsGIL bool, account *C.pyhost_account) (engine.Thread, error) {
	state := C.py_PyInterpreterState_Get()
	in := &interpreter{
		engine: e, state: state, id: int64(C.py_PyInterpreterState_GetID(state)),
		names: map[string]name{}, threads: map[*C.PyThreadState]*thread{}, rung: map[*thread]struct{}{},
	}
	in.account = account
	e.accounts.name(account, in.id)
	in.stopping, in.stop = context.WithCancel(context.Background())
	in.openValues()
	interpreters.Store(state, in)
	t := in.newThread(C.py_PyThreadState_Get())
	t.breaker, in.first = b, t
	in.register(t)
	if in.open.Store(in.prepare() && (in.id == 0 || in.bootstrap(ownsGIL))); !in.open.Load() {
		err := fmt.Errorf("pyhost: preparing an interpreter: Python raised %s", takeExceptionType())
		return nil, errors.Join(err, t.End())
	}
	return t, nil
}

// prepare needs only the core.
func (in *interpreter) prepare() bool {
	var cs cStrings
	defer cs.free()
	decref(C.py_PyImport_AddModuleRef(cs.add("__main__"))) // the core has none yet
	in.globals = lookup(nil, "__main__:__dict__")
	in.values.globals = in.globals
	in.compile = lookup(nil, "builtins:compile")
	in.cancelled = C.py_PyErr_NewException(cs.add("pyhost.Cancelled"), *C.pyhost_api.PyExc_BaseException, nil)
	in.goError = C.py_PyErr_NewException(cs.add("pyhost.GoError"), *C.pyhost_api.PyExc_RuntimeError, nil)
	in.insistent = C.pyhost_new_insistent(in.cancelled)
	return in.globals != nil && in.compile != nil && in.cancelled != nil && in.insistent != nil && in.goError != nil && in.addModule()
}

func (in *interpreter) bootstrap(ownsGIL bool) bool {
	module := in.loadModule("bootstrap.py", bootstrapSource)
	defer decref(module)
	sleep, switchInterval := newSleep(), in.engine.cfg.SwitchInterval.Seconds()
	if !ownsGIL {
		switchInterval = 0
	}
	result := callIn(module, "bootstrap", sleep, switchInterval)
	defer decref(result)
	return result != nil
}

func (in *interpreter) ID() int64 { return in.id }

func (in *interpreter) NewThread(b engine.Breaker) (engine.Thread, error) {
	in.engine.OSThread() // which marks the thread as Go's
	t := in.newThread(nil)
	if t.breaker = b; !t.makeState() {
		return nil, errNoMemory
	}
	t.id = C.pyhost_thread_id(t.state)
	return t, nil
}

func (t *thread) makeState() bool {
	// Not under the lock: with tracemalloc on, allocating waits for the GIL.
	t.in.countCreating(1)
	defer t.in.countCreating(-1)
	if t.state, t.stale = C.py_PyThreadState_New(t.in.state), true; t.state != nil {
		t.in.register(t)
	}
	return t.state != nil
}

func (in *interpreter) countCreating(n int) {
	in.mu.Lock()
	in.creating += n
	in.mu.Unlock()
	if in.stopping.Err() != nil {
		in.Poke(false) // signalOwnThreads may have had to pass
	}
}

func (in *interpreter) newThread(state *C.PyThreadState) *thread {
	t := &thread{in: in, state: state, wake: make(chan struct{}, 1)}
	if state != nil {
		t.id = C.pyhost_thread_id(state)
	}
	return t
}

func (in *interpreter) register(t *thread) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.threads[t.state] = t
	t.registered.Store(address(unsafe.Pointer(t.state)))
}

// current returns nil on a thread that Python started, outside its callbacks.
func (in *interpreter) current() *thread { return in.threadOf(C.py_PyThreadState_Get()) }

func (in *interpreter) threadOf(state *C.PyThreadState) *thread {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.threads[state]
}
