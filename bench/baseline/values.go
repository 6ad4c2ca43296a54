package baseline

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <sys/types.h>

typedef uintptr_t ref;

// X(result, name, parameters, arguments)
#define API(X) \
	X(ref, PyImport_AddModule, (const char *s), (s)) \
	X(ref, PyObject_GetAttrString, (ref o, const char *s), (o, s)) \
	X(ref, PyObject_CallOneArg, (ref f, ref a), (f, a)) \
	X(ref, PyObject_CallNoArgs, (ref f), (f)) \
	X(ref, PyErr_Occurred, (void), ()) \
	X(void, Py_DecRef, (ref o), (o)) \
	X(ref, PyBool_FromLong, (long n), (n)) \
	X(int, PyObject_IsTrue, (ref o), (o)) \
	X(ref, PyLong_FromLong, (long n), (n)) \
	X(long, PyLong_AsLong, (ref o), (o)) \
	X(ref, PyFloat_FromDouble, (double f), (f)) \
	X(double, PyFloat_AsDouble, (ref o), (o)) \
	X(ref, PyUnicode_InternFromString, (const char *s), (s)) \
	X(ref, PyUnicode_FromStringAndSize, (const char *s, ssize_t n), (s, n)) \
	X(ref, PyList_New, (ssize_t n), (n)) \
	X(ssize_t, PyList_Size, (ref o), (o)) \
	X(ref, PyList_GetItem, (ref o, ssize_t i), (o, i)) \
	X(int, PyList_SetItem, (ref o, ssize_t i, ref v), (o, i, v)) \
	X(ref, PyDict_New, (void), ()) \
	X(ref, PyDict_GetItemWithError, (ref o, ref k), (o, k)) \
	X(int, PyDict_SetItem, (ref o, ref k, ref v), (o, k, v))

#define WRAP(result, name, parameters, arguments) \
	static result (*name##_pointer) parameters; \
	static result name parameters { return name##_pointer arguments; }
API(WRAP)

// By value, so that Go allocates nothing for the size.
typedef struct { const char *text; ssize_t size; } utf8;
static const char *(*as_utf8_pointer)(ref, ssize_t *);
static utf8 as_utf8(ref o) { utf8 u; u.text = as_utf8_pointer(o, &u.size); return u; }

#define LOAD(result, name, ...) && (*(void **)&name##_pointer = dlsym(RTLD_DEFAULT, #name))
static int load_values(void) { return (*(void **)&as_utf8_pointer = dlsym(RTLD_DEFAULT, "PyUnicode_AsUTF8AndSize")) API(LOAD); }
*/
import "C"

import (
	"encoding/json"
	"unsafe"
)

// Record is a row of four fields. It is a plain value.
type Record struct {
	ID     int     `json:"id" py:"id"`
	Name   string  `json:"name" py:"name"`
	Score  float64 `json:"score" py:"score"`
	Active bool    `json:"active" py:"active"`
}

// ValuesSource defines what Values calls.
const ValuesSource = `
import json
kept = None
def keep(value):
    global kept
    kept = value
    return len(value)
def give(): return kept
def keep_json(text): return keep(json.loads(text))
def give_json(): return json.dumps(kept, ensure_ascii=False, check_circular=False, separators=(',', ':'))
`

// Values moves data into an interpreter that has run ValuesSource, and out again.
// Its functions and keys are looked up once, and text is never copied on the way
// to a C-API function. The goroutine must be attached.
type Values struct {
	keep, give, keepJSON, giveJSON C.ref
	id, name, score, active        C.ref
}

func chars(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }

func checked(o C.ref) C.ref {
	if o == 0 {
		panic("baseline: Python raised an exception")
	}
	return o
}

func unlessRaised[T C.long | C.double | C.int](n T) T {
	if n == -1 && C.PyErr_Occurred() != 0 {
		checked(0)
	}
	return n
}

// NewValues is for the attached goroutine, which must Close the result.
func NewValues() *Values {
	if C.load_values() == 0 {
		panic("baseline: libpython is not loaded")
	}
	main := checked(C.PyImport_AddModule(chars("__main__\x00")))
	function := func(name string) C.ref { return checked(C.PyObject_GetAttrString(main, chars(name+"\x00"))) }
	key := func(name string) C.ref { return checked(C.PyUnicode_InternFromString(chars(name + "\x00"))) }
	return &Values{
		function("keep"), function("give"), function("keep_json"), function("give_json"),
		key("id"), key("name"), key("score"), key("active"),
	}
}

// Close drops the references.
func (v *Values) Close() {
	for _, o := range []C.ref{v.keep, v.give, v.keepJSON, v.giveJSON, v.id, v.name, v.score, v.active} {
		C.Py_DecRef(o)
	}
}

func send(function, stolen C.ref) int {
	result := checked(C.PyObject_CallOneArg(function, stolen))
	C.Py_DecRef(stolen)
	defer C.Py_DecRef(result)
	return int(unlessRaised(C.PyLong_AsLong(result)))
}

func receive[T any](function C.ref, convert func(C.ref) T) T {
	result := checked(C.PyObject_CallNoArgs(function))
	defer C.Py_DecRef(result)
	return convert(result)
}

func fromString(s string) C.ref {
	return checked(C.PyUnicode_FromStringAndSize(chars(s), C.ssize_t(len(s))))
}

// view is valid while o is.
func view(o C.ref) []byte {
	u := C.as_utf8(o)
	if u.text == nil {
		checked(0)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(u.text)), u.size)
}

func toString(o C.ref) string { return string(view(o)) }

func fromFloat(f *float64) C.ref { return checked(C.PyFloat_FromDouble(C.double(*f))) }

func toFloat(o C.ref) float64 { return float64(unlessRaised(C.PyFloat_AsDouble(o))) }

func fromSlice[T any](items []T, convert func(*T) C.ref) C.ref {
	list := checked(C.PyList_New(C.ssize_t(len(items))))
	for i := range items {
		unlessRaised(C.PyList_SetItem(list, C.ssize_t(i), convert(&items[i])))
	}
	return list
}

func toSlice[T any](list C.ref, convert func(C.ref) T) []T {
	items := make([]T, unlessRaised(C.PyList_Size(list)))
	for i := range items {
		items[i] = convert(checked(C.PyList_GetItem(list, C.ssize_t(i))))
	}
	return items
}

func (v *Values) fromRecord(r *Record) C.ref {
	dict := checked(C.PyDict_New())
	set := func(key, stolen C.ref) {
		unlessRaised(C.PyDict_SetItem(dict, key, checked(stolen)))
		C.Py_DecRef(stolen)
	}
	var active C.long
	if r.Active {
		active = 1
	}
	set(v.id, C.PyLong_FromLong(C.long(r.ID)))
	set(v.name, fromString(r.Name))
	set(v.score, fromFloat(&r.Score))
	unlessRaised(C.PyDict_SetItem(dict, v.active, C.PyBool_FromLong(active))) // immortal
	return dict
}

func (v *Values) toRecord(dict C.ref) Record {
	get := func(key C.ref) C.ref { return checked(C.PyDict_GetItemWithError(dict, key)) }
	return Record{
		ID: int(unlessRaised(C.PyLong_AsLong(get(v.id)))), Name: toString(get(v.name)),
		Score: toFloat(get(v.score)), Active: unlessRaised(C.PyObject_IsTrue(get(v.active))) == 1,
	}
}

// SendRecords passes a list of dicts to keep, and returns its length.
func (v *Values) SendRecords(rows []Record) int { return send(v.keep, fromSlice(rows, v.fromRecord)) }

// SendFloats passes a list to keep, and returns its length.
func (v *Values) SendFloats(floats []float64) int { return send(v.keep, fromSlice(floats, fromFloat)) }

// SendText passes a str to keep, and returns its length.
func (v *Values) SendText(text string) int { return send(v.keep, fromString(text)) }

// ReceiveRecords returns what was kept.
func (v *Values) ReceiveRecords() []Record {
	return receive(v.give, func(list C.ref) []Record { return toSlice(list, v.toRecord) })
}

// ReceiveFloats returns what was kept.
func (v *Values) ReceiveFloats() []float64 {
	return receive(v.give, func(list C.ref) []float64 { return toSlice(list, toFloat) })
}

// ReceiveText returns what was kept.
func (v *Values) ReceiveText() string { return receive(v.give, toString) }

// SendJSON passes value to keep as JSON, and returns its length.
func (v *Values) SendJSON(value any) int {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return send(v.keepJSON, fromString(unsafe.String(&text[0], len(text))))
}

// ReceiveJSON stores what was kept in into, by way of JSON.
func (v *Values) ReceiveJSON(into any) {
	if err := receive(v.giveJSON, func(text C.ref) error { return json.Unmarshal(view(text), into) }); err != nil {
		panic(err)
	}
}
