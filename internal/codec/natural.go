package codec

import (
	"bytes"
	"math"
	"reflect"
)

// DecodeLenient is Decode[any] with an Opaque for whatever that would refuse. It
// fails only if the buffer is malformed.
func DecodeLenient(data []byte) (any, error) {
	d := newDecoder(data, nil)
	d.lenient = true
	v, err := d.anyValue()
	return v, err.rooted("the value")
}

func (d *decoder) anyValue() (any, *pathError) {
	var h header
	if err := d.next(&h); err != nil {
		return nil, err
	}
	return d.natural(&h)
}

// natural returns the Go value that stands for h in an interface.
func (d *decoder) natural(h *header) (v any, err *pathError) {
	switch h.tag {
	case tagNone:
		return nil, nil
	case tagBool:
		return h.word != 0, nil
	case tagInt:
		return int64(h.word), nil
	case tagBigInt:
		v, err = h.bigInt()
	case tagFloat:
		return math.Float64frombits(h.word), nil
	case tagStr:
		return string(h.body), nil
	case tagBytes:
		return bytes.Clone(h.body), nil
	case tagTable:
		start := d.reader
		var list decoder
		if list, err = d.expand(h); err == nil {
			v, err = list.anyValue()
			d.room = list.room
		}
		if err != nil {
			d.reader = start
		}
	case tagArray:
		v, err = d.naturalArray(h)
	case tagRare:
		v, err = h.parseRare()
	case tagList, tagTuple, tagSet, tagFrozenSet, tagNamedTuple, tagDict, tagRecord:
		if d.depth < MaxDepth {
			return d.naturalContainer(h)
		}
		err = tooDeep()
	default:
		err = failf("got %s, which has no Go counterpart", h.describe())
	}
	if err != nil && d.lenient {
		return Opaque{h.pythonType()}, d.skip(h.children())
	}
	return v, err
}

func (d *decoder) naturalContainer(h *header) (v any, err *pathError) {
	d.depth++
	if h.tag == tagDict || h.tag == tagRecord {
		v, err = d.naturalDict(int(h.word))
	} else {
		v, err = d.naturalList(int(h.word), h.tag == tagNamedTuple)
	}
	d.depth--
	return v, err
}

func (d *decoder) naturalList(n int, named bool) (_ any, err *pathError) {
	list := make([]any, n)
	for i := range list {
		if named {
			if err := d.skip(1); err != nil {
				return nil, err
			}
		}
		if list[i], err = d.anyValue(); err != nil {
			return nil, err.under("[%d]", i)
		}
	}
	return list, nil
}

// naturalDict returns the plainest type that holds all the keys.
func (d *decoder) naturalDict(n int) (_ any, err *pathError) {
	var few [8]Item[any, any]
	all, names, hashable := few[:0], true, true
	for range n {
		var item Item[any, any]
		if item.Key, err = d.anyValue(); err != nil {
			return nil, err.under("[%s]", "a key")
		}
		if item.Value, err = d.anyValue(); err != nil {
			return nil, err.underKey(reflect.ValueOf(&[]any{item.Key}[0]).Elem())
		}
		if _, name := item.Key.(string); !name {
			names, hashable = false, hashable && (item.Key == nil || reflect.TypeOf(item.Key).Comparable())
		}
		all = append(all, item)
	}
	if names {
		if m := toMap[string](all); len(m) == n {
			return m, nil
		}
	} else if hashable {
		if m := toMap[any](all); len(m) == n {
			return m, nil
		}
	}
	return append(Items[any, any](nil), all...), nil
}

func toMap[K comparable](all []Item[any, any]) map[K]any {
	m := make(map[K]any, len(all))
	for _, item := range all {
		key, _ := item.Key.(K) // None is no K, and is the zero value
		m[key] = item.Value
	}
	return m
}
