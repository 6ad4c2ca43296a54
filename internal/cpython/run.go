package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
)

// errCancelled stands for any failure of a request that was sent a
// cancellation. The thread actor knows the cause.
var errCancelled = errors.New("cancelled")

func (t *thread) Run(r *engine.Request) (err error) {
	if t.epilogue != nil {
		return t.runBeforeEpilogue(r)
	}
	outer := t.running // a pending call runs inside another request
	t.running = true
	defer func() { // also for runtime.Goexit
		t.running, t.postponed = outer, 0
		if t.cancelled || t.epilogue != nil || t.in.engine.signals.watch.Load() != unneeded {
			err = t.endRun(r.Op, err)
		}
	}()
	for _, id := range t.in.Take() {
		C.pyhost_drop_handle(t.in.values, C.uint64_t(id))
	}
	if r.Op == engine.Call && r.Cargo == nil && t.lastName != nil && r.Text == t.lastText {
		return t.call(t.lastName, r)
	}
	return t.run(r)
}

func (t *thread) endRun(op engine.Op, err error) error {
	t.withdrawCancellation()
	if s := &t.in.engine.signals; s.watch.Load() != unneeded {
		s.afterRequest(op == engine.Exec)
	}
	if epilogue := t.epilogue; epilogue != nil {
		t.epilogue = nil
		return epilogue(err)
	}
	return err
}

// runBeforeEpilogue runs a request inside the one that the epilogue is for.
func (t *thread) runBeforeEpilogue(r *engine.Request) error {
	defer func(outer func(error) error) { t.epilogue = outer }(t.epilogue)
	t.epilogue = nil
	return t.Run(r)
}

// atEnd has fn called once the running request has ended. Its error, if any, is the request's.
func (t *thread) atEnd(fn func() error) {
	earlier := t.epilogue
	t.epilogue = func(err error) error {
		if verdict := fn(); verdict != nil {
			if co, ok := errors.AsType[*task](err); ok {
				co.Discard()
			}
			err = verdict
		}
		if earlier != nil {
			return earlier(err)
		}
		return err
	}
}

// requestHere returns the calling thread if it is running a request, or else nil.
func requestHere() *thread {
	if in := currentInterpreter(); in != nil && in.open.Load() {
		if t := in.current(); t != nil && t.running {
			return t
		}
	}
	return nil
}

// call crosses into C once. Without a name it is for Build.
func (t *thread) call(n name, r *engine.Request) error {
	var ok bool
	values := C.uintptr_t(uintptr(unsafe.Pointer(t.in.values)))
	C.pyhost_call(values, unsafe.SliceData(n), chars(r.Data), C.size_t(cap(r.Data)), (*C.char)(unsafe.Pointer(&t.result)))
	result := t.result
	if r.Data, ok = collect(result, r.Data); ok {
		return nil
	}
	if result.len == C.PYHOST_COROUTINE {
		return t.answer(r, nil, (*C.PyObject)(unsafe.Pointer(result.spill)), nil)
	}
	return t.takeError(nil)
}

func (t *thread) run(r *engine.Request) (err error) {
	cargo, _ := r.Cargo.(*codec.Cargo)
	if cargo != nil {
		if err := cargo.Claim(t.in); err != nil {
			return messages.NotRun(err)
		}
		letGo := cargo.TakeHolds()
		defer func() {
			if k, ok := err.(*task); ok { //nolint:errorlint // it is never wrapped
				k.letGo = letGo
			} else {
				letGo()
			}
		}()
	}
	switch r.Op {
	case engine.Call:
		return t.callByText(r, cargo)
	case engine.Sweep:
		return nil
	case engine.Build:
		if cargo == nil {
			return t.call(nil, r)
		}
		return t.answer(r, cargo, t.in.buildFor(cargo, r.Data), nil)
	default:
		return t.runSource(r, cargo)
	}
}

// answer takes over result. passing is as for takeError.
func (t *thread) answer(r *engine.Request, cargo *codec.Cargo, result *C.PyObject, passing map[string][]byte) error {
	if isCoroutine(result) {
		return &task{in: t.in, request: r, cargo: cargo, coroutine: result, letGo: func() {}}
	}
	var ok bool
	if r.Data, ok = t.in.flattenFor(cargo, result, r.Data); !ok {
		return t.takeError(passing)
	}
	return nil
}

func (t *thread) callByText(r *engine.Request, cargo *codec.Cargo) error {
	t.in.caches.Lock()
	n, cached := t.in.names[r.Text]
	t.in.caches.Unlock()
	if !cached {
		if err := checkName(r.Text); err != nil {
			unload(cargo, 0)
			return err
		}
		if n = parseName(r.Text); n == nil {
			unload(cargo, 0)
			return t.takeError(nil)
		}
		if cached = t.in.keepName(r.Text, n); !cached {
			defer n.free()
		}
	}
	if cached {
		t.lastText, t.lastName = r.Text, n
	}
	if cargo == nil {
		return t.call(n, r)
	}
	return t.answer(r, cargo, t.in.applyFor(cargo, n, r.Data), nil)
}

func (t *thread) runSource(r *engine.Request, cargo *codec.Cargo) error {
	text, mode := r.Text, "exec"
	if r.Op == engine.Eval {
		text, mode = strings.TrimLeft(text, " \t"), "eval" // as the built-in eval does
	}
	var passing map[string][]byte
	file, kept := t.in.addSource(mode, text)
	if !kept {
		passing = map[string][]byte{file: []byte(text)}
	}
	return t.answer(r, cargo, t.in.evaluate(t.in.globals, text, file, mode), passing)
}
