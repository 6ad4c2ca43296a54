package codec

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"reflect"
	"slices"
	"unicode/utf8"
)

// AppendArgs appends args to buf as a tuple.
//
// Nothing here may let an argument escape to the heap, or callers would
// allocate to pass a number. That rules out reflect's MapRange and Interface,
// and formatting an argument.
func AppendArgs(buf []byte, args ...any) ([]byte, error) {
	buf = appendHeader(buf, tagTuple, uint64(len(args)))
	for i, arg := range args {
		if n, ok := arg.(int); ok {
			buf = appendHeader(buf, tagInt, uint64(n))
			continue
		}
		var err *pathError
		if buf, err = appendValue(buf, reflect.ValueOf(arg), 1); err != nil {
			return nil, err.under("args[%d]", i)
		}
	}
	return buf, nil
}

func appendHeader(buf []byte, t tag, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(buf, byte(t)), word)
}

func appendBody[T string | []byte](buf []byte, t tag, body T) ([]byte, *pathError) {
	if len(buf)+len(body) > MaxSize {
		return nil, tooLarge()
	}
	return append(appendHeader(buf, t, uint64(len(body))), body...), nil
}

func tooLarge() *pathError { return failf("the arguments are larger than %d bytes", MaxSize) }

func appendValue(buf []byte, v reflect.Value, depth int) ([]byte, *pathError) {
	if depth > MaxDepth {
		return nil, failf("the value is cyclic, or nested deeper than %d levels", MaxDepth)
	}
	switch v.Kind() {
	case reflect.Invalid:
		return appendHeader(buf, tagNone, 0), nil
	case reflect.Bool:
		if v.Bool() {
			return appendHeader(buf, tagBool, 1), nil
		}
		return appendHeader(buf, tagBool, 0), nil
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return appendHeader(buf, tagInt, uint64(v.Int())), nil
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		if v.Uint() > math.MaxInt64 {
			return appendBigInt(buf, new(big.Int).SetUint64(v.Uint()))
		}
		return appendHeader(buf, tagInt, v.Uint()), nil
	case reflect.Float32, reflect.Float64:
		return appendHeader(buf, tagFloat, math.Float64bits(v.Float())), nil
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return nil, failf("the string is not valid UTF-8; pass it as []byte")
		}
		return appendBody(buf, tagStr, v.String())
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return appendBody(buf, tagBytes, v.Bytes())
		}
		return appendItems(buf, tagList, v, depth)
	case reflect.Array:
		return appendItems(buf, tagTuple, v, depth)
	case reflect.Map:
		return appendMap(buf, v, depth)
	case reflect.Interface:
		return appendValue(buf, v.Elem(), depth)
	case reflect.Pointer:
		if v.Type().Elem() == bigIntType && !v.IsNil() {
			return appendBigInt(buf, (*big.Int)(v.UnsafePointer())) // TypeAssert would make v escape
		}
		return appendValue(buf, v.Elem(), depth+1)
	default:
		return nil, failf("Go type %s has no Python counterpart", v.Type())
	}
}

func appendBigInt(buf []byte, n *big.Int) ([]byte, *pathError) {
	text := "0x" + new(big.Int).Abs(n).Text(16)
	if n.Sign() < 0 {
		text = "-" + text
	}
	return appendBody(buf, tagBigInt, text)
}

func reserve(buf []byte, values int) ([]byte, *pathError) {
	if values > (MaxSize-len(buf))/headerSize {
		return nil, tooLarge()
	}
	if need := (values + 1) * headerSize; need > cap(buf)-len(buf) {
		buf = slices.Grow(buf, max(need, len(buf))) // doubling: append's 1.25 copies large values many times
	}
	return buf, nil
}

func appendItems(buf []byte, t tag, v reflect.Value, depth int) ([]byte, *pathError) {
	n := v.Len()
	buf, err := reserve(buf, n)
	if err != nil {
		return nil, err
	}
	buf = appendHeader(buf, t, uint64(n))
	if v.Type().Elem().Kind() == reflect.Float64 { // the usual bulk data, without a call for each item
		for i := range n {
			buf = appendHeader(buf, tagFloat, math.Float64bits(v.Index(i).Float()))
		}
		return buf, nil
	}
	for i := range n {
		if buf, err = appendValue(buf, v.Index(i), depth+1); err != nil {
			return nil, err.under("[%d]", i)
		}
	}
	return buf, nil
}

func appendMap(buf []byte, v reflect.Value, depth int) ([]byte, *pathError) {
	keys := v.MapKeys()
	buf, err := reserve(buf, 2*len(keys))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(keys, compareKeys) // a dict has an order, and code comes to rely on it
	buf = appendHeader(buf, tagDict, uint64(len(keys)))
	for _, key := range keys {
		if buf, err = appendValue(buf, key, depth+1); err != nil {
			return nil, err.under("[%s]", "a key")
		}
		value := v.MapIndex(key)
		if !value.IsValid() {
			return nil, failf("the map has a NaN key")
		}
		if buf, err = appendValue(buf, value, depth+1); err != nil {
			return nil, err.under("[%#v]", key)
		}
	}
	return buf, nil
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	default:
		return 0
	}
}
