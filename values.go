package pyhost

import "github.com/pyhost/pyhost/internal/codec"

// Marshaler is a type that chooses what Python gets in its place. The method is
// called on the goroutine that passes the value.
type Marshaler interface {
	// MarshalPython returns any other value that can be converted.
	MarshalPython() (any, error)
}

// Unmarshaler is a type that sets itself from a Python value. The method is
// called on the goroutine that receives the value.
type Unmarshaler interface {
	// UnmarshalPython calls decode with a pointer to any other type, to get the
	// value as that. It may try several, until it returns.
	UnmarshalPython(decode func(into any) error) error
}

// Instance is a type that arrives as an instance of a Python class. A struct's
// fields are the keyword arguments of the class. Any other type, or the result of
// MarshalPython, is its one argument, which suits enums.
type Instance interface {
	// PythonClass names the class as for [Call]. It is called on a zero value,
	// from any goroutine, and the answer is kept.
	PythonClass() string
}

// Tuple is a tuple of any length. Like any slice, goroutines may share it to read.
//
//	type Tuple []any
type Tuple = codec.Tuple

// Items is a dict as its pairs, in order. Like any slice, goroutines may share it
// to read.
//
//	type Items[K, V any] []Item[K, V]
type Items[K, V any] = codec.Items[K, V]

// Item is one pair of [Items]. It is a plain value.
//
//	type Item[K, V any] struct {
//		Key   K
//		Value V
//	}
type Item[K, V any] = codec.Item[K, V]

// Array is a numpy.ndarray, which needs the [Process] or [Main] placement. It is
// decoded only from one of T's own dtype. Like any slice, goroutines may share it
// to read.
//
//	type Array[T Element] struct {
//		Shape []int // nil for one dimension of len(Data), and empty for none
//		Data  []T   // the items in row-major order
//	}
type Array[T Element] = codec.Array[T]

// Element is an item of an [Array]: a [Number], or a bool or complex type. It is
// a constraint only.
type Element = codec.Element

// Decimal is a decimal.Decimal as text, such as "1.50". It is a plain value.
//
//	type Decimal string
type Decimal = codec.Decimal

// Path is a pathlib.Path, whose name need not be UTF-8. It is a plain value.
//
//	type Path string
type Path = codec.Path

// UUID is a uuid.UUID. Any such array type that is named UUID converts in the
// same way. It is a plain value.
//
//	type UUID [16]byte
//	func (UUID) String() string // in hexadecimal, with hyphens
type UUID = codec.UUID

// Opaque stands for a Python value that has no Go counterpart, where an error
// would not do, as in an [AuditEvent]. It is a plain value.
//
//	type Opaque struct {
//		Type string // the class, with its module unless that is builtins or __main__
//	}
type Opaque = codec.Opaque

// Name is a str that each interpreter makes and hashes only once, like CPython's
// _Py_ID. Make one with [Intern]. It can be an argument, a key or a keyword. Equal
// texts give equal Names, and the zero Name is "". It is a plain value.
//
//	func (Name) String() string // the text
type Name = codec.Name

// Intern returns the Name for text, which must be UTF-8 of at most 255 bytes. It
// needs no runtime, and any goroutine may call it.
//
// An interpreter keeps the first 16,384 Names and struct keys that it receives
// for as long as it lives. Further ones work like other strings.
func Intern(text string) (Name, error) { return codec.Intern(text) }

// Keyword is one or more keyword arguments, from [Kw] or [Kwargs]. It has no fields
// or methods. Keywords come after a call's other arguments. It is a plain value.
type Keyword = codec.Keyword

// Kw returns the argument name=value. Any goroutine may call it.
func Kw[N string | Name](name N, value any) Keyword { return codec.Kw(name, value) }

// Kwargs returns the arguments **value, for a struct or a map with string or Name
// keys. Any goroutine may call it.
func Kwargs(value any) Keyword { return codec.Kwargs(value) }
