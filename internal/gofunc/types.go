package gofunc

import (
	"reflect"

	"github.com/pyhost/pyhost/internal/codec"
)

func init() { codec.Extend(extension) }

func extension(t reflect.Type) *codec.Extension {
	var encode func(reflect.Value) any
	var annotate func(*codec.Stubs) string
	iterable := func(s *codec.Stubs) string { return s.Use("pyhost.Iterator") + "[" + itemAnnotation(s, t) + "]" }
	switch {
	case t.Kind() == reflect.Chan && t.ChanDir()&reflect.RecvDir != 0:
		encode, annotate = func(v reflect.Value) any { return fromChannel(v) }, iterable
	case isSequence(t):
		encode, annotate = func(v reflect.Value) any { return fromSequence(v) }, iterable
	case t.Kind() == reflect.Func:
		encode = func(v reflect.Value) any { return Of(v.Interface()) }
		annotate = func(s *codec.Stubs) string { return s.Use("collections.abc.Callable[..., typing.Any]") }
	default:
		return nil
	}
	if _, own := t.MethodByName("MarshalPython"); own {
		return nil
	}
	return &codec.Extension{Annotate: annotate, Encode: func(v reflect.Value) (any, error) {
		if v.IsNil() {
			return nil, nil
		}
		return encode(v), nil
	}}
}

// IsCallable reports whether values of type t, which may be nil, become Python functions.
func IsCallable(t reflect.Type) bool { return t != nil && t.Kind() == reflect.Func && !isSequence(t) }

func isSequence(t reflect.Type) bool {
	return t.Kind() == reflect.Func && (t.CanSeq2() || (t.CanSeq() && t.In(0).NumIn() == 1))
}

func itemAnnotation(s *codec.Stubs, t reflect.Type) string {
	if t.Kind() == reflect.Chan {
		return s.Annotation(t.Elem())
	}
	yield := t.In(0)
	if yield.NumIn() == 1 || yield.In(1) == reflect.TypeFor[error]() {
		return s.Annotation(yield.In(0))
	}
	return "tuple[" + s.Annotation(yield.In(0)) + ", " + s.Annotation(yield.In(1)) + "]"
}
