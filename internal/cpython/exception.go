package cpython

// #include "glue.h"
import "C"

import (
	_ "embed"
	"errors"
	"maps"
	"strconv"
	"strings"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

//go:embed describe.py
var describeSource string

// maxSourceKept bounds the text that an interpreter keeps for tracebacks.
const maxSourceKept = 4 << 20

// passingNames bounds the file names of the other text, since the free-threaded build never frees one.
const passingNames = 100

// sources keeps the text that defined functions, so that later tracebacks can
// show its lines. Python gets it with the next exception.
type sources struct {
	count, size int
	unsent      map[string][]byte
}

func (in *interpreter) unsentSources() map[string][]byte {
	in.caches.Lock()
	defer in.caches.Unlock()
	return maps.Clone(in.sources.unsent)
}

// noteSent comes only once Python has them, since another thread may need them meanwhile.
func (in *interpreter) noteSent(sent map[string][]byte) {
	in.caches.Lock()
	defer in.caches.Unlock()
	for file := range sent {
		delete(in.sources.unsent, file)
	}
}

// addSource returns a file name for text, and whether it keeps the text.
func (in *interpreter) addSource(mode, text string) (file string, kept bool) {
	const overhead = 256
	defines := strings.Contains(text, "def") || strings.Contains(text, "lambda")
	in.caches.Lock()
	defer in.caches.Unlock()
	s := &in.sources
	s.count++
	file = "<" + mode + "-" + strconv.Itoa(s.count) + ">"
	if !defines || s.size+len(text)+overhead > maxSourceKept {
		if s.count > passingNames {
			file = "<" + mode + "-x" + strconv.Itoa(s.count%passingNames) + ">"
		}
		return file, false
	}
	if s.unsent == nil {
		s.unsent = map[string][]byte{}
	}
	s.size += len(text) + overhead
	s.unsent[file] = []byte(text)
	return file, true
}

// loadDescriber returns a borrowed reference.
func (in *interpreter) loadDescriber() *C.PyObject {
	return in.once(&in.describer, func() *C.PyObject { return in.loadModule("describe.py", describeSource) })
}

// once returns what is in place, which create fills if it is empty.
func (in *interpreter) once(place **C.PyObject, create func() *C.PyObject) *C.PyObject {
	in.caches.Lock()
	o := *place
	in.caches.Unlock()
	if o != nil {
		return o
	}
	o = create()
	in.caches.Lock()
	if *place == nil {
		*place, o = o, nil
	}
	defer decref(o) // if another thread got there first
	defer in.caches.Unlock()
	return *place
}

// takeError clears the exception and returns it. passing is source text for
// this traceback alone.
func (t *thread) takeError(passing map[string][]byte) error {
	exception := C.py_PyErr_GetRaisedException()
	defer decref(exception)
	if t.cancelled {
		return errCancelled
	}
	return t.in.describe(exception, passing)
}

func (in *interpreter) describe(exception *C.PyObject, passing map[string][]byte) error {
	state := C.py_PyThreadState_Get()
	C.py_PyThreadState_EnterTracing(state) // this is not the user's code
	defer C.py_PyThreadState_LeaveTracing(state)
	if exception != nil {
		unsent := in.unsentSources()
		if both := callIn(in.loadDescriber(), "describe", C.py_Py_NewRef(exception), unsent, passing); both != nil {
			defer decref(both)
			in.noteSent(unsent)
			if data, ok := flatten(C.py_Py_NewRef(C.py_PyTuple_GetItem(both, 0)), nil); ok {
				raised, chain := &engine.Raised{Description: data}, C.py_PyTuple_GetItem(both, 1)
				for i := range C.py_PyList_Size(chain) {
					raised.Origins = append(raised.Origins, originOf(C.py_PyList_GetItem(chain, i)))
				}
				return raised
			}
		}
	}
	C.py_PyErr_Clear()
	return describePlainly(exception)
}

// describePlainly is for when describe.py cannot run: before the standard
// library is there, or against the will of an audit hook.
func describePlainly(exception *C.PyObject) error {
	class, message, origin := typeName(exception), "", error(nil)
	if exception != nil {
		message, origin = text(C.py_PyObject_Str(exception)), originOf(exception)
	}
	data, _ := codec.AppendArgs(nil, []any{class, message, class + ": " + message + "\n", []any{}, 1, 0, 0, ""})
	return &engine.Raised{Description: data, Origins: []error{origin}, Summary: class + ": " + message}
}

// originOf returns the Go error that exception or its members were raised for, or nil.
func originOf(exception *C.PyObject) error {
	const groupsInGroups = 4
	return originWithin(exception, groupsInGroups)
}

func originWithin(exception *C.PyObject, depth int) error {
	origin := attribute(exception, originAttribute)
	defer decref(origin)
	defer C.py_PyErr_Clear()
	if origin != nil {
		return fromCapsule[error](handle(C.py_PyList_GetItem(origin, 0)))
	}
	C.py_PyErr_Clear()
	if C.py_PyType_IsSubtype(C.py_Py_TYPE(exception), (*C.PyTypeObject)(unsafe.Pointer(*C.pyhost_api.PyExc_BaseExceptionGroup))) == 0 || depth == 0 {
		return nil
	}
	var origins []error
	if members := attribute(exception, "exceptions"); members != nil {
		defer decref(members)
		for i := range C.py_PyTuple_Size(members) {
			origins = append(origins, originWithin(C.py_PyTuple_GetItem(members, i), depth-1))
		}
	}
	return errors.Join(origins...)
}

func attribute(o *C.PyObject, name string) *C.PyObject {
	var cs cStrings
	defer cs.free()
	return C.py_PyObject_GetAttrString(o, cs.add(name))
}

func attributeText(o *C.PyObject, name string) string { return text(attribute(o, name)) }
