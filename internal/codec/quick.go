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

// QuickKind says which of them a type is. It is a plain value.
type QuickKind uint8

// The kinds.
const (
	NotQuick QuickKind = iota
	QuickBool
	QuickInt
	QuickFloat
	QuickString
)

// QuickKindOf takes any type, or nil.
func QuickKindOf(t reflect.Type) QuickKind {
	if t == nil {
		return NotQuick
	}
	return planOf(t).quick
}

func quickKindOf(p *plan) QuickKind {
	switch {
	case p.customIn || p.customOut:
		return NotQuick
	case p.form == formBool:
		return QuickBool
	case p.form == formInt && p.size == 8:
		return QuickInt
	case p.form == formFloat && p.size == 8:
		return QuickFloat
	case p.form == formString:
		return QuickString
	default:
		return NotQuick
	}
}

// Layout says where in a variable each of a call's arguments goes. It is immutable.
type Layout []Place

// Place is one of a Layout. It is a plain value.
type Place struct {
	Kind   QuickKind
	Offset uintptr
}

// ReadQuick stores a call's arguments in into, if they are all there and all of their kinds.
func ReadQuick[T any](layout Layout, args []byte, into *T) bool {
	if len(args) < headerSize || tag(args[0]) != tagTuple || binary.LittleEndian.Uint64(args[1:]) != uint64(len(layout)) {
		return false
	}
	args = args[headerSize:]
	for _, place := range layout {
		size := readQuick(nil, args, place.Kind, unsafe.Add(unsafe.Pointer(into), place.Offset))
		if size == 0 {
			return false
		}
		args = args[size:]
	}
	return true
}

// AppendQuick appends a value of a kind, or returns nil and leaves it to AppendValue.
func AppendQuick[T any](buf []byte, kind QuickKind, value *T) []byte {
	return appendQuick(buf, kind, unsafe.Pointer(value))
}

type quickField struct {
	kind   QuickKind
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
func appendQuick(buf []byte, kind QuickKind, at unsafe.Pointer) []byte {
	switch kind {
	case QuickBool:
		return appendBool(buf, *(*bool)(at))
	case QuickInt:
		return appendHeader(buf, tagInt, *(*uint64)(at))
	case QuickFloat:
		return appendHeader(buf, tagFloat, *(*uint64)(at))
	case QuickString:
		if s := *(*string)(at); isQuickString(buf, s) {
			return appendBody(buf, tagStr, s)
		}
	case NotQuick:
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
	if kind == NotQuick || v.Kind() != reflect.Slice {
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

// readQuick returns the length of the value, or 0 if it leaves it. d may be nil.
func readQuick(d *decoder, data []byte, kind QuickKind, at unsafe.Pointer) int {
	if len(data) < headerSize {
		return 0
	}
	switch t, word := tag(data[0]), binary.LittleEndian.Uint64(data[1:]); {
	case kind == QuickFloat && t == tagFloat:
		*(*float64)(at) = math.Float64frombits(word)
	case kind == QuickInt && t == tagInt:
		*(*uint64)(at) = word
	case kind == QuickBool && t == tagBool:
		*(*bool)(at) = word != 0
	case kind == QuickString && t == tagStr && word <= uint64(len(data)-headerSize):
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
	if d == nil || len(text) == 0 || len(text) > short || len(d.data) < 32*block {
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
		if q.kind == NotQuick || len(rest) < len(q.key) || string(rest[:len(q.key)]) != q.key {
			break
		}
		size := readQuick(d, rest[len(q.key):], q.kind, unsafe.Add(base, q.offset))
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
	if kind == NotQuick || v.Kind() != reflect.Slice {
		return 0
	}
	base, stride, rest, i := v.UnsafePointer(), int(p.elem.size), d.data[d.at:], from
	for n := v.Len(); i < n; i++ {
		size := readQuick(d, rest, kind, unsafe.Add(base, i*stride))
		if size == 0 {
			break
		}
		rest = rest[size:]
	}
	d.at = len(d.data) - len(rest)
	return i - from
}
