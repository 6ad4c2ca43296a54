//go:build (amd64 || arm64) && !go1.28

package gofunc

// reflect.Value.Call costs three times the rest of a call from Python. Go passes
// the words of plain values in registers, floats in their own, and a function
// ignores those that it has no parameter for. So one signature can call any such
// function. The convention is Go's own to change, hence the versions above.

import (
	"context"
	"math"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/pyhost/pyhost/internal/codec"
)

type registers struct {
	words  [9]uintptr
	floats [maxPlain]float64
}

// maxPlain is the most parameters that are passed this way, besides a context.
const maxPlain = 6

// cell has room for one plain value, where the collector sees a string.
type cell struct {
	word uint64
	text string
}

// inRegisters returns nil unless fn takes and returns only plain values.
func inRegisters(fn any, r *reflected, params []reflect.Type, result reflect.Type) shortCut {
	words := 0
	if r.takesContext {
		words = 2
	}
	var layout codec.Layout
	for i, t := range params {
		kind, offset := codec.QuickKindOf(t), uintptr(i)*unsafe.Sizeof(cell{})
		switch kind {
		case codec.NotQuick:
			return nil
		case codec.QuickString:
			words, offset = words+2, offset+unsafe.Offsetof(cell{}.text)
		case codec.QuickBool, codec.QuickInt:
			words++
		case codec.QuickFloat:
		}
		layout = append(layout, codec.Place{Kind: kind, Offset: offset})
	}
	if len(params) > maxPlain || words > len(registers{}.words) {
		return nil
	}
	closure := (*[2]unsafe.Pointer)(unsafe.Pointer(&fn))[1]
	switch kind := codec.QuickKindOf(result); {
	case result == nil || kind == codec.QuickFloat: // a float that nobody set does no harm
		return returning[float64](closure, r, layout, kind)
	case kind == codec.QuickString:
		return returning[string](closure, r, layout, kind)
	case kind != codec.NotQuick:
		return returning[uint64](closure, r, layout, kind)
	}
	return nil
}

func returning[R uint64 | float64 | string](closure unsafe.Pointer, r *reflected, layout codec.Layout, kind codec.QuickKind) shortCut {
	type (
		w = uintptr
		f = float64
	)
	infallible := *(*func(w, w, w, w, w, w, w, w, w, f, f, f, f, f, f) R)(unsafe.Pointer(&closure))
	fallible := *(*func(w, w, w, w, w, w, w, w, w, f, f, f, f, f, f) (R, error))(unsafe.Pointer(&closure))
	return func(ctx context.Context, fn *Func, args, out []byte) (_ []byte, _ *codec.Cargo, err error) {
		var cells [maxPlain]cell
		if !codec.ReadQuick(layout, args, &cells) {
			return fn.call(ctx, args, nil, out)
		}
		var regs registers
		regs.load(ctx, r.takesContext, layout, &cells)
		var result R
		if w, f := &regs.words, &regs.floats; r.fails {
			result, err = fallible(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], f[0], f[1], f[2], f[3], f[4], f[5])
		} else {
			result = infallible(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], f[0], f[1], f[2], f[3], f[4], f[5])
		}
		runtime.KeepAlive(ctx)
		runtime.KeepAlive(&cells)
		return answer(fn, kind, out, result, err)
	}
}

func (r *registers) load(ctx context.Context, withContext bool, layout codec.Layout, cells *[maxPlain]cell) {
	words, floats := r.words[:], r.floats[:]
	if withContext {
		*(*[2]uintptr)(words), words = *(*[2]uintptr)(unsafe.Pointer(&ctx)), words[2:]
	}
	for i, place := range layout {
		switch c := &cells[i]; place.Kind {
		case codec.QuickFloat:
			floats[0], floats = math.Float64frombits(c.word), floats[1:]
		case codec.QuickString:
			*(*[2]uintptr)(words), words = *(*[2]uintptr)(unsafe.Pointer(&c.text)), words[2:]
		default:
			words[0], words = uintptr(c.word), words[1:]
		}
	}
}
