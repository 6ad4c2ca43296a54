package codec

import "reflect"

// Package pyhost aliases and documents these. They are plain values.
type (
	// Tuple is a tuple of any length.
	Tuple []any
	// Decimal is the text of a decimal.Decimal.
	Decimal string
	// Path is a pathlib.Path.
	Path string
	// UUID is a uuid.UUID.
	UUID [16]byte
	// Opaque stands for a Python value that has no Go counterpart.
	Opaque struct {
		// Type is the class, with its module unless that is builtins or __main__.
		Type string
	}
	// Item is a dict's key with its value.
	Item[K, V any] struct {
		Key   K
		Value V
	}
	// Items is a dict in its order.
	Items[K, V any] []Item[K, V]
)

func (Items[K, V]) isItems() {}

// String returns the usual form with hyphens.
func (u UUID) String() string { return formatUUID(u[:]) }

// The methods by which a type chooses its own conversion.
type (
	marshaler   interface{ MarshalPython() (any, error) }
	unmarshaler interface {
		UnmarshalPython(decode func(into any) error) error
	}
	instance interface{ PythonClass() string }
)

// Construct is encoded as the result of a call that Python makes while it builds
// the buffer. It is a plain value.
type Construct struct {
	// Function is "name" in __main__, or "module:qualname".
	Function string
	// Callee, if not nil, is encoded and called instead.
	Callee any
	// Args may end with Keywords.
	Args []any
	// Release, if set, is called once unless Function returns a result: the buffer
	// was not completed or sent, or building it failed first. It may be called from
	// any goroutine and with the GIL held, so it must not wait.
	Release func()
}

// Global is encoded as the object with this name, as in Construct.Function.
type Global string

// Attribute is encoded as an attribute of Owner. It is a plain value.
type Attribute struct {
	Owner any
	Name  string
}

// Extension converts types that cannot have methods for it. Its functions may be
// called from any goroutine.
type Extension struct {
	// Encode returns what to encode in v's place. v may be nil.
	Encode func(v reflect.Value) (any, error)
	// Adopt, if set, makes the object stay in Python, and stores its handle in v.
	Adopt func(h Handle, v reflect.Value) error
	// Annotate, if set, returns the type for a stub.
	Annotate func(*Stubs) string
}

var extensions []func(reflect.Type) *Extension

// Extend adds a function that is asked about each type, and answers nil for
// those that are not its own. It is for init functions alone.
func Extend(match func(reflect.Type) *Extension) { extensions = append(extensions, match) }
