package cpython

// #include "glue.h"
import "C"

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

// live is the engine whose hooks CPython calls, if any.
var live atomic.Pointer[cpython]

// listeners keeps the engine's subscriptions until CPython can take them.
type listeners struct {
	mu sync.Mutex
	// ready is set from pre-initialization until finalization.
	ready, installed bool
	waiting          []string
}

// crossings counts the audit events that have reached Go.
var crossings atomic.Int64

func (e *cpython) Listen(_ context.Context, interpreter int64, events []string) error {
	if slices.Contains(events, engine.OpenCodeEvent) {
		return nil // that hook is always installed
	}
	l := &e.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ready {
		l.subscribe(interpreter, events)
	} else {
		l.waiting = append(l.waiting, events...) // no interpreter has an id yet
	}
	return nil
}

// subscribe installs the C hook only now: any hook makes CPython build every event's arguments.
func (l *listeners) subscribe(interpreter int64, events []string) {
	var cs cStrings
	defer cs.free()
	for _, event := range events {
		C.pyhost_subscribe(C.int64_t(interpreter), cs.add(event))
	}
	if !l.installed && len(events) > 0 {
		// A new goroutine has no thread state, so this raises no event.
		var wg sync.WaitGroup
		wg.Go(func() { l.installed = C.pyhost_add_audit_hook() == 0 })
		wg.Wait()
	}
}

func (l *listeners) open() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready = true
	l.subscribe(engine.EveryInterpreter, l.waiting)
}

func (l *listeners) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready = false
}

func (l *listeners) drop(interpreter int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.installed {
		C.pyhost_unsubscribe(C.int64_t(interpreter))
	}
}

//export pyhostAudit
func pyhostAudit(interpreter C.int64_t, name *C.char, args *C.PyObject) C.int {
	crossings.Add(1)
	e, event := live.Load(), C.GoString(name)
	if e == nil || takeOwnCompile(event) {
		return 0
	}
	start := e.startupHere()
	if start != nil && start.heldBack != nil && C.py_Py_IsInitialized() != 0 {
		return raise(start.heldBack)
	}
	err := e.lend(func(entry any) error {
		return e.host.Audit(entry, int64(interpreter), event, func() []any {
			values := make([]any, C.py_PyTuple_Size(args))
			for i := range values {
				values[i] = loosely(C.py_PyTuple_GetItem(args, C.Py_ssize_t(i)))
			}
			return values
		})
	})
	if err == nil {
		return 0
	}
	if start != nil {
		// CPython cannot recover from a failure this early, so it comes before site instead.
		if start.veto = err; start.main && C.py_Py_IsInitialized() == 0 {
			start.heldBack = cmp.Or(start.heldBack, err)
			return 0
		}
	}
	return raise(err)
}

// takeOwnCompile reports whether event is pyhost compiling its own source. A
// hook that vetoed that would keep the interpreter from reporting errors or closing.
func takeOwnCompile(event string) bool {
	return (event == "compile" || event == "marshal.dumps" || event == "marshal.loads") && C.pyhost_swap_compiling_own(0) != 0
}

// audit raises an event that CPython's own way of doing a thing would have raised.
func audit(event string, first *C.PyObject, rest ...any) bool {
	args := build(append([]any{nil}, rest...)...)
	if args == nil {
		return false
	}
	defer decref(args)
	C.py_PyTuple_SetItem(args, 0, C.py_Py_NewRef(first))
	var cs cStrings
	defer cs.free()
	return C.py_PySys_AuditTuple(cs.add(event), args) == 0
}

// loosely converts o, and never fails.
func loosely(o *C.PyObject) any {
	data, _ := flatten(C.py_Py_NewRef(o), nil)
	C.py_PyErr_Clear()
	value, _ := codec.DecodeLenient(data)
	return value
}
