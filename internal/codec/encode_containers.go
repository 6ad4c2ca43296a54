package codec

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
)

// open starts a container of n values.
func (e *encoder) open(t tag, word uint64, n int) *pathError {
	if e.depth++; e.depth > MaxDepth {
		return tooDeep()
	}
	err := e.reserve(n, headerSize)
	e.header(t, word)
	return err
}

// close ends a container, whose contents gave err.
func (e *encoder) close(err *pathError) *pathError {
	if e.depth--; err == nil && e.size() > MaxSize {
		return tooLarge()
	}
	return err
}

// rewrite corrects a header that was written before its word was known.
func (e *encoder) rewrite(at int, t tag, word uint64) {
	e.buf[at] = byte(t)
	binary.LittleEndian.PutUint64(e.buf[at+1:], word)
}

// contents encodes what an array holds or a reference refers to.
func (e *encoder) contents(p *plan, v reflect.Value) *pathError {
	switch p.form {
	case formString:
		return e.text(v.String())
	case formBytes:
		if v.Kind() == reflect.Array {
			v = addressable(v)
		}
		return putBody(e, tagBytes, v.Bytes())
	case formPointer:
		if v.IsNil() {
			e.header(tagNone, 0)
			return nil
		}
		return e.value(p.elem, v.Elem())
	case formSet, formMap:
		return e.mapping(p, v)
	case formItems:
		return e.dict(p, v.Len(), func(i int) (key, value reflect.Value) { return v.Index(i).Field(0), v.Index(i).Field(1) })
	default:
		return e.sequence(p, v)
	}
}

func (e *encoder) sequence(p *plan, v reflect.Value) *pathError {
	t, n := tagList, v.Len()
	if p.form == formTuple || e.hashable {
		t = tagTuple
	}
	if t == tagList && n >= minRows && p.elem.tabular() {
		return e.table(p.elem, v)
	}
	if err := e.open(t, uint64(n), n); err != nil {
		return err
	}
	for i := 0; i < n; i++ {
		if i += e.quickItems(p, v, i); i == n {
			break
		}
		if err := e.value(p.elem, v.Index(i)); err != nil {
			return err.under("[%d]", i)
		}
	}
	return e.close(nil)
}

// entries returns a map's keys and values in slices, and the order of the keys:
// a dict has one, and code comes to rely on it.
func entries(m reflect.Value) (keys, values reflect.Value, order []int) {
	n := m.Len()
	keys = reflect.MakeSlice(reflect.SliceOf(m.Type().Key()), n, n)
	values = reflect.MakeSlice(reflect.SliceOf(m.Type().Elem()), n, n)
	order = make([]int, n)
	for i, entry := 0, m.MapRange(); entry.Next(); i++ {
		keys.Index(i).SetIterKey(entry)
		values.Index(i).SetIterValue(entry)
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return compareKeys(keys.Index(a), keys.Index(b)) })
	return keys, values, order
}

func compareKeys(a, b reflect.Value) int {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return cmp.Compare(kind, b.Kind())
	case kind == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case kind == reflect.Interface:
		return compareKeys(a.Elem(), b.Elem())
	case kind == reflect.Struct && a.Type() == nameType && b.Type() == nameType:
		return cmp.Compare(a.Interface().(Name).String(), b.Interface().(Name).String())
	default:
		return 0
	}
}

var nameType = reflect.TypeFor[Name]()

func (e *encoder) mapping(p *plan, m reflect.Value) *pathError {
	keys, values, order := entries(m)
	if p.form == formMap {
		return e.dict(p, len(order), func(i int) (key, value reflect.Value) { return keys.Index(order[i]), values.Index(order[i]) })
	}
	t := tagSet
	if e.hashable {
		t = tagFrozenSet
	}
	if err := e.open(t, uint64(len(order)), len(order)); err != nil {
		return err
	}
	for _, i := range order {
		if err := e.key(p.elem, keys.Index(i)); err != nil {
			return err
		}
	}
	return e.close(nil)
}

func (e *encoder) dict(p *plan, n int, entry func(i int) (key, value reflect.Value)) *pathError {
	if e.hashable {
		return failf("a dict cannot be a key")
	}
	if err := e.open(tagDict, uint64(n), 2*n); err != nil {
		return err
	}
	for i := range n {
		key, value := entry(i)
		if err := e.key(p.key, key); err != nil {
			return err
		}
		if err := e.value(p.elem, value); err != nil {
			return err.underKey(key)
		}
	}
	return e.close(nil)
}

func (e *pathError) underKey(key reflect.Value) *pathError {
	if key.Kind() == reflect.Interface && !key.IsNil() {
		key = key.Elem()
	}
	if key.Kind() == reflect.String || key.Type() == nameType {
		return e.under("[%q]", key)
	}
	return e.under("[%v]", key)
}

func (e *encoder) key(p *plan, v reflect.Value) *pathError {
	if v.CanFloat() && math.IsNaN(v.Float()) {
		return failf("the map has a NaN key")
	}
	outer := e.hashable
	e.hashable = true
	if err := e.value(p, v); err != nil {
		return err.under("[%s]", "a key")
	}
	e.hashable = outer
	return nil
}

func (e *encoder) record(p *plan, v reflect.Value) *pathError {
	if e.hashable {
		return e.fields(tagTuple, p, v)
	}
	return e.fields(tagDict, p, v)
}

// fields encodes a struct as a dict, as keyword arguments or as a tuple.
func (e *encoder) fields(t tag, p *plan, v reflect.Value) *pathError {
	at, n := len(e.buf), uint64(0)
	if err := e.open(t, 0, 2*len(p.fields)); err != nil {
		return err
	}
	for i := range p.fields {
		f := &p.fields[i]
		value := f.in(v)
		switch {
		case t == tagTuple && !value.IsValid():
			return failf("the key has a nil embedded struct")
		case t == tagTuple:
		case f.optional() && f.omits(value):
			continue
		default:
			e.buf = append(e.buf, f.encoded...)
		}
		if err := e.value(f.plan, value); err != nil {
			return err.under(".%s", f.name)
		}
		n++
	}
	if t == tagArgs {
		n <<= 32
	}
	e.rewrite(at, t, n)
	return e.close(nil)
}
