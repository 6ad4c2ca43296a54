package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"unsafe"
)

// Element is documented in package pyhost.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// Array is a numpy.ndarray. Package pyhost aliases and documents it.
type Array[T Element] struct {
	Shape []int
	Data  []T
}

const shapeField, dataField = 0, 1

// isArray goes by the name, because a struct that embeds an Array has its methods.
func isArray(t reflect.Type) bool {
	return t.PkgPath() == nameType.PkgPath() && strings.HasPrefix(t.Name(), "Array[")
}

// The body of a tagArray is a dtype, the number of dimensions, padding, a word for
// each dimension, and the items in C order. The padding aligns the items of an
// array that starts its buffer. values.py has Python's side.
const (
	arrayPrefix   = 16 - headerSize
	maxDimensions = 64 // numpy's
)

// dtype is numpy's letter for a kind of item, and the item's size.
type dtype struct{ kind, size byte }

// arrayTypes has what an array of each dtype is in an interface.
var arrayTypes = func() map[dtype]reflect.Type {
	types := map[dtype]reflect.Type{}
	for _, array := range []any{
		Array[bool]{}, Array[int8]{}, Array[int16]{}, Array[int32]{}, Array[int64]{},
		Array[uint8]{}, Array[uint16]{}, Array[uint32]{}, Array[uint64]{},
		Array[float32]{}, Array[float64]{}, Array[complex64]{}, Array[complex128]{},
	} {
		t := reflect.TypeOf(array)
		types[dtypeOf(t.Field(dataField).Type.Elem())] = t
	}
	return types
}()

// dtypeOf is zero for a type that is no Element.
func dtypeOf(t reflect.Type) dtype {
	size := byte(t.Size())
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return dtype{'b', size}
	case kind >= reflect.Int && kind <= reflect.Int64:
		return dtype{'i', size}
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		return dtype{'u', size}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return dtype{'f', size}
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		return dtype{'c', size}
	default:
		return dtype{}
	}
}

// String returns the name that both Go and numpy use.
func (t dtype) String() string { return arrayTypes[t].Field(dataField).Type.Elem().Name() }

// ndarray is the body of a tagArray, taken apart.
type ndarray struct {
	dtype       dtype
	dims, items []byte
}

func (h *header) parseArray() (a ndarray, err *pathError) {
	if len(h.body) < arrayPrefix {
		return a, malformed()
	}
	rank, rest := int(h.body[2]), h.body[arrayPrefix:]
	if a.dtype = (dtype{h.body[0], h.body[1]}); arrayTypes[a.dtype] == nil || 8*rank > len(rest) {
		return a, malformed()
	}
	if a.dims, a.items = rest[:8*rank], rest[8*rank:]; !a.consistent() {
		return a, malformed()
	}
	return a, nil
}

func (a ndarray) rank() int     { return len(a.dims) / 8 }
func (a ndarray) dim(i int) int { return int(binary.LittleEndian.Uint64(a.dims[8*i:])) }

func (a ndarray) shape() []int {
	shape := make([]int, a.rank())
	for i := range shape {
		shape[i] = a.dim(i)
	}
	return shape
}

// consistent reports whether numpy allows the shape, and the items fill it. Even
// an empty array's other dimensions must not overflow.
func (a ndarray) consistent() bool {
	size, empty := int(a.dtype.size), false
	for i := range a.rank() {
		switch n := a.dim(i); {
		case n < 0 || n > math.MaxInt/size:
			return false
		case n == 0:
			empty = true
		default:
			size *= n
		}
	}
	if empty {
		size = 0
	}
	return a.rank() <= maxDimensions && size == len(a.items)
}

func (a ndarray) encodedSize() int { return headerSize + arrayPrefix + len(a.dims) + len(a.items) }

func (a ndarray) appendTo(buf []byte) []byte {
	buf = appendHeader(buf, tagArray, uint64(a.encodedSize()-headerSize))
	prefix := [arrayPrefix]byte{a.dtype.kind, a.dtype.size, byte(a.rank())}
	return appendBulk(append(append(buf, prefix[:]...), a.dims...), a.items)
}

func (a ndarray) String() string { return fmt.Sprintf("of %s with shape %v", a.dtype, a.shape()) }

// memoryOf returns the bytes of a slice, or of an addressable array, of Elements.
func memoryOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Array {
		v = v.Slice(0, v.Len())
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
}

func (e *encoder) array(v reflect.Value) *pathError {
	if e.hashable {
		return failf("an array cannot be a key")
	}
	shape, data := v.Field(shapeField), v.Field(dataField)
	a := ndarray{dtype: dtypeOf(data.Type().Elem()), items: memoryOf(data)}
	if shape.IsNil() {
		a.dims = binary.LittleEndian.AppendUint64(nil, uint64(data.Len()))
	}
	for i := range shape.Len() {
		a.dims = binary.LittleEndian.AppendUint64(a.dims, uint64(shape.Index(i).Int()))
	}
	if a.rank() > maxDimensions {
		return failf("the shape has %d dimensions, and numpy allows %d", a.rank(), maxDimensions)
	}
	if !a.consistent() {
		return failf("the shape %v does not match %d items", a.shape(), data.Len())
	}
	if err := e.reserve(a.encodedSize(), 1); err != nil {
		return err
	}
	e.buf = a.appendTo(e.buf)
	return nil
}
