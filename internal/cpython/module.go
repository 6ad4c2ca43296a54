package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"reflect"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/pylib"
)

// plainFunc makes a func an engineFunc.
type plainFunc func(args []*C.PyObject) *C.PyObject

func (f plainFunc) callEngine(args []*C.PyObject) *C.PyObject { return f(args) }

// addModule makes the module pyhost. All that is in Python waits for its first use.
func (in *interpreter) addModule() bool {
	var cs cStrings
	defer cs.free()
	module := C.py_PyImport_AddModuleRef(cs.add("pyhost"))
	if module == nil {
		return false
	}
	defer decref(module)
	ok := true
	for name, member := range map[string]*C.PyObject{
		"Cancelled":   C.py_Py_NewRef(in.cancelled),
		"GoError":     C.py_Py_NewRef(in.goError),
		"_function":   newFunction(plainFunc(in.takeFunction), nil, "_function", nil),
		"__getattr__": newFunction(plainFunc(in.loadMember), nil, "__getattr__", nil),
	} {
		ok = ok && member != nil && C.py_PyObject_SetAttrString(module, cs.add(name), member) == 0
		decref(member)
	}
	return ok
}

func (in *interpreter) takeFunction(args []*C.PyObject) *C.PyObject {
	var f *gofunc.Func
	if len(args) == 1 {
		token, _ := loosely(args[0]).(int64)
		f = gofunc.Take(uint64(token))
	}
	if f == nil {
		raise(errors.New("pyhost: no such Go function is on offer"))
		return nil
	}
	return newFunction(&function{Func: f, in: in}, in.cell, f.Name, f.Params.Shape)
}

func (in *interpreter) loadMember(args []*C.PyObject) *C.PyObject {
	name := ""
	if len(args) == 1 {
		name, _ = loosely(args[0]).(string)
	}
	member := in.makeMember(name)
	if member == nil {
		return nil
	}
	members := lookup(nil, "pyhost:__dict__.setdefault") // another thread may have been first
	defer decref(members)
	return callObjects(members, C.py_Py_NewRef(args[0]), member)
}

func (in *interpreter) makeMember(name string) *C.PyObject {
	var cs cStrings
	defer cs.free()
	source, err := pylib.Files.ReadFile(name + ".py")
	switch {
	case !in.open.Load(): // what is made now would outlive the interpreter
	case name == "Iterator":
		return lookup(nil, "pyhost:_glue.Iterator")
	case name == "Channel":
		return lookup(nil, "pyhost:_channel.Channel")
	case name == "ChannelClosed":
		return C.py_PyErr_NewException(cs.add("pyhost.ChannelClosed"), *C.pyhost_api.PyExc_EOFError, nil)
	case name == "_open_bell":
		data, cargo, _ := codec.AppendValue(nil, reflect.ValueOf(gofunc.OpenBell), "") // its types convert
		return in.finish(nil, 0, outcome{data: data, cargo: cargo})
	case err == nil:
		module := C.py_PyModule_New(cs.add("pyhost." + name))
		if module == nil {
			return nil
		}
		// C code that imports, as warnings.warn does, looks for them in its caller's globals.
		if builtins := lookup(nil, "builtins:__dict__"); builtins != nil {
			C.py_PyObject_SetAttrString(module, cs.add("__builtins__"), builtins)
			decref(builtins)
		}
		result := in.evaluate(C.py_PyModule_GetDict(module), string(source), "<pyhost "+name+".py>", "exec")
		if decref(result); result == nil {
			decref(module)
			return nil
		}
		return module
	}
	missing := "module 'pyhost' has no attribute '" + name + "'"
	raise(&engine.Exception{Class: "AttributeError", Message: missing, Err: errors.New(missing)})
	return nil
}

// callObjects takes over the arguments.
func callObjects(function *C.PyObject, args ...*C.PyObject) *C.PyObject {
	defer decref(args...)
	for _, o := range append(args, function) {
		if o == nil {
			return nil
		}
	}
	return C.py_PyObject_Vectorcall(function, &args[0], C.size_t(len(args)), nil)
}
