package codec

import (
	"reflect"
	"unsafe"
)

// If arguments escaped, every caller would allocate to pass a number. So the
// compiler is told that an argument's interface word stays where it is, and that
// only the pointers behind that word escape. The word may therefore point into
// the caller's stack, and such a word never leaves this file.

type emptyInterface struct{ _, word unsafe.Pointer }

var escaped struct {
	never   bool
	pointer unsafe.Pointer
}

//go:noinline
//go:nosplit
//go:nocheckptr
//go:norace
func hide(arg *any) *any {
	address := uintptr(unsafe.Pointer(arg))
	return *(**any)(unsafe.Pointer(&address))
}

// detach returns arg with nothing of it on a stack. What it has to copy for
// that, no other goroutine can have. nested says that arg is already behind
// an argument's word.
func detach(arg any, nested bool) (reflect.Value, *pathError) {
	word := (*emptyInterface)(unsafe.Pointer(&arg)).word
	if escaped.never {
		escaped.pointer = *(*unsafe.Pointer)(word)
	}
	hidden := hide(&arg)
	v := reflect.ValueOf(*hidden)
	if nested || word == nil {
		return v, nil
	}
	t := v.Type()
	reference := referenceIn(t)
	if reference != nil && (reference.Kind() == reflect.Func || reference.Kind() == reflect.UnsafePointer) {
		if p := planOf(t); !p.customOut && p.form == formUnsupported {
			return reflect.Value{}, p.unsupported()
		}
		// A closure cannot be copied, and where it lives is the compiler's choice.
		return reflect.Value{}, failf("a %s cannot be an argument by itself; wrap it in pyhost.Pass", t)
	}
	if !mayBeOnStack(word) || (reference != nil && reference.Kind() == reflect.Chan) {
		return v, nil
	}
	held := reflect.New(t)
	if reference == nil {
		held.Elem().Set(v)
		return held.Elem(), nil
	}
	original := reflect.NewAt(reference, unsafe.Pointer(&(*emptyInterface)(unsafe.Pointer(hidden)).word)).Elem()
	copyReferent(reflect.NewAt(reference, held.UnsafePointer()).Elem(), original)
	return held.Elem(), nil
}

// referenceIn returns the type of the one pointer that a t consists of, which
// an interface holds in its word instead of in a box. Otherwise it returns nil.
func referenceIn(t reflect.Type) reflect.Type {
	if t.Size() != unsafe.Sizeof(uintptr(0)) {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return t
	case reflect.Array:
		return referenceIn(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if found := referenceIn(t.Field(i).Type); found != nil {
				return found
			}
		}
	default:
	}
	return nil
}

// copyReferent is for a pointer or a map. It stores from nowhere but on the stack.
func copyReferent(to, from reflect.Value) {
	t := from.Type()
	if t.Kind() == reflect.Pointer {
		pointee(to).Set(from.Elem())
		return
	}
	to.Set(reflect.MakeMapWithSize(t, from.Len()))
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	var entry reflect.MapIter
	for entry.Reset(from); entry.Next(); {
		key.SetIterKey(&entry)
		value.SetIterValue(&entry)
		to.SetMapIndex(key, value)
	}
}
