package codec

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// A value that refers to one part many times can be exponentially larger in the
// buffer than in memory. So once a buffer has shareFrom bytes, a part of at least
// minShared is encoded once and is a Gap from then on. Gaps are filled only when
// the whole is known to be within the limit.
const (
	shareFrom = 1 << 20
	minShared = 1 << 10
)

// Gap is a run of bytes that a buffer lacks. It is a plain value.
type Gap struct {
	// At is its place in the buffer that lacks it.
	At int
	// Body is the bytes. If it is nil they are From to To in the filled buffer.
	Body     []byte
	From, To int
}

// Fill returns data with its gaps filled, in spare if that has room.
func Fill(spare, data []byte, gaps []Gap) []byte {
	size := len(data)
	for _, gap := range gaps {
		size += len(gap.Body) + gap.To - gap.From
	}
	out, at := spare[:0], 0
	if size > cap(out) {
		out = room(size, 0)
	}
	for _, gap := range gaps {
		if out, at = appendBulk(out, data[at:gap.At]), gap.At; gap.Body == nil {
			gap.Body = out[gap.From:gap.To]
		}
		out = appendBulk(out, gap.Body)
	}
	return appendBulk(out, data[at:])
}

// identity tells a pointer, slice, map or string from all others.
type identity struct {
	address unsafe.Pointer
	length  int
	plan    *plan
}

// part is an identity in the circumstances that decide its encoding.
type part struct {
	identity
	depth    int
	hashable bool
}

type sharing struct {
	hops int
	// marks has the references at hop 1, 2, 4 and so on of the way to the current
	// value. A cycle soon comes back to the last of them, as in Brent's algorithm.
	marks   [13]identity
	seen    map[part]Gap
	gaps    []Gap
	skipped int
}

func (s *sharing) hop(id identity) *pathError {
	if s.hops++; s.hops > maxHops {
		return failf("the value is cyclic, or nested deeper than %d levels", MaxDepth)
	}
	mark := &s.marks[bits.Len(uint(s.hops))]
	if s.hops&(s.hops-1) == 0 {
		*mark = id
	} else if *mark == id && id.address != nil {
		return failf("the value is cyclic")
	}
	return nil
}

// shared encodes a reference, which the value may have more than once.
func (e *encoder) shared(p *plan, v reflect.Value) *pathError {
	this := part{identity{address: v.UnsafePointer(), plan: p}, e.depth, e.hashable}
	if p.form != formPointer {
		this.length = v.Len()
	}
	if e.seen != nil {
		if gap, ok := e.seen[this]; ok {
			gap.At = len(e.buf)
			e.gaps, e.skipped = append(e.gaps, gap), e.skipped+gap.To-gap.From
			if e.size() > MaxSize {
				return tooLarge()
			}
			return nil
		}
	}
	if err := e.hop(this.identity); err != nil {
		return err
	}
	from, releases := e.size(), e.cargo.counted()
	if err := e.contents(p, v); err != nil {
		return err
	}
	e.hops--
	if to := e.size(); to >= shareFrom && to-from >= minShared && releases == e.cargo.counted() {
		if e.seen == nil {
			e.seen = map[part]Gap{}
		}
		e.seen[this] = Gap{From: from, To: to}
	}
	return nil
}

// detour encodes what a user's method returns. It shares nothing with the
// rest, because the method may fill the same memory again.
func (e *encoder) detour(method func() (any, error)) *pathError {
	if err := e.hop(identity{}); err != nil {
		return err
	}
	other, failed := method()
	if failed != nil {
		return failure(failed)
	}
	outer := e.seen
	e.seen = nil
	err := e.dynamic(reflect.ValueOf(other))
	e.seen = outer
	e.hops--
	return err
}
