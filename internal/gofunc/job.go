package gofunc

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
)

// Async returns f as a coroutine function. Each await runs it on a goroutine.
func (f *Func) Async() *Func {
	async := *f
	async.async = true
	return &async
}

// IsAsync reports whether f came from Async.
func (f *Func) IsAsync() bool { return f.async }

// job is a call that Python awaits.
type job struct {
	cancel func()
	run    func() (reflect.Value, error)
	done   chan struct{}
	result reflect.Value
	err    error
}

// newJob returns a function for Python. With a bell and a key it starts the
// call. With no arguments it returns the result, or cancels if there is none yet.
func newJob(ctx context.Context, f *Func, call frame) *Func {
	j := &job{done: make(chan struct{})}
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	unlink := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	j.run = func() (reflect.Value, error) {
		defer unlink() // what it returns, such as an iterator, may go on using the context
		return f.invoke(withDeadlineOf{own, ctx}, call)
	}
	j.cancel = func() {
		select {
		case <-j.done:
		default:
			unlink()
			cancel(nil)
		}
	}
	step := Typed(j.step)
	step.Name, step.Release = f.Name, j.cancel
	return step
}

type withDeadlineOf struct {
	context.Context
	caller context.Context
}

func (c withDeadlineOf) Deadline() (time.Time, bool) { return c.caller.Deadline() }

type jobStep struct {
	Bell uint64 `py:",omitzero"`
	Key  uint64 `py:",omitzero"`
}

func (j *job) step(_ context.Context, s jobStep) (any, error) {
	if s.Bell != 0 {
		go func() {
			defer Ring(s.Bell, s.Key)
			defer close(j.done)
			Guard(&j.err, func() { j.result, j.err = j.run() })
		}()
		return nil, nil
	}
	defer j.cancel()
	select {
	case <-j.done:
		if j.err != nil || !j.result.IsValid() {
			return nil, j.err
		}
		return j.result.Interface(), nil
	default:
		return nil, nil
	}
}

var errGoexit = errors.New("pyhost: Go function ended by runtime.Goexit")

// Guard calls fn, and sets err if that panics or ends the goroutine.
func Guard(err *error, fn func()) {
	returned := false
	defer func() {
		if r := recover(); r != nil {
			*err = messages.Panicked(r)
		} else if !returned {
			*err = errGoexit
		}
	}()
	fn()
	returned = true
}

// A bell is a pipe that an event loop watches. Unlike a pending call, it needs
// no GIL, and still works while the interpreter drains.
var (
	bells    sync.Map // of *os.File, by id
	lastBell atomic.Uint64
	relays   sync.Map // by the number of a child process
)

// Above these bits, a bell's id has the number of the child process that it is in.
const bellBits = 36

// RelayBells makes Ring call ring for a child's bells, until stop.
func RelayBells(child uint64, ring func(bell, key uint64)) (stop func()) {
	relays.Store(child, ring)
	return func() { relays.Delete(child) }
}

// OpenBell takes over a pipe's non-blocking write end. It returns the bell's id,
// and an object that keeps it open.
func OpenBell(fd uintptr) codec.Tuple {
	id, pipe := lastBell.Add(1), os.NewFile(fd, "bell")
	bells.Store(id, pipe)
	keeper := Of(func() {})
	keeper.Release = func() {
		bells.Delete(id)
		_ = pipe.Close() // nothing is buffered
	}
	return codec.Tuple{id, keeper}
}

// Ring sends key to a bell's loop, unless that is gone. It may wait for the loop.
func Ring(bell, key uint64) {
	if pipe, ok := bells.Load(bell); ok {
		_, _ = pipe.(*os.File).Write(binary.NativeEndian.AppendUint64(nil, key))
	} else if ring, ok := relays.Load(bell >> bellBits); ok {
		ring.(func(bell, key uint64))(bell, key)
	}
}
