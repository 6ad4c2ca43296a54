package codec

import (
	"slices"
	"sync"
	"unsafe"
)

// largeBuffer is the size from which getting fresh memory costs more than filling it.
const largeBuffer = 256 << 10

var largeBuffers sync.Pool // of *[]byte

// TakeResult is DecodeResult for a buffer that nothing else refers to. It takes a
// large one away, to keep for a later call or to be the result's own memory.
func TakeResult[T any](buf *[]byte, cargo *Cargo) (T, error) {
	if cap(*buf) < largeBuffer {
		return DecodeResult[T](*buf, cargo)
	}
	return takeLarge[T](buf, cargo)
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
	}
	defer largeBuffers.Put(new(data[:0]))
	return DecodeResult[T](data, cargo)
}

// recycled returns an empty buffer of at least size, or nil.
func recycled(size int) []byte {
	if size >= largeBuffer/8 {
		if buf, _ := largeBuffers.Get().(*[]byte); buf != nil && cap(*buf) >= size {
			return *buf
		}
	}
	return nil
}

// grow doubles, because append's 1.25 copies large values many times.
func grow(buf []byte, need int) []byte {
	if spare := recycled(len(buf) + need); spare != nil {
		return append(spare, buf...)
	}
	return slices.Grow(buf, max(need, len(buf)))
}
