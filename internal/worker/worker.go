// Package worker is a child process: a runtime of its own, whose main interpreter
// serves the host. Importing it is what lets a program be its own child.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/runtimeactor"
	"github.com/pyhost/pyhost/threadactor"
)

// This comes before main, and before the init functions of whatever imports pyhost.
func init() {
	if os.Getenv(wire.Variable) != "" {
		_ = os.Unsetenv(wire.Variable) // the programs that Python runs are to be themselves
		fmt.Fprintln(os.Stderr, serve(true))
		os.Exit(1)
	}
}

// Serve is the child that `pyhost worker` is. It returns only if it cannot start.
func Serve() error { return serve(false) }

type worker struct {
	link    *wire.Link
	rt      *runtimeactor.Client
	main    *interpactor.Client
	pending *interpactor.Queue

	cancels sync.Map // of func(), by request
	threads sync.Map // of *lane, by number
	lanes   lanes
	hooks   hooks
	// sampling is held for reading by each batch of samples that is yet to be sent.
	sampling sync.RWMutex
}

func serve(inInit bool) error {
	link, err := wire.NewLink(wire.LinkFD)
	if err != nil {
		return fmt.Errorf("pyhost: a worker is started by the library, for the Process placement: %w", err)
	}
	syscall.CloseOnExec(wire.CrashFD)
	debug.SetMaxThreads(1 << 20) // Python's threads may be Go's
	go watchHost(os.Getppid())
	start, err := link.First()
	if err != nil {
		return err
	}
	w := &worker{link: link}
	cfg, err := wire.Unpack[wire.Config](start.Data)
	if start.Ref != wire.Version {
		err = fmt.Errorf("pyhost: the worker speaks version %d, and the host version %d; install the pyhost command of the host's release", wire.Version, start.Ref)
	}
	var eng engine.Engine = new(engine.Bare) // enough to say what is wrong
	if err == nil {
		var loaded engine.Engine
		if loaded, err = cpython.New(cpython.Config{
			Python: cfg.Python, Flags: cfg.Flags, Preconfig: cfg.Preconfig, SwitchInterval: cfg.SwitchInterval, InInit: inInit, Dedicated: true,
		}); err == nil {
			eng = loaded
		}
	}
	w.rt = runtimeactor.Spawn(eng, cfg.SwitchInterval, slog.Default())
	w.main = w.rt.Main
	link.Plug(w.rt.System)
	if err == nil {
		gofunc.BecomeChild(cfg.Number, w.takeFunction)
		err = w.listen(cfg.Events)
	}
	go func() {
		if err == nil {
			err = w.start()
		}
		link.Send(wire.Answer(start.ID, nil, err))
	}()
	_ = link.Serve(w.receive, w.serveLane)
	return die()
}

// die is for when the host is gone. All that this process has started goes with it.
func die() error { return syscall.Kill(-os.Getpid(), syscall.SIGKILL) }

// watchHost is for a link that outlives the host, because a fork of the host holds it.
func watchHost(host int) {
	outlive(host)
	_ = die() // nobody is left to tell
}

func (w *worker) start() (err error) {
	ctx := context.Background()
	if err := w.rt.Advance(ctx, messages.Initialized); err != nil {
		return err
	}
	w.pending, err = w.main.OpenQueue(ctx, interpactor.QueueConfig{
		Lane: messages.CallLane, Capacity: 1024, OnError: func(error) {}, // every call has a waiter
		Handle: func(e *threadactor.Entry) any { return e },
	})
	if err != nil {
		return err
	}
	c := w.main.Home().NewCall()
	c.Op, c.Text = engine.Call, "pyhost:_child.report_crashes"
	c.Data, _ = codec.AppendArgs(c.Data, wire.CrashFD)
	return w.main.Submit(ctx, c)
}

// cancellable returns the context that Cancel ends.
func (w *worker) cancellable(ctx context.Context, id uint64) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	w.cancels.Store(id, (func())(cancel))
	return ctx, func() {
		w.cancels.Delete(id)
		cancel()
	}
}

func (w *worker) receive(f *wire.Frame) {
	switch f.Kind {
	case wire.Cancel:
		w.end(f.ID)
	case wire.Ring:
		go gofunc.Ring(f.Ref, f.ID)
	default:
		ctx, done := w.cancellable(context.Background(), f.ID)
		go func() {
			defer done()
			w.answer(ctx, f)
		}()
	}
}

func (w *worker) answer(ctx context.Context, f *wire.Frame) {
	var data []byte
	var err error
	switch f.Kind {
	case wire.Listen:
		var events []string
		if events, err = wire.Unpack[[]string](f.Data); err == nil {
			err = w.listen(events)
		}
	case wire.Inspect:
		data, err = w.inspect(ctx)
	case wire.Sample:
		w.sample(ctx, f)
		return
	case wire.Raise:
		err = w.raise(ctx, f.Ref, string(f.Text))
	case wire.Pause:
		var resume func()
		if resume, err = w.main.Pause(ctx); err == nil {
			defer func() {
				<-ctx.Done()
				resume()
			}()
		}
	case wire.Close:
		defer os.Exit(0)
		if err = w.rt.Close(ctx); err == nil { // which has ended the sampling
			w.sampling.Lock()
			defer w.sampling.Unlock()
		}
	default:
		err = fmt.Errorf("pyhost: the worker got a message of kind %d: %w", f.Kind, errors.ErrUnsupported)
	}
	w.link.Send(wire.Answer(f.ID, data, err))
}

func (w *worker) raise(ctx context.Context, number uint64, class string) error {
	var thread uint64
	if number != 0 {
		found, ok := w.threads.Load(number)
		if !ok {
			return fmt.Errorf("pyhost: the interpreter has no thread %d of pyhost's", number)
		}
		select {
		case <-found.(*lane).bound:
			thread = found.(*lane).thread.Load()
		case <-ctx.Done():
			return messages.NotRun(ctx.Err())
		}
	}
	return w.main.Interrupt(ctx, thread, class)
}

func (w *worker) inspect(ctx context.Context) ([]byte, error) {
	states, _, err := w.rt.Inspect(ctx)
	if err != nil || len(states) == 0 {
		return nil, err
	}
	numbers := map[uint64]uint64{}
	for number, l := range w.threads.Range {
		numbers[l.(*lane).thread.Load()] = number.(uint64)
	}
	var threads []wire.Thread
	for _, t := range states[len(states)-1].Threads {
		// The rest of the worker's own threads are of interest only while they run something.
		if own := t.Breaker != nil; !own || numbers[t.ID] != 0 || len(t.Frames) > 0 {
			t.Breaker = nil
			threads = append(threads, wire.Thread{ThreadState: t, Lane: numbers[t.ID]})
		}
	}
	return wire.Pack(threads), nil
}
