package cpython

// #include "glue.h"
import "C"

import (
	_ "embed"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
)

//go:embed bootstrap.py
var bootstrapSource string

// interpreters finds an interpreter by its *C.PyInterpreterState, for callbacks.
var interpreters sync.Map

type interpreter struct {
	state *C.PyInterpreterState
	id    int64

	// The GIL guards these.
	globals   *C.PyObject
	compile   *C.PyObject
	cancelled *C.PyObject
	describer *C.PyObject // globals of describe.py, loaded on first use
	names     map[string]name
	values    *C.pyhost_values
	sources   sources

	// mu is never held while waiting for the GIL.
	mu      sync.Mutex
	threads map[*C.PyThreadState]*thread
	rung    map[*thread]struct{}
	// polling is set while a thread is in the doorbell's callback, which keeps
	// CPython from calling it on any other.
	polling bool

	first *thread
	// ringing says whether the doorbell is in CPython's queue for any thread,
	// and in that for the main thread.
	ringing [2]atomic.Bool

	stopOnce sync.Once
	stopping chan struct{} // closed when Python's own threads are to exit
}

func currentInterpreter() *interpreter {
	found, _ := interpreters.Load(C.py_PyInterpreterState_Get())
	in, _ := found.(*interpreter)
	return in
}

// adopt wraps the new interpreter that the calling thread is attached to.
func (e *cpython) adopt(b engine.Breaker, ownsGIL bool) (engine.Thread, error) {
	state := C.py_PyInterpreterState_Get()
	in := &interpreter{
		state: state, id: int64(C.py_PyInterpreterState_GetID(state)),
		names: map[string]name{}, threads: map[*C.PyThreadState]*thread{}, rung: map[*thread]struct{}{},
		stopping: make(chan struct{}),
	}
	in.openValues()
	interpreters.Store(state, in)
	t := in.register(C.py_PyThreadState_Get(), b)
	in.first = t
	if !in.bootstrap(ownsGIL, e.cfg.SwitchInterval.Seconds()) {
		err := fmt.Errorf("pyhost: preparing an interpreter: Python raised %s", takeExceptionType())
		return nil, errors.Join(err, t.End())
	}
	return t, nil
}

func (in *interpreter) bootstrap(ownsGIL bool, switchInterval float64) bool {
	var cs cStrings
	defer cs.free()
	in.globals = lookup(nil, "__main__:__dict__")
	in.values.globals = in.globals
	in.compile = lookup(nil, "builtins:compile")
	in.cancelled = C.py_PyErr_NewException(cs.add("pyhost.Cancelled"), *C.pyhost_api.PyExc_BaseException, nil)
	if in.globals == nil || in.compile == nil || in.cancelled == nil {
		return false
	}
	module := in.loadModule("bootstrap.py", bootstrapSource)
	defer decref(module)
	sleep := newSleep()
	if !ownsGIL {
		switchInterval = 0
	}
	result := callIn(module, "bootstrap", sleep, switchInterval)
	defer decref(result)
	return result != nil
}

func (in *interpreter) ID() int64 { return in.id }

func (in *interpreter) NewThread(b engine.Breaker) (engine.Thread, error) {
	// Under the lock, or the new state could be taken for one of Python's own.
	in.mu.Lock()
	defer in.mu.Unlock()
	state := C.py_PyThreadState_New(in.state)
	if state == nil {
		return nil, errNoMemory
	}
	return in.register(state, b), nil
}

func (in *interpreter) register(state *C.PyThreadState, b engine.Breaker) *thread {
	t := &thread{in: in, state: state, id: C.pyhost_thread_id(state), breaker: b, wake: make(chan struct{}, 1)}
	in.threads[state] = t
	return t
}

// current returns nil on a thread that Python started.
func (in *interpreter) current() *thread {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.threads[C.py_PyThreadState_Get()]
}
