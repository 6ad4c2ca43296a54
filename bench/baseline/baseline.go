// Package baseline is what a careful user would write against the C API by
// hand. It runs in the process of a live pyhost.Runtime, on the same libpython.
package baseline

/*
#cgo linux LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// Pointers travel as integers, which spares them cgo's checks.
typedef uintptr_t ref;
typedef struct { int type; const char *func, *message; int code; } status;

static struct {
	int (*PyGILState_Ensure)(void);
	void (*PyGILState_Release)(int);
	ref (*PyEval_SaveThread)(void);
	void (*PyEval_RestoreThread)(ref);
	ref (*PyThreadState_New)(ref);
	ref (*PyInterpreterState_Get)(void);
	void (*PyThreadState_Clear)(ref);
	void (*PyThreadState_DeleteCurrent)(void);
	status (*Py_NewInterpreterFromConfig)(ref *, const int *);
	void (*Py_EndInterpreter)(ref);
	int (*PyRun_SimpleString)(const char *);
	ref (*PyImport_AddModule)(const char *);
	ref (*PyObject_GetAttrString)(ref, const char *);
	ref (*PyObject_Vectorcall)(ref, ref *, size_t, ref);
	ref (*PyLong_FromLong)(long);
	long (*PyLong_AsLong)(ref);
	void (*Py_DecRef)(ref);
} py;

#define LOAD(name) (*(void **)&py.name = dlsym(RTLD_DEFAULT, #name))
static int load(void) {
	return LOAD(PyGILState_Ensure) && LOAD(PyGILState_Release) && LOAD(PyEval_SaveThread) &&
		LOAD(PyEval_RestoreThread) && LOAD(PyThreadState_New) && LOAD(PyInterpreterState_Get) &&
		LOAD(PyThreadState_Clear) && LOAD(PyThreadState_DeleteCurrent) && LOAD(Py_NewInterpreterFromConfig) &&
		LOAD(Py_EndInterpreter) && LOAD(PyRun_SimpleString) && LOAD(PyImport_AddModule) &&
		LOAD(PyObject_GetAttrString) && LOAD(PyObject_Vectorcall) && LOAD(PyLong_FromLong) &&
		LOAD(PyLong_AsLong) && LOAD(Py_DecRef);
}

static int gil_ensure(void) { return py.PyGILState_Ensure(); }
static void gil_release(int state) { py.PyGILState_Release(state); }
static ref save_thread(void) { return py.PyEval_SaveThread(); }
static void restore_thread(ref t) { py.PyEval_RestoreThread(t); }
static ref new_thread(ref interp) { return py.PyThreadState_New(interp); }
static void delete_thread(ref t) { py.PyEval_RestoreThread(t); py.PyThreadState_Clear(t); py.PyThreadState_DeleteCurrent(); }
static ref current_interpreter(void) { return py.PyInterpreterState_Get(); }
static void end_interpreter(ref t) { py.Py_EndInterpreter(t); }
static ref from_long(long n) { return py.PyLong_FromLong(n); }
static long as_long(ref o) { return py.PyLong_AsLong(o); }
static void decref(ref o) { py.Py_DecRef(o); }
static ref vectorcall(ref f, ref a, ref b) { return py.PyObject_Vectorcall(f, (ref[]){a, b}, 2, 0); }

static ref new_interpreter(void) {
	const int own_gil[] = {0, 0, 0, 1, 0, 1, 2};
	ref t = 0;
	py.Py_NewInterpreterFromConfig(&t, own_gil);
	return t;
}

static ref define(const char *source, const char *name) {
	return py.PyRun_SimpleString(source) ? 0 : py.PyObject_GetAttrString(py.PyImport_AddModule("__main__"), name);
}

static long call(ref f, long x, long y) {
	ref a = from_long(x), b = from_long(y), result = vectorcall(f, a, b);
	long n = result ? as_long(result) : -1;
	decref(a), decref(b), decref(result);
	return n;
}
*/
import "C"

import (
	"runtime"
	"sync"
	"unsafe"
)

var load = sync.OnceFunc(func() {
	if C.load() == 0 {
		panic("baseline: libpython is not loaded")
	}
})

// Function is a Python function of two ints, looked up once.
type Function struct{ object C.ref }

func define(source, name string) Function {
	cSource, cName := C.CString(source), C.CString(name)
	defer C.free(unsafe.Pointer(cSource))
	defer C.free(unsafe.Pointer(cName))
	f := C.define(cSource, cName)
	if f == 0 {
		panic("baseline: cannot define " + name)
	}
	return Function{f}
}

// Call crosses into C once. The goroutine must be attached.
func (f Function) Call(a, b int) int { return int(C.call(f.object, C.long(a), C.long(b))) }

// CallByBindings crosses once for each C-API function. The goroutine must be attached.
func (f Function) CallByBindings(a, b int) int {
	x, y := C.from_long(C.long(a)), C.from_long(C.long(b))
	result := C.vectorcall(f.object, x, y)
	C.decref(x)
	C.decref(y)
	if result == 0 {
		return -1
	}
	n := C.as_long(result)
	C.decref(result)
	return int(n)
}

func withGILState(fn func()) {
	runtime.LockOSThread()
	state := C.gil_ensure()
	fn()
	C.gil_release(state)
	runtime.UnlockOSThread()
}

// GILState defines a function in the main interpreter, and returns a call to it
// inside PyGILState_Ensure, for any goroutine.
func GILState(source, name string) func(a, b int) int {
	load()
	var f Function
	withGILState(func() { f = define(source, name) })
	return func(a, b int) (n int) {
		withGILState(func() { n = f.Call(a, b) })
		return n
	}
}

// Interpreter is an own-GIL subinterpreter. Any goroutine may use it.
type Interpreter struct {
	Function
	state    C.ref
	requests chan request
	ended    chan struct{}
}

type request struct {
	a, b  int
	reply chan int
	run   func()
}

// NewInterpreter starts an interpreter with a locked goroutine that keeps its GIL.
func NewInterpreter(source, name string) *Interpreter {
	load()
	in := &Interpreter{requests: make(chan request, 1024), ended: make(chan struct{})}
	ready := make(chan struct{})
	go func() {
		defer close(in.ended)
		runtime.LockOSThread()
		first := C.new_interpreter()
		if first == 0 {
			panic("baseline: cannot create an interpreter")
		}
		in.state, in.Function = C.current_interpreter(), define(source, name)
		close(ready)
		in.serve()
		C.decref(in.object)
		C.end_interpreter(first)
	}()
	<-ready
	return in
}

func (in *Interpreter) serve() {
	for r := range in.requests {
		if r.run != nil {
			r.run()
			r.reply <- 0
		} else {
			r.reply <- in.Call(r.a, r.b)
		}
	}
}

// Caller returns one goroutine's call through the channel. It has no context
// to watch, and reuses its reply channel.
func (in *Interpreter) Caller() func(a, b int) int {
	reply := make(chan int, 1)
	return func(a, b int) int {
		in.requests <- request{a: a, b: b, reply: reply}
		return <-reply
	}
}

// Attached runs fn on the interpreter's goroutine, with the GIL.
func (in *Interpreter) Attached(fn func()) {
	reply := make(chan int)
	in.requests <- request{run: fn, reply: reply}
	<-reply
}

// Detached runs fn while the interpreter's GIL is free.
func (in *Interpreter) Detached(fn func()) {
	in.Attached(func() {
		defer C.restore_thread(C.save_thread())
		fn()
	})
}

// Thread runs fn as a Python thread with a lasting thread state, which takes
// and drops the native lock. It is for use inside Detached.
func (in *Interpreter) Thread(fn func(acquire, release func())) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t := C.new_thread(in.state)
	defer C.delete_thread(t)
	fn(func() { C.restore_thread(t) }, func() { C.save_thread() })
}

// Close ends the interpreter.
func (in *Interpreter) Close() {
	close(in.requests)
	<-in.ended
}
