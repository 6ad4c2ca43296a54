package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
)

// maxTracedCode bounds the code objects that an interpreter keeps the names of.
const maxTracedCode = 4096

var slotNames = [engine.TraceSlots]string{engine.Trace: "trace", engine.Profile: "profile"}

// tracing is an interpreter's share of tracing.
type tracing struct {
	// shared has the tracers for all threads.
	shared [engine.TraceSlots]*C.PyObject
	// codes holds a reference to each key, so that its address is not reused.
	codes map[*C.PyObject]engine.Frame
}

type tracer struct {
	slot engine.TraceSlot
	fn   engine.Tracer
}

// sharedTracer returns a new reference, or nil.
func (in *interpreter) sharedTracer(slot engine.TraceSlot) *C.PyObject {
	in.caches.Lock()
	defer in.caches.Unlock()
	return orNil(in.shared[slot])
}

func (in *interpreter) forgetCodes() {
	in.caches.Lock()
	codes := in.codes
	in.codes = nil
	in.caches.Unlock()
	for code := range codes {
		decref(code)
	}
}

func (t *thread) SetTracer(slot engine.TraceSlot, all bool, fn engine.Tracer) error {
	C.py_PyThreadState_EnterTracing(t.state) // this is not the user's code
	defer C.py_PyThreadState_LeaveTracing(t.state)
	var object *C.PyObject
	if fn != nil {
		capsule := newCapsule(tracer{slot, fn})
		if capsule != nil {
			object = C.pyhost_new_tracer(C.int(slot), capsule)
		}
		if decref(capsule); object == nil {
			return t.takeError(nil)
		}
	}
	defer decref(object)
	if all && !callWith("threading:set"+slotNames[slot], object) {
		return t.takeError(nil)
	}
	if !install(slot, all, object) {
		last := t.in.sharedTracer(slot)
		defer decref(last)
		if all && !callWith("threading:set"+slotNames[slot], last) {
			C.py_PyErr_Clear()
		}
		return fmt.Errorf("pyhost: an audit hook vetoed sys.set%s", slotNames[slot])
	}
	t.ownTracer = t.ownTracer || !all
	if all {
		t.in.caches.Lock()
		defer decref(t.in.shared[slot])
		defer t.in.caches.Unlock()
		t.in.shared[slot] = orNil(object)
	}
	return nil
}

// orNil returns a new reference to o, if there is one.
func orNil(o *C.PyObject) *C.PyObject {
	if o == nil {
		return nil
	}
	return C.py_Py_NewRef(o)
}

// callWith calls a function with arg, or with None if that is nil.
func callWith(function string, arg *C.PyObject) bool {
	if arg == nil {
		arg = C.pyhost_api._Py_NoneStruct
	}
	result := callIn(C.pyhost_api._Py_NoneStruct, function, C.py_Py_NewRef(arg))
	decref(result)
	return result != nil
}

// install reports whether it took effect. CPython only prints a veto.
func install(slot engine.TraceSlot, all bool, object *C.PyObject) bool {
	everywhere := C.int(0)
	if all {
		everywhere = 1
	}
	C.pyhost_set_tracer(C.int(slot), everywhere, object)
	return C.pyhost_get_tracer(C.int(slot)) == object
}

// refreshTracers gives a new or reused thread state the interpreter's tracers.
func (t *thread) refreshTracers() {
	t.stale, t.sealed = false, true // its actor does not know yet that it is attached
	for slot := range engine.TraceSlots {
		shared := t.in.sharedTracer(slot)
		if C.pyhost_get_tracer(C.int(slot)) != shared {
			install(slot, false, shared)
		}
		decref(shared)
	}
	t.sealed = false
}

//export pyhostTrace
func pyhostTrace(capsule *C.PyObject, frame *C.PyFrameObject, code *C.PyObject, kind, line, offset C.int, arg *C.PyObject) C.int {
	e, in, tr := live.Load(), currentInterpreter(), fromCapsule[tracer](handle(capsule))
	if e == nil || in == nil || !in.open.Load() {
		return 0
	}
	event := engine.TraceEvent{Kind: engine.TraceKind(kind), Frame: in.describeCode(code), Offset: int(offset)}
	if strings.HasPrefix(event.Frame.File, "<pyhost ") {
		return 0
	}
	event.Frame.Line = max(int(line), 0)
	event.Detail = &traceDetail{in, event.Kind, frame, arg}
	if err := e.lend(func(entry any) error { return tr.fn(entry, event) }); err != nil {
		install(tr.slot, false, nil)
		return raise(err)
	}
	return 0
}

func (in *interpreter) describeCode(code *C.PyObject) engine.Frame {
	in.caches.Lock()
	frame, known := in.codes[code]
	full := len(in.codes) >= maxTracedCode
	in.caches.Unlock()
	if known {
		return frame
	}
	if full {
		in.forgetCodes()
	}
	frame = engine.Frame{File: attributeText(code, "co_filename"), Function: attributeText(code, "co_qualname")}
	in.caches.Lock()
	defer in.caches.Unlock()
	if in.codes == nil {
		in.codes = map[*C.PyObject]engine.Frame{}
	}
	if _, known = in.codes[code]; !known {
		in.codes[C.py_Py_NewRef(code)] = frame
	}
	return frame
}

type traceDetail struct {
	in    *interpreter
	kind  engine.TraceKind
	frame *C.PyFrameObject
	arg   *C.PyObject
}

func (d *traceDetail) Arg() any {
	switch {
	case d.arg == nil:
		return nil
	case d.kind == engine.TraceException:
		defer C.py_PyErr_Clear()
		return d.in.describe(C.py_PyTuple_GetItem(d.arg, 1), nil)
	case d.kind >= engine.TraceCCall && d.kind <= engine.TraceCReturn:
		return attributeText(d.arg, "__qualname__")
	default:
		return loosely(d.arg)
	}
}

func (d *traceDetail) TraceOpcodes() {
	var cs cStrings
	defer cs.free()
	frame := (*C.PyObject)(unsafe.Pointer(d.frame))
	// CPython heeds the request at once only in a frame that has a trace function.
	inert := newFunction(plainFunc(func([]*C.PyObject) *C.PyObject { return C.py_Py_NewRef(C.pyhost_api._Py_NoneStruct) }), nil, "go_trace", nil)
	defer decref(inert)
	C.py_PyObject_SetAttrString(frame, cs.add("f_trace"), inert)
	C.py_PyObject_SetAttrString(frame, cs.add("f_trace_opcodes"), C.py_PyBool_FromLong(1)) // True is immortal
}
