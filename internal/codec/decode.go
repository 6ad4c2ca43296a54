package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"reflect"
)

// Decode returns the value in data as a T. It keeps no reference to data.
func Decode[T any](data []byte) (T, error) {
	var out T
	if len(data) == headerSize { // scalars, without reflection or allocation
		word := binary.LittleEndian.Uint64(data[1:])
		switch p := any(&out).(type) {
		case *int:
			if *p = int(word); tag(data[0]) == tagInt && uint64(*p) == word {
				return out, nil
			}
		case *float64:
			if *p = math.Float64frombits(word); tag(data[0]) == tagFloat {
				return out, nil
			}
		}
	}
	return decodeAny[T](data)
}

func decodeAny[T any](data []byte) (T, error) {
	var out T
	d := decoder{data}
	h, err := d.header()
	switch kind := reflect.TypeFor[T]().Kind(); {
	case err != nil:
	case kind >= reflect.Bool && kind <= reflect.Float64:
		err = h.setScalar(reflect.ValueOf(&out).Elem())
	default:
		boxed := new(T) // containers escape, and scalars must not with them
		err = d.fill(reflect.ValueOf(boxed).Elem(), h, 1)
		out = *boxed
	}
	if err != nil {
		var zero T
		return zero, err.under("%s", "result")
	}
	return out, nil
}

type decoder struct{ rest []byte }

// header is a value without its items.
type header struct {
	tag  tag
	word uint64
	body []byte
}

func (d *decoder) header() (header, *pathError) {
	if len(d.rest) < headerSize {
		return header{}, malformed()
	}
	h := header{tag: tag(d.rest[0]), word: binary.LittleEndian.Uint64(d.rest[1:])}
	d.rest = d.rest[headerSize:]
	switch h.tag {
	case tagBigInt, tagStr, tagBytes, tagOpaque:
		if h.word > uint64(len(d.rest)) {
			return h, malformed()
		}
		h.body, d.rest = d.rest[:h.word], d.rest[h.word:]
	case tagList, tagTuple, tagDict:
		if h.word > uint64(len(d.rest)/headerSize) {
			return h, malformed()
		}
	case tagNone, tagBool, tagInt, tagFloat:
	default:
		return h, malformed()
	}
	return h, nil
}

func malformed() *pathError { return failf("the encoded value is malformed") }

func tooDeep() *pathError { return failf("the value is nested deeper than %d levels", MaxDepth) }

func (d *decoder) anyValue(depth int) (any, *pathError) {
	h, err := d.header()
	switch {
	case err != nil:
		return nil, err
	case depth > MaxDepth:
		return nil, tooDeep()
	}
	return d.natural(h, depth)
}

func (d *decoder) value(v reflect.Value, depth int) *pathError {
	h, err := d.header()
	if err != nil {
		return err
	}
	return d.fill(v, h, depth)
}

func (d *decoder) fill(v reflect.Value, h header, depth int) *pathError {
	if depth > MaxDepth {
		return tooDeep()
	}
	t := v.Type()
	kind := t.Kind()
	sequence := h.tag == tagList || h.tag == tagTuple
	switch {
	case kind == reflect.String && h.tag == tagStr:
		v.SetString(string(h.body))
	case h.tag == tagNone && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface):
		v.SetZero()
	case kind == reflect.Interface && t.NumMethod() == 0:
		natural, err := d.natural(h, depth)
		if err != nil {
			return err
		}
		v.Set(reflect.ValueOf(natural))
	case kind == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return d.fill(v.Elem(), h, depth+1)
	case kind == reflect.Slice && h.tag == tagBytes && t.Elem().Kind() == reflect.Uint8:
		v.SetBytes(bytes.Clone(h.body))
	case kind == reflect.Slice && sequence:
		v.Set(reflect.MakeSlice(t, int(h.word), int(h.word)))
		return d.items(v, depth)
	case kind == reflect.Array && sequence:
		if h.word != uint64(t.Len()) {
			return failf("got %d items, want %s", h.word, t)
		}
		return d.items(v, depth)
	case kind == reflect.Map && h.tag == tagDict:
		return d.entries(v, int(h.word), depth)
	case t == bigIntType && (h.tag == tagInt || h.tag == tagBigInt):
		v.Set(reflect.ValueOf(h.bigInt()).Elem())
	default:
		return h.setScalar(v)
	}
	return nil
}

func (d *decoder) items(v reflect.Value, depth int) *pathError {
	floats := v.Type().Elem().Kind() == reflect.Float64 // the usual bulk data
	for i := range v.Len() {
		if floats && len(d.rest) >= headerSize && tag(d.rest[0]) == tagFloat {
			v.Index(i).SetFloat(math.Float64frombits(binary.LittleEndian.Uint64(d.rest[1:])))
			d.rest = d.rest[headerSize:]
		} else if err := d.value(v.Index(i), depth+1); err != nil {
			return err.under("[%d]", i)
		}
	}
	return nil
}

func (d *decoder) entries(m reflect.Value, n, depth int) *pathError {
	t := m.Type()
	m.Set(reflect.MakeMapWithSize(t, n))
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for range n {
		if err := d.value(key, depth+1); err != nil {
			return err.under("[%s]", "a key")
		}
		if !key.Comparable() {
			return failf("the dict has a key that a Go %s cannot hold", t)
		}
		if err := d.value(value, depth+1); err != nil {
			return err.under("[%#v]", key)
		}
		m.SetMapIndex(key, value)
	}
	return nil
}

// natural returns the Go value that stands for h in an interface.
func (d *decoder) natural(h header, depth int) (any, *pathError) {
	switch h.tag {
	case tagNone:
		return nil, nil
	case tagBool:
		return h.word != 0, nil
	case tagInt:
		return int64(h.word), nil
	case tagBigInt:
		return h.bigInt(), nil
	case tagFloat:
		return math.Float64frombits(h.word), nil
	case tagStr:
		return string(h.body), nil
	case tagBytes:
		return bytes.Clone(h.body), nil
	case tagList, tagTuple:
		items := make([]any, h.word)
		return items, d.items(reflect.ValueOf(items), depth)
	case tagDict:
		return d.naturalDict(int(h.word), depth)
	default:
		return nil, failf("got %s, which has no Go counterpart", h.describe())
	}
}

// naturalDict returns a map[string]any, unless a key is not a str.
func (d *decoder) naturalDict(n, depth int) (any, *pathError) {
	byName := make(map[string]any, n)
	for ; n > 0 && len(d.rest) > 0 && tag(d.rest[0]) == tagStr; n-- {
		key, err := d.header()
		if err != nil {
			return nil, err
		}
		name := string(key.body)
		if byName[name], err = d.anyValue(depth + 1); err != nil {
			return nil, err.under("[%q]", name)
		}
	}
	if n == 0 {
		return byName, nil
	}
	var mixed map[any]any
	if err := d.entries(reflect.ValueOf(&mixed).Elem(), n, depth); err != nil {
		return nil, err
	}
	for name, value := range byName {
		mixed[name] = value
	}
	return mixed, nil
}

func (h header) bigInt() *big.Int {
	n := big.NewInt(int64(h.word))
	if h.tag == tagBigInt {
		n.SetString(string(h.body), 0)
	}
	return n
}
