package codec

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"unsafe"
)

// largeBuffer is the size from which getting fresh memory costs more than filling it.
const largeBuffer = 256 << 10

var largeBuffers sync.Pool // of *[]byte

// TakeResult is Decode for a call's result, whose cargo it settles. Nothing else may
// refer to the buffer: it takes a large one away, to keep for a later call or to be
// the result's own memory.
func TakeResult[T any](buf *[]byte, cargo *Cargo) (out T, err error) {
	data := *buf
	if cap(data) >= largeBuffer {
		return takeLarge[T](buf, cargo)
	}
	if len(data) == headerSize { // the usual scalars, without reflection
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
	return decodeAny[T](data, cargo, false)
}

func takeLarge[T any](buf *[]byte, cargo *Cargo) (out T, err error) {
	data := *buf
	*buf = nil
	var h header
	if r := newReader(data); r.next(&h) == nil && len(h.body) >= cap(data)/4*3 {
		if text, ok := any(&out).(*string); ok && h.tag == tagStr {
			*text = unsafe.String(&h.body[0], len(h.body))
			return out, nil
		}
		if raw, ok := any(&out).(*[]byte); ok && h.tag == tagBytes {
			*raw = slices.Clip(h.body)
			return out, nil
		}
		if h.tag == tagArray {
			return decodeAny[T](data, cargo, true)
		}
	}
	defer Recycle(&data)
	return decodeAny[T](data, cargo, false)
}

// Recycle takes a large buffer away, to keep for a later call. Nothing else may refer to it.
func Recycle(buf *[]byte) {
	if cap(*buf) >= largeBuffer {
		largeBuffers.Put(new((*buf)[:0]))
		*buf = nil
	}
}

// room returns an empty buffer of at least size, which is not 0. A new one has spare more.
func room(size, spare int) []byte {
	if size >= largeBuffer/8 {
		if buf, _ := largeBuffers.Get().(*[]byte); buf != nil && cap(*buf) >= size {
			return *buf
		}
	}
	return uncleared(size + spare)
}

// Grow makes room for need more bytes. It doubles, because append's 1.25 copies
// large values many times.
func Grow(buf []byte, need int) []byte {
	if need <= cap(buf)-len(buf) {
		return buf
	}
	return append(room(len(buf)+need, max(len(buf)-need, 0)), buf...)
}
