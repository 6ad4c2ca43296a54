package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

// A rule stands in front of built-in functions of one module or class. An audit
// hook would see many of the same calls, but any hook slows all Python down.
type rule struct {
	// owner is "module", "module:Class" or "module:factory()", and names are separated by spaces.
	owner, names string
	filter       C.int
	// arity, unless it is 0, leaves a call with another number of arguments for the original to refuse.
	arity int
	// shared limits the rule to a process that is not dedicated to Python.
	shared bool
	// before reports whether it has answered the call. after follows a call that
	// it has not. Either may be nil.
	before func(c *invocation) bool
	after  func(c *invocation)
}

type slot struct {
	*rule
	name string
}

var (
	slots []slot
	// intercepting orders the changes to CPython's tables, which last as long as the process.
	intercepting sync.Mutex
)

func init() {
	for _, r := range slices.Concat(globalsRules, extensionRules, exitRules, processRules, descriptorRules, leftBehindRules, solitudeRules, signalRules, waitRules) {
		for name := range strings.FieldsSeq(r.names) {
			slots = append(slots, slot{&r, name})
		}
	}
	if len(slots) > C.PYHOST_SLOTS {
		panic("pyhost: intercept.c has too few slots")
	}
}

// interceptImported is for the modules that the core imports. The import system reports the rest.
func interceptImported() {
	for _, name := range []string{"_imp", "_thread"} {
		module := lookup(nil, name+":")
		intercept(name, module)
		decref(module)
	}
}

func intercept(name string, module *C.PyObject) {
	var cs cStrings
	defer cs.free()
	defer C.py_PyErr_Clear()
	for i, s := range slots {
		moduleName, class, isClass := strings.Cut(s.owner, ":")
		if moduleName != name || module == nil {
			continue
		}
		owner := module
		if isClass {
			if owner = classIn(module, class); owner == nil {
				C.py_PyErr_Clear()
				continue
			}
		}
		intercepting.Lock()
		C.pyhost_intercept(C.int(i), owner, cBool(isClass), cs.add(s.name), s.filter)
		intercepting.Unlock()
	}
}

// classIn returns a class that the module keeps alive.
func classIn(module *C.PyObject, name string) *C.PyObject {
	name, isFactory := strings.CutSuffix(name, "()")
	class := attribute(module, name)
	defer decref(class)
	if !isFactory {
		return class
	}
	instance := call(class, build())
	if instance == nil {
		return nil
	}
	defer decref(instance)
	return (*C.PyObject)(unsafe.Pointer(C.py_Py_TYPE(instance)))
}

func cBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

type rawInvocation C.pyhost_invocation

// invocation is one call of an intercepted function, in any interpreter.
type invocation struct {
	*rawInvocation
	slot
	engine *cpython
}

//export pyhostBefore
func pyhostBefore(raw *C.pyhost_invocation) C.int {
	c := invocation{(*rawInvocation)(raw), slots[raw.slot], live.Load()}
	switch {
	case c.engine == nil || (c.shared && c.engine.cfg.Dedicated) || (c.arity != 0 && c.arity != c.argCount()):
		return C.PYHOST_PROCEED
	case c.before != nil && c.before(&c):
		return C.PYHOST_ANSWERED
	case c.after == nil:
		return C.PYHOST_PROCEED
	}
	return C.PYHOST_PROCEED_AND_REPORT
}

//export pyhostAfter
func pyhostAfter(raw *C.pyhost_invocation) {
	if c := (invocation{(*rawInvocation)(raw), slots[raw.slot], live.Load()}); c.engine != nil {
		c.after(&c)
	}
}

// arg returns a borrowed argument, or nil.
func (c *invocation) arg(index int, keyword string) *C.PyObject {
	positional := int(c.count)
	switch {
	case index < positional:
		return unsafe.Slice(c.args, positional)[index]
	case c.keywords == nil:
		return nil
	case C.py_Py_TYPE(c.keywords) == C.pyhost_api.PyDict_Type:
		var cs cStrings
		defer cs.free()
		return C.py_PyDict_GetItemString(c.keywords, cs.add(keyword))
	}
	for i, name := range unsafe.Slice(C.pyhost_items(c.keywords, 0), C.py_PyTuple_Size(c.keywords)) {
		if loosely(name) == keyword {
			return unsafe.Slice(c.args, positional+i+1)[positional+i]
		}
	}
	return nil
}

// argCount includes the keyword arguments.
func (c *invocation) argCount() int {
	if c.keywords == nil {
		return int(c.count)
	}
	return int(c.count + C.py_PyObject_Size(c.keywords))
}

// integer is not ok for an argument that the original will refuse.
func (c *invocation) integer(index int, keyword string) (n int, ok bool) {
	arg := c.arg(index, keyword)
	if arg == nil {
		return 0, false
	}
	small, ok := take[int32](C.py_PyNumber_Index(arg))
	return int(small), ok
}

// truth returns otherwise for an argument that is not given.
func (c *invocation) truth(index int, keyword string, otherwise bool) bool {
	arg := c.arg(index, keyword)
	if arg == nil {
		return otherwise
	}
	defer C.py_PyErr_Clear()
	return C.py_PyObject_IsTrue(arg) == 1
}

// take takes over o and converts it. It leaves no exception.
func take[T any](o *C.PyObject) (value T, ok bool) {
	data, ok := flatten(o, nil)
	if C.py_PyErr_Clear(); !ok {
		return value, false
	}
	value, err := codec.Decode[T](data)
	return value, err == nil
}

// answer takes over result, which is nil after an exception.
func (c *invocation) answer(result *C.PyObject) bool {
	c.result = result
	return true
}

func (c *invocation) answerNone() bool { return c.answer(C.py_Py_NewRef(C.pyhost_api._Py_NoneStruct)) }

// refuse raises an exception whose Go error matches errors.ErrUnsupported.
func (c *invocation) refuse(class, why string) bool {
	raise(&engine.Exception{Class: class, Message: why, Err: fmt.Errorf("%s: %w", why, errors.ErrUnsupported)})
	return c.answer(nil)
}

// qualifiedName is the function as programs call it.
func (c *invocation) qualifiedName() string {
	return strings.NewReplacer("posix", "os", "_", "").Replace(c.owner) + "." + c.name
}
