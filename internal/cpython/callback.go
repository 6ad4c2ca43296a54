package cpython

// #include "glue.h"
import "C"

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/gofunc"
)

// lend runs fn on the calling thread, which Python code has called Go from.
func (e *cpython) lend(fn engine.Callback) error {
	returned := false
	defer unwindUnless(&returned)
	err := e.lendThread(fn)
	returned = true
	return err
}

func (e *cpython) lendThread(fn engine.Callback) error {
	in := currentInterpreter()
	if in == nil || !in.open.Load() {
		return e.host.Seal(fn)
	}
	state := C.py_PyThreadState_Get()
	switch t := in.threadOf(state); {
	case t == nil && C.pyhost_is_borrowed(state) != 0:
		// CPython has switched interpreters under us, as it does to import an extension.
		return e.host.Seal(fn)
	case t == nil:
		t = in.newThread(state)
		t.foreign = true
		defer t.adopt()()
		defer func() {
			if in.stopping.Err() != nil { // converting the arguments may have swallowed it
				C.py_PyThreadState_SetAsyncExc(t.id, *C.pyhost_api.PyExc_SystemExit)
			}
		}()
		return t.breaker.Lend(fn)
	case t.sealed:
		return e.host.Seal(fn)
	case t.exiting:
		return engine.ErrExiting
	default:
		return t.breaker.Lend(fn)
	}
}

// adopt makes a thread that Python started one of ours, for one callback.
func (t *thread) adopt() (undo func()) {
	t.breaker = t.in.first.breaker.Adopt(t)
	t.in.register(t)
	return t.forget
}

// capsules has the Go value behind each capsule that Python holds.
var capsules sync.Map // by address

type encapsulated struct {
	value any
	// The engine and the id name the interpreter, whose address may be reused at once.
	engine      *cpython
	interpreter int64
}

func newCapsule(value any) *C.PyObject { return encapsulate(C.pyhost_new_capsule(nil), value) }

// encapsulate calls value's release method, if it has one, once the capsule is gone.
func encapsulate(capsule *C.PyObject, value any) *C.PyObject {
	if capsule == nil {
		release(value)
	} else {
		capsules.Store(handle(capsule), &encapsulated{value, live.Load(), int64(C.py_PyInterpreterState_GetID(C.py_PyInterpreterState_Get()))})
	}
	return capsule
}

// fromCapsule returns the zero T for any other object.
func fromCapsule[T any](address C.uintptr_t) (value T) {
	found, _ := capsules.Load(address)
	if held, ok := found.(*encapsulated); ok {
		value, _ = held.value.(T)
	}
	return value
}

//export pyhostDropCapsule
func pyhostDropCapsule(capsule *C.PyObject) {
	if held, ok := capsules.LoadAndDelete(handle(capsule)); ok {
		release(held.(*encapsulated).value)
	}
}

func release(value any) {
	if r, ok := value.(interface{ release() }); ok {
		r.release()
	}
}

// dropCapsules forgets those that an interpreter ended without freeing. The main
// one takes those of the interpreters that Python made with it.
func dropCapsules(e *cpython, interpreter int64) {
	for address, found := range capsules.Range {
		if held := found.(*encapsulated); held.engine == e && (held.interpreter == interpreter || interpreter == 0) {
			capsules.CompareAndDelete(address, found)
			release(held.value)
		}
	}
}

// originAttribute holds the capsule of the Go error that an exception was raised for.
const originAttribute = "__go_error__"

// raise sets the exception for err, and returns -1.
func raise(err error) C.int {
	chosen, message, err := gofunc.Describe(err)
	exception := instantiate(findException(chosen.Class), chosen.Message)
	if exception == nil {
		C.py_PyErr_Clear()
		exception = instantiate(goErrorClass(), message)
	}
	origin := newOrigin(err)
	defer decref(exception, origin)
	var cs cStrings
	defer cs.free()
	if exception != nil && origin != nil && C.py_PyObject_SetAttrString(exception, cs.add(originAttribute), origin) == 0 {
		C.py_PyErr_SetObject((*C.PyObject)(unsafe.Pointer(C.py_Py_TYPE(exception))), exception)
	}
	return -1
}

// newOrigin returns a list that holds err's capsule.
func newOrigin(err error) *C.PyObject {
	class := lookup(nil, "builtins:list")
	if in := currentInterpreter(); in != nil && in.open.Load() {
		if better := lookup(nil, "pyhost:_origin.Origin"); better != nil {
			class, better = better, class
			decref(better)
		}
		C.py_PyErr_Clear()
	}
	origin, capsule := call(class, build([]any{nil})), newCapsule(err)
	if decref(class); origin == nil || capsule == nil {
		decref(origin, capsule)
		return nil
	}
	C.py_PyList_SetItem(origin, 0, capsule)
	return origin
}

// instantiate takes over class.
func instantiate(class *C.PyObject, message string) *C.PyObject {
	defer decref(class)
	if class == nil || C.py_PyObject_IsSubclass(class, *C.pyhost_api.PyExc_BaseException) != 1 {
		return nil
	}
	return call(class, build(strings.ToValidUTF8(message, "\uFFFD")))
}

// findException resolves a class as tracebacks name it. It imports nothing,
// since the error may be a hook's veto of imports.
func findException(name string) *C.PyObject {
	candidates := []string{"builtins:" + name, "__main__:" + name}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 && isImported(name[:dot]) {
		candidates = append(candidates, name[:dot]+":"+name[dot+1:])
	}
	for _, candidate := range candidates {
		if checkName(candidate) == nil {
			if class := lookup(nil, candidate); class != nil {
				return class
			}
			C.py_PyErr_Clear()
		}
	}
	return nil
}

func isImported(module string) bool {
	contains := lookup(nil, "sys:modules.__contains__")
	found := call(contains, build(strings.ToValidUTF8(module, "")))
	defer decref(contains, found)
	return found != nil && C.py_PyObject_IsTrue(found) == 1
}

// goErrorClass returns pyhost.GoError, or its base where there is none.
func goErrorClass() *C.PyObject {
	if in := currentInterpreter(); in != nil && in.open.Load() {
		return C.py_Py_NewRef(in.goError)
	}
	return C.py_Py_NewRef(*C.pyhost_api.PyExc_RuntimeError)
}
