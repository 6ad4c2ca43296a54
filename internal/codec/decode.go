package codec

import (
	"bytes"
	"encoding"
	"errors"
	"reflect"
)

// Decode returns the value in data as a T. It keeps no reference to data.
func Decode[T any](data []byte) (T, error) { return decodeAny[T](data, nil) }

// DecodeText returns the str in data, or "" if it has anything else.
func DecodeText(data []byte) string {
	text, _ := Decode[string](data)
	return text
}

// decodeAny settles cargo.
func decodeAny[T any](data []byte, cargo *Cargo) (out T, err error) {
	d, p := newDecoder(data, cargo), planOf(reflect.TypeFor[T]())
	if p.scalar() && p.form != formString && !p.customIn { // so that out does not escape
		var h header
		failed := d.next(&h)
		if failed == nil {
			failed = h.setScalar(reflect.ValueOf(&out).Elem())
		}
		return out, failed.rooted("result")
	}
	kept := false
	defer func() { cargo.Settle(kept) }()
	boxed := new(T)
	if err := d.value(p, reflect.ValueOf(boxed).Elem()); err != nil {
		return out, err.rooted("result")
	}
	kept = true
	return *boxed, nil
}

// DecodeValue stores the value in data in v, which must be settable. root starts
// the path in an error. cargo may be nil, and is the caller's to Settle.
func DecodeValue(data []byte, v reflect.Value, cargo *Cargo, root string) error {
	d := newDecoder(data, cargo)
	return d.value(planOf(v.Type()), v).rooted(root)
}

type decoder struct {
	reader
	cargo       *Cargo
	depth, hops int
	lenient     bool
	strings     []byte // unused memory for newString
	// room is how many more bytes may be allocated by the size of a Go type, which
	// can be far more than its values take in the buffer.
	room uint64
}

func newDecoder(data []byte, cargo *Cargo) decoder {
	return decoder{reader: newReader(data), cargo: cargo, room: 64<<20 + min(256*uint64(len(data)), 16*MaxSize)}
}

func (d *decoder) allocate(n uint64, t reflect.Type) *pathError {
	size := uint64(t.Size())
	if size != 0 && n > d.room/size {
		return failf("%d of %s would take too much memory", n, t)
	}
	d.room -= n * size
	return nil
}

func (d *decoder) value(p *plan, v reflect.Value) *pathError {
	if p.customIn {
		return d.custom(p, v)
	}
	if p.form == formPointer {
		return d.pointer(p, v)
	}
	var h header
	if err := d.next(&h); err != nil {
		return err
	}
	switch {
	case h.tag == tagStr && p.form == formString:
		v.SetString(string(h.body))
		return nil
	case p.form == formInterface && p.t.NumMethod() == 0:
		natural, err := d.natural(&h)
		v.Set(reflect.ValueOf(&natural).Elem())
		return err
	case h.tag == tagTable:
		list, err := d.expand(&h)
		if err != nil {
			return err
		}
		err = list.value(p, v)
		d.room = list.room
		return err
	case layouts[h.tag] == items || layouts[h.tag] == pairs:
		if d.depth++; d.depth > MaxDepth {
			return tooDeep()
		}
		err := d.container(&h, p, v)
		d.depth--
		return err
	default:
		return h.setLeaf(p, v)
	}
}

func (d *decoder) peek() tag {
	if len(d.data)-d.at < headerSize {
		return 0
	}
	return tag(d.data[d.at])
}

// none takes a None, if one comes next, as v's nil.
func (d *decoder) none(v reflect.Value) bool {
	if d.peek() != tagNone {
		return false
	}
	v.SetZero()
	d.at += headerSize
	return true
}

func (d *decoder) pointer(p *plan, v reflect.Value) *pathError {
	if d.none(v) {
		return nil
	}
	if d.hops++; d.hops > maxHops {
		return tooDeep()
	}
	if err := d.allocate(1, p.elem.t); err != nil {
		return err
	}
	err := d.value(p.elem, pointee(v))
	d.hops--
	return err
}

var errDecodeMisused = errors.New("pyhost: UnmarshalPython's decode wants a non-nil pointer, before the method returns")

func (d *decoder) custom(p *plan, v reflect.Value) *pathError {
	if p.adopts() {
		return d.handle(p, v)
	}
	// The method gets a copy for each try, which also keeps d off the heap.
	start, over := *d, false
	if start.hops++; start.hops > maxHops {
		return tooDeep()
	}
	room := d.room
	err := v.Addr().Interface().(unmarshaler).UnmarshalPython(func(into any) error {
		pointer := reflect.ValueOf(into)
		if over || pointer.Kind() != reflect.Pointer || pointer.IsNil() {
			return errDecodeMisused
		}
		try := start
		try.room, try.strings = room, nil
		err := try.value(planOf(pointer.Type().Elem()), pointer.Elem())
		if err == nil {
			room = try.room
		}
		return err.rooted("")
	})
	over, d.room = true, room
	if err != nil {
		return failure(err)
	}
	return d.skip(1)
}

func (d *decoder) handle(p *plan, v reflect.Value) *pathError {
	if d.none(v) {
		return nil
	}
	var h header
	if err := d.next(&h); err != nil {
		return err
	}
	switch h.tag {
	case tagHandle:
		return d.cargo.adopt(h.word, p, v)
	case tagRefused:
		return mismatch(&h, p.t)
	default:
		return failf("got a copy of a Python %s; a %s must be part of the type that was asked for", h.pythonType(), p.t)
	}
}

// setLeaf stores a value that has no others inside it.
func (h *header) setLeaf(p *plan, v reflect.Value) *pathError {
	switch kind := v.Kind(); {
	case p.form == formUnsupported || p.form == formDirective:
		return p.unsupported()
	case h.tag == tagNone && (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface):
		v.SetZero()
	case h.tag == tagRare:
		return h.setRare(p, v)
	case h.tag == tagStr:
		return h.setText(p, v, h.body)
	case h.tag == tagBytes && p.form == formBytes && kind == reflect.Slice:
		v.SetBytes(bytes.Clone(h.body))
	case h.tag == tagBytes && (p.form == formBytes || p.form == formUUID):
		if len(h.body) != v.Len() {
			return failf("got %d bytes, want %s", len(h.body), p.t)
		}
		copy(v.Bytes(), h.body)
	case h.tag == tagOpaque && p.form == formOpaque:
		v.Set(reflect.ValueOf(Opaque{string(h.body)}))
	case p.form == formBigInt && (h.tag == tagInt || h.tag == tagBigInt):
		n, err := h.bigInt()
		v.Set(reflect.ValueOf(n).Elem())
		return err
	case p.scalar() || p.form == formComplex:
		return h.setScalar(v)
	default:
		return mismatch(h, p.t)
	}
	return nil
}

// setText stores a str, or the text of a rare type.
func (h *header) setText(p *plan, v reflect.Value, text []byte) *pathError {
	switch {
	case p.form == formString || (p.form == formPath && h.tag == tagStr):
		v.SetString(string(text))
	case p.form == formName:
		name, err := Intern(string(text))
		if err != nil {
			return failf("the str is no Name: it has %d bytes", len(text))
		}
		v.Set(reflect.ValueOf(name))
	case p.form == formText:
		return failure(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(bytes.Clone(text)))
	default:
		return mismatch(h, p.t)
	}
	return nil
}
