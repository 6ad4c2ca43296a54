package cpython

// #include "glue.h"
import "C"

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
)

// task is a request whose result is a coroutine. It implements engine.Coroutine.
type task struct {
	in        *interpreter
	request   *engine.Request
	cargo     *codec.Cargo
	coroutine *C.PyObject
	// letGo releases what the arguments hold, such as a loan. It may be called again.
	letGo func()

	ctx  context.Context
	done func(error)
	// over ends once the task has finished, or Python has let go of it.
	over context.Context
	end  func()

	// heard is set when the loop has cancelled the task, and stuck while that is overdue.
	heard, stuck atomic.Bool
	unwatch      atomic.Pointer[func() bool]
}

func isCoroutine(o *C.PyObject) bool { return o != nil && C.py_Py_TYPE(o) == C.pyhost_api.PyCoro_Type }

func (*task) Error() string { return "the result has yet to be awaited" }

func (k *task) Discard() {
	closeIt := attribute(k.coroutine, "close") // or Python would warn that it was never awaited
	decref(call(closeIt, build()), closeIt, k.coroutine)
	C.py_PyErr_Clear()
	k.letGo()
}

func (k *task) Start(ctx context.Context, done func(error)) error {
	in := k.in
	k.ctx, k.done = ctx, done
	k.over, k.end = context.WithCancel(context.Background())
	request := in.once(&in.cell.request, func() *C.PyObject {
		var cs cStrings
		defer cs.free()
		return C.py_PyContextVar_New(cs.add("pyhost.request"), nil)
	})
	submit := lookup(nil, "pyhost:_aio.submit")
	defer decref(submit)
	data, ok := flatten(callObjects(submit, C.py_Py_NewRef(k.coroutine), newFunction(k, nil, "notify", nil), orNil(request)), nil)
	if !ok {
		exception := C.py_PyErr_GetRaisedException()
		defer decref(exception)
		k.Discard()
		return in.describe(exception, nil)
	}
	decref(k.coroutine)
	where, err := codec.Decode[[3]uint64](data)
	in.loopThread.Store(where[2])
	unwatch := context.AfterFunc(ctx, func() { k.insist(where[0], where[1]) })
	if k.unwatch.Store(&unwatch); k.over.Err() != nil {
		unwatch()
	}
	return err
}

// insist cancels the task until it is over. If the loop does not hear of that,
// the task may be what keeps it busy.
func (k *task) insist(bell, key uint64) {
	for k.heard.Store(true); ; {
		if k.heard.Swap(false) {
			go gofunc.Ring(bell, key) // which waits while the loop is too busy to empty the pipe
		}
		select {
		case <-k.over.Done():
			return
		case <-time.After(engine.Grace):
		}
		if k.stuck.Store(!k.heard.Load()); k.stuck.Load() {
			k.in.first.breaker.Postpone()
		}
	}
}

func (k *task) release() {
	k.end()
	k.letGo()
}

// callEngine is the task's notify function.
func (k *task) callEngine(args []*C.PyObject) *C.PyObject {
	none := C.pyhost_api._Py_NoneStruct
	k.heard.Store(true)
	if k.stuck.Store(false); len(args) != 2 || k.over.Err() != nil {
		return C.py_Py_NewRef(none)
	}
	k.end()
	if unwatch := k.unwatch.Load(); unwatch != nil {
		(*unwatch)()
	}
	exception, ok := args[1], false
	if exception == none {
		if k.request.Data, ok = k.in.flattenFor(k.cargo, C.py_Py_NewRef(args[0]), k.request.Data); !ok {
			exception = C.py_PyErr_GetRaisedException()
			defer decref(exception)
		}
	}
	switch k.letGo(); {
	case ok:
		k.done(nil)
	case k.ctx.Err() != nil:
		k.done(errCancelled)
	default:
		k.done(k.in.describe(exception, nil))
	}
	k.request, k.cargo = nil, nil // tasks that it started may keep it for long
	return C.py_Py_NewRef(none)
}

// unfinished returns the task that a capsule stands for, unless it is over.
func unfinished(capsule C.uintptr_t) *task {
	if capsule == 0 {
		return nil
	}
	if k := fromCapsule[*task](capsule); k != nil && k.over.Err() == nil {
		return k
	}
	return nil
}

// foreignContext is for a thread that Python started.
func (in *interpreter) foreignContext(task C.uintptr_t) context.Context {
	if k := unfinished(task); k != nil {
		return k.ctx
	}
	return in.stopping
}

// raiseInForeign reports whether such a thread's context has ended, and it has raised.
func (in *interpreter) raiseInForeign(task C.uintptr_t) bool {
	switch {
	case in.stopping.Err() != nil:
		C.py_PyErr_SetNone(*C.pyhost_api.PyExc_SystemExit)
	case in.foreignContext(task).Err() != nil:
		C.py_PyErr_SetNone(in.cancelled)
	default:
		return false
	}
	return true
}

// interruptTask raises a cancellation, and returns -1, if the calling thread is
// the event loop's, and a cancelled task is keeping it.
func (in *interpreter) interruptTask() C.int {
	k, state := unfinished(C.pyhost_current_task(in.cell)), C.py_PyThreadState_Get()
	if k == nil || !k.stuck.Load() || in.loopThread.Load() != uint64(C.pyhost_thread_id(state)) || placeOf(state) != ordinary {
		return 0
	}
	C.py_PyErr_SetNone(in.cancelled)
	return -1
}
