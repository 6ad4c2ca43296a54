package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"unicode/utf8"
	"unsafe"
)

// Bulk data is mostly four types, in slices and in structs. Reflection took two
// thirds of the time for those, so this file reaches them by address. It stops
// at anything unusual, errors included, and the general code takes that value.

type quickKind uint8

const (
	notQuick quickKind = iota
	quickBool
	quickInt
	quickFloat
	quickString
)

func quickKindOf(p *plan) quickKind {
	switch {
	case p.customIn || p.customOut:
		return notQuick
	case p.form == formBool:
		return quickBool
	case p.form == formInt && p.size == 8:
		return quickInt
	case p.form == formFloat && p.size == 8:
		return quickFloat
	case p.form == formString:
		return quickString
	default:
		return notQuick
	}
}

type quickField struct {
	kind   quickKind
	offset uintptr
	key    string // the name as Python's side encodes it
}

func newQuickField(t reflect.Type, f *field) (q quickField) {
	if f.indirect {
		return q
	}
	for _, i := range f.index {
		q.offset, t = q.offset+t.Field(i).Offset, t.Field(i).Type
	}
	q.kind, q.key = f.plan.quick, string(appendBody(nil, tagStr, f.name))
	return q
}

// appendQuick returns nil if it leaves the value.
func appendQuick(buf []byte, kind quickKind, at unsafe.Pointer) []byte {
	switch kind {
	case quickBool:
		return appendBool(buf, *(*bool)(at))
	case quickInt:
		return appendHeader(buf, tagInt, *(*uint64)(at))
	case quickFloat:
		return appendHeader(buf, tagFloat, *(*uint64)(at))
	case quickString:
		if s := *(*string)(at); isQuickString(buf, s) {
			return appendBody(buf, tagStr, s)
		}
	case notQuick:
	}
	return nil
}

func isQuickString(buf []byte, s string) bool {
	return len(s) < minShared && len(buf) < MaxSize && utf8.ValidString(s)
}

func appendBool(buf []byte, b bool) []byte {
	if b {
		return appendHeader(buf, tagBool, 1)
	}
	return appendHeader(buf, tagBool, 0)
}

// quickCells encodes a row's fields from the one given, and returns the next.
func (e *encoder) quickCells(p *plan, rows reflect.Value, row, from int) int {
	base, buf := unsafe.Add(rows.UnsafePointer(), uintptr(row)*p.size), e.buf
	for ; from < len(p.fields); from++ {
		q := &p.fields[from].quick
		more := appendQuick(buf, q.kind, unsafe.Add(base, q.offset))
		if more == nil {
			break
		}
		buf = more
	}
	e.buf = buf
	return from
}

// quickItems encodes the items of v from the one given, and counts them.
func (e *encoder) quickItems(p *plan, v reflect.Value, from int) int {
	kind := p.elem.quick
	if kind == notQuick || v.Kind() != reflect.Slice {
		return 0
	}
	base, size, buf, i := v.UnsafePointer(), int(p.elem.size), e.buf, from
	for n := v.Len(); i < n; i++ {
		more := appendQuick(buf, kind, unsafe.Add(base, i*size))
		if more == nil {
			break
		}
		buf = more
	}
	e.buf = buf
	return i - from
}

// readQuick returns the length of the value, or 0 if it leaves it.
func (d *decoder) readQuick(data []byte, kind quickKind, at unsafe.Pointer) int {
	if len(data) < headerSize {
		return 0
	}
	switch t, word := tag(data[0]), binary.LittleEndian.Uint64(data[1:]); {
	case kind == quickFloat && t == tagFloat:
		*(*float64)(at) = math.Float64frombits(word)
	case kind == quickInt && t == tagInt:
		*(*uint64)(at) = word
	case kind == quickBool && t == tagBool:
		*(*bool)(at) = word != 0
	case kind == quickString && t == tagStr && word <= uint64(len(data)-headerSize):
		*(*string)(at) = d.newString(data[headerSize:][:word])
		return headerSize + int(word)
	default:
		return 0
	}
	return headerSize
}

// newString puts a large value's short strings side by side. Keeping one keeps
// its neighbours, so the blocks are small.
func (d *decoder) newString(text []byte) string {
	const block, short = 512, 32
	if len(text) == 0 || len(text) > short || len(d.data) < 32*block {
		return string(text)
	}
	if len(text) > len(d.strings) {
		d.strings = make([]byte, block)
	}
	s := unsafe.String(&d.strings[0], copy(d.strings, text))
	d.strings = d.strings[len(s):]
	return s
}

// quickFields decodes the first fields of v while their keys come in order, and
// counts them.
func (d *decoder) quickFields(fields []field, v reflect.Value) (n int) {
	base, rest := unsafe.Pointer(v.UnsafeAddr()), d.data[d.at:]
	for ; n < len(fields); n++ {
		q := &fields[n].quick
		if q.kind == notQuick || len(rest) < len(q.key) || string(rest[:len(q.key)]) != q.key {
			break
		}
		size := d.readQuick(rest[len(q.key):], q.kind, unsafe.Add(base, q.offset))
		if size == 0 {
			break
		}
		rest = rest[len(q.key)+size:]
	}
	d.at = len(d.data) - len(rest)
	return n
}

// quickItems decodes the items of v from the one given, and counts them.
func (d *decoder) quickItems(p *plan, v reflect.Value, from int) int {
	kind := p.elem.quick
	if kind == notQuick || v.Kind() != reflect.Slice {
		return 0
	}
	base, stride, rest, i := v.UnsafePointer(), int(p.elem.size), d.data[d.at:], from
	for n := v.Len(); i < n; i++ {
		size := d.readQuick(rest, kind, unsafe.Add(base, i*stride))
		if size == 0 {
			break
		}
		rest = rest[size:]
	}
	d.at = len(d.data) - len(rest)
	return i - from
}
