package pyhost

import (
	"context"

	"github.com/pyhost/pyhost/threadactor"
)

// Thread is a goroutine's permission to run in an interpreter directly. Only
// the goroutine that got it may use it, and only until Release: anything else
// returns [ErrWrongGoroutine] or [ErrReleased].
//
// A call on a Thread runs on the caller's own stack. Its context ends Python
// code and the standard library's common waits, but the caller cannot leave any
// other blocking C function.
type Thread struct {
	entry *threadactor.Entry
}

func newThread(entry *threadactor.Entry, err error) (*Thread, error) {
	if err != nil {
		return nil, err
	}
	return &Thread{entry}, nil
}

// Release undoes the Ensure that returned th. The outermost one gives up the GIL.
func (th *Thread) Release() error { return th.entry.Release() }

// ID identifies the thread to [Interpreter.Raise]. Under CPython it is
// threading.get_ident(). Any goroutine may call it.
func (th *Thread) ID() uint64 { return th.entry.ThreadID() }

// Depth returns the nesting counter: how many Threads the goroutine has open in
// this interpreter. It is 0 after Release, and on other goroutines.
func (th *Thread) Depth() int { return th.entry.Depth() }

// Exec executes statements in __main__.
func (th *Thread) Exec(ctx context.Context, source string) error { return exec(ctx, th, source) }

// AllowThreads drops the GIL, calls fn and takes the GIL back, like
// PyEval_SaveThread and PyEval_RestoreThread. Use it round Go code that blocks.
// It returns fn's error.
//
// If ctx ends while it waits for the GIL, it returns an error without the GIL.
// th stays valid, and its next call or Checkpoint waits again.
func (th *Thread) AllowThreads(ctx context.Context, fn func() error) error {
	return th.entry.AllowThreads(ctx, fn)
}

// Checkpoint is the eval breaker for Go code that keeps the GIL for long. It
// returns an error if ctx or an enclosing [Do] has been cancelled. Otherwise it
// handles, in CPython's order, a pause, signals, pending calls, a garbage
// collection, a thread that has waited for the switch interval, and an exception
// from [Interpreter.Raise], which it returns as an [*Error]. As with
// AllowThreads, an error may leave the goroutine without the GIL.
func (th *Thread) Checkpoint(ctx context.Context) error {
	if err := th.entry.Checkpoint(ctx); err != nil {
		return fromEngine(err)
	}
	return nil
}

func (th *Thread) newCall() (*threadactor.Call, error) { return th.entry.NewCall() }
func (th *Thread) freeCall(c *threadactor.Call)        { th.entry.FreeCall(c) }

func (th *Thread) run(ctx context.Context, c *threadactor.Call) error { return th.entry.Run(ctx, c) }
