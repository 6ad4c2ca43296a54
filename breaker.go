package pyhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// BareConfig gives the bare engine what CPython has of its own. Its functions
// run as pending calls do. It is a plain value, and its zero value works.
type BareConfig struct {
	// Signal handles [Runtime.Signal], on the main thread.
	Signal func(th *Thread, sig os.Signal) error
	// Collect handles [Interpreter.Collect].
	Collect func(th *Thread) error
}

// Pause stops all threads that use the interpreter's GIL, Python's own too, at
// their next check. It returns once they have stopped, and they go on when every
// Pause has had its resume called, or the GIL's interpreter closes. Calls wait
// meanwhile. A goroutine that has a Thread cannot pause.
func (in *Interpreter) Pause(ctx context.Context) (resume func(), err error) {
	return in.client.Pause(ctx)
}

// Pause is [Interpreter.Pause] for all interpreters at once, except those that
// are closing. NewInterpreter may wait until resume.
func (rt *Runtime) Pause(ctx context.Context) (resume func(), err error) {
	return rt.client.Pause(ctx)
}

// Interrupt raises KeyboardInterrupt, once, in a call that is running Python
// code, time.sleep or [Thread.Checkpoint]. It waits until there is such a call,
// or ctx ends. A child process then has 250 ms to say whether it was in time.
func (in *Interpreter) Interrupt(ctx context.Context) error {
	return in.raise(ctx, 0, "KeyboardInterrupt")
}

// Raise is Interrupt for one thread, given by its [Thread.ID], and for any
// exception: a built-in one, or a class named as for [Call].
func (in *Interpreter) Raise(ctx context.Context, thread uint64, exception string) error {
	if thread == 0 {
		return errors.New("pyhost: 0 is no thread's id")
	}
	return in.raise(ctx, thread, exception)
}

func (in *Interpreter) raise(ctx context.Context, thread uint64, exception string) error {
	raise := in.client.Interrupt
	if child := childOf(in.client); child != nil {
		raise = child.Raise
	}
	return threadactor.Blocking(ctx, func() error { return raise(ctx, thread, exception) })
}

// Collect runs the garbage collector at the next check of one of the
// interpreter's threads, after its pending calls, and waits for it.
func (in *Interpreter) Collect(ctx context.Context) error {
	if in.rt.bare == nil || childOf(in.client) != nil {
		_, err := Call[int](ctx, in.collect, "gc:collect")
		return err
	}
	if in.rt.bare.Collect == nil {
		return fmt.Errorf("pyhost: BareConfig.Collect is not set: %w", errors.ErrUnsupported)
	}
	return Do(ctx, in.collect, in.rt.bare.Collect)
}

// Signal forwards sig to the handler that the main interpreter has set with
// signal.signal, and waits until the main thread has run it. As in CPython, the
// handler's exception goes to the code that it interrupts; if there is none,
// Signal returns it. Without a handler Signal returns an error.
func (rt *Runtime) Signal(ctx context.Context, sig os.Signal) error {
	noHandler := fmt.Errorf("pyhost: there is no handler for the signal %v", sig)
	if rt.bare != nil {
		if rt.bare.Signal == nil {
			return noHandler
		}
		return Do(ctx, rt.signals, func(th *Thread) error { return rt.bare.Signal(th, sig) })
	}
	number, ok := sig.(syscall.Signal)
	if !ok {
		return noHandler
	}
	if !rt.client.Main.Home().MayWaitFor(messages.SignalLane) {
		return messages.NotRun(fmt.Errorf("pyhost: %w", threadactor.ErrSelfWait))
	}
	// From this thread, because that also wakes an event loop on the main one.
	th, err := rt.Ensure(ctx)
	if err != nil {
		return err
	}
	const trip = "callable(__import__('_signal').getsignal(%d)) and not __import__('_thread').interrupt_main(%[1]d)"
	tripped, err := Eval[bool](ctx, th, fmt.Sprintf(trip, number))
	if err = errors.Join(err, th.Release()); err != nil {
		return err
	}
	if !tripped {
		return noHandler
	}
	// An idle main thread needs bytecode to notice. The signal cannot be taken back, so neither is this.
	notice := make(chan error, 1)
	err = rt.signals.Add(ctx, func(th *Thread) error {
		err := th.Exec(context.Background(), "pass")
		if ctx.Err() != nil {
			return err
		}
		notice <- err
		return nil
	})
	if err == nil {
		var raised error
		if raised, err = threadactor.Await(ctx, rt.signals.queue.Gate.Life, notice); err == nil {
			return raised
		}
	}
	return messages.MayHaveRun(cmp.Or(ctx.Err(), ErrClosed))
}
