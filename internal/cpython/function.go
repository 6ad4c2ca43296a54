package cpython

// #include "glue.h"
import "C"

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/messages"
)

// function is a Go function in one interpreter.
type function struct {
	*gofunc.Func
	in *interpreter
	// caller saves looking up the thread that called last.
	caller  atomic.Pointer[thread]
	capsule C.uintptr_t
}

// recent spares most calls the lookup in capsules.
var recent [1021]atomic.Pointer[function]

func recentSlot(capsule C.uintptr_t) *atomic.Pointer[function] {
	return &recent[uint(capsule)%uint(len(recent))]
}

func (f *function) release() {
	recentSlot(f.capsule).CompareAndSwap(f, nil)
	if f.Release != nil {
		f.Release()
	}
}

// engineFunc is the engine's own kind of function. It keeps the GIL, and borrows its arguments.
type engineFunc interface {
	callEngine(args []*C.PyObject) *C.PyObject
}

// newFunction takes a *function, with its interpreter's cell, or an engineFunc.
func newFunction(value any, cell *C.pyhost_cell, name string, shape []byte) *C.PyObject {
	var cs cStrings
	defer cs.free()
	capsule := encapsulate(C.pyhost_function_capsule(cell, cs.add(name), chars(shape), C.size_t(len(shape))), value)
	if capsule == nil {
		return nil
	}
	defer decref(capsule)
	if f, ok := value.(*function); ok { // it displaces one that had the same address
		f.capsule = handle(capsule)
		recentSlot(f.capsule).Store(f)
	}
	return C.pyhost_new_function(capsule)
}

//export pyhostCallEngine
func pyhostCallEngine(capsule C.uintptr_t, args *C.PyObject) *C.PyObject {
	return fromCapsule[engineFunc](capsule).callEngine(unsafe.Slice(C.pyhost_items(args, 0), C.py_PyTuple_Size(args)))
}

// pyhostCallGo runs without the GIL. It returns 1 if it has left the result in
// call.buf. Otherwise it has taken the GIL, and set call.result.
//
//export pyhostCallGo
func pyhostCallGo(capsule C.uintptr_t, call *C.pyhost_go_call) C.int {
	f := recentSlot(capsule).Load()
	if f == nil || f.capsule != capsule {
		f = fromCapsule[*function](capsule)
		recentSlot(capsule).Store(f)
	}
	in := f.in
	buf := unsafe.Slice((*byte)(unsafe.Pointer(&call.buf[0])), len(call.buf))
	var args []byte
	if call.args.spill == nil {
		args = buf[:call.args.len]
	} else {
		args = copySpill(call.args.spill, call.args.len, nil)
	}
	cargo := codec.Received(in, f.Params.Shape, args)

	var out outcome
	t := f.thread(call.thread)
	returned := false
	defer func() {
		if !returned && t != nil {
			t.Attach()
			unwindUnless(&returned)
		}
	}()
	if t == nil {
		out = f.sealed(args, cargo)
	} else {
		f.call(t, call.task, args, cargo, buf[:0], &out)
	}
	returned = true
	if out.err == nil && out.cargo == nil && unsafe.SliceData(out.data) == &buf[0] {
		return 1
	}
	C.pyhost_attach(C.uintptr_t(address(unsafe.Pointer(call.thread))))
	call.result = in.finish(t, call.task, out)
	return 0
}

type outcome struct {
	data  []byte
	cargo *codec.Cargo
	err   error
}

// thread returns nil if there is none to lend.
func (f *function) thread(state *C.PyThreadState) *thread {
	t := f.caller.Load()
	if t == nil || t.registered.Load() != address(unsafe.Pointer(state)) {
		if t = f.in.threadOf(state); t == nil {
			t = f.in.newThread(state)
			t.foreign = true
		} else {
			f.caller.Store(t)
		}
	}
	if t.sealed || !f.in.open.Load() {
		return nil
	}
	return t
}

func (f *function) sealed(args []byte, cargo *codec.Cargo) (out outcome) {
	out.err = f.in.engine.host.Seal(func(any) (err error) {
		out.data, out.cargo, err = f.Call(f.in.stopping, args, cargo, nil)
		return err
	})
	return out
}

func (f *function) call(t *thread, task C.uintptr_t, args []byte, cargo *codec.Cargo, buf []byte, out *outcome) {
	if t.exiting {
		cargo.Abandon()
		out.err = engine.ErrExiting
		return
	}
	if t.breaker == nil {
		defer t.adopt()()
	}
	var idle context.Context
	if t.foreign {
		idle = f.in.foreignContext(task)
	}
	ctx, returned := t.breaker.BeginCall(idle), false
	defer func() {
		if !returned {
			if r := recover(); r != nil {
				out.err, returned = messages.Panicked(r), true
			}
		}
		t.breaker.EndCall(returned)
	}()
	out.data, out.cargo, out.err = f.Call(ctx, args, cargo, buf)
	returned = true
}

// finish needs the GIL. t may be nil.
func (in *interpreter) finish(t *thread, task C.uintptr_t, out outcome) *C.PyObject {
	if out.err == nil && out.cargo != nil {
		if err := out.cargo.Claim(in); err != nil {
			out.err = &engine.Exception{Class: "TypeError", Message: err.Error(), Err: err}
		}
	}
	switch {
	case out.err == nil:
		return in.buildFor(out.cargo, out.data)
	// A function that gave up because of a cancellation must not look like an Exception.
	case t != nil && t.running && t.answerBell() < 0:
	case t != nil && t.foreign && !t.running && in.raiseInForeign(task):
	default:
		raise(out.err)
	}
	return nil
}
