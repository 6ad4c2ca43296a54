package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

const firstLane = 1

// lane is the child's end of one. One goroutine uses it at a time.
type lane struct {
	*wire.Lane
	// thread is the id of the one that serves it, once bound is closed.
	thread atomic.Uint64
	bound  chan struct{}
	// requests counts those in progress, during which the host listens for callbacks.
	requests int
	// lastErr keeps the host's errors in it from being forgotten before the host has read the reply.
	lastErr error
}

// lanes finds the lane for a callback.
type lanes struct {
	byGoroutine sync.Map

	mu sync.Mutex
	// spare are for Python's own threads.
	spare []*lane
}

// serveLane makes a thread of the interpreter serve one of the host's: for the first, the main thread.
func (w *worker) serveLane(number uint64, fd int) {
	l, ctx := &lane{Lane: wire.NewLane(fd), bound: make(chan struct{})}, context.Background()
	w.threads.Store(number, l)
	serve := func(entry any) error {
		e, goroutine := entry.(*threadactor.Entry), goid.Get()
		l.thread.Store(e.ThreadID())
		close(l.bound)
		w.lanes.byGoroutine.Store(goroutine, l)
		defer w.lanes.byGoroutine.Delete(goroutine)
		return e.AllowThreads(ctx, func() error {
			_, err := w.await(l)
			return err
		})
	}
	go func() { // however it ends, the host sees that the lane has
		defer w.threads.Delete(number)
		defer l.Hangup()
		if number == firstLane {
			c := w.main.Home().NewCall()
			c.Func = serve
			_ = w.main.Submit(ctx, c)
		} else if e, err := w.main.Ensure(ctx); err == nil {
			_ = serve(e)
			_ = e.Release()
		}
	}()
}

// await serves the host's requests until it sends a Reply.
func (w *worker) await(l *lane) (*wire.Frame, error) {
	for f := new(wire.Frame); ; {
		c := w.main.Home().NewCall()
		if err := l.Receive(f, c.Data); err != nil {
			return nil, err
		}
		if c.Data, l.lastErr = f.Data, nil; f.Kind == wire.Reply {
			return f, nil
		}
		if f.Kind == wire.Drop {
			ids, _ := wire.Unpack[[]uint64](f.Data)
			w.main.Home().Native.(codec.Owner).Drop(ids...)
			continue
		}
		l.requests++
		reply := w.request(l, f, c)
		l.requests--
		if err := l.Send(reply); err != nil {
			return nil, err
		}
		if reply.Flags == 0 {
			w.main.Home().FreeCall(c)
		}
	}
}

var errNoThread = messages.NotRun(errors.New("pyhost: this callback has no thread to lend"))

func (w *worker) request(l *lane, f *wire.Frame, c *threadactor.Call) *wire.Frame {
	e := threadactor.Current()
	if e == nil {
		return wire.Answer(f.ID, nil, errNoThread)
	}
	var data []byte
	if f.Kind == wire.Run {
		return w.run(l, e, f, c)
	}
	l.lastErr = e.WithNative(context.Background(), func(t engine.Thread) error {
		if f.Kind == wire.Handled {
			return t.Handled()
		}
		data = wire.Pack(t.Frames())
		return nil
	})
	return wire.Answer(f.ID, data, l.lastErr)
}

// requestKey leads from a context to the id of the host's request.
type requestKey struct{}

func (w *worker) run(l *lane, e *threadactor.Entry, f *wire.Frame, c *threadactor.Call) *wire.Frame {
	id := f.ID
	ctx, done := w.cancellable(context.WithValue(context.Background(), requestKey{}, id), id)
	c.Op, c.Text = engine.Op(f.Op), string(f.Text)
	var cargo *codec.Cargo
	if cargo = cargo.WithShape(f.Shape); cargo != nil {
		c.Cargo = cargo // the host settles it
	}
	var later <-chan error
	if f.Flags&wire.Urgent != 0 && l.requests == 1 && l.bound != nil {
		l.lastErr = w.pending.Run(ctx, threadactor.Awaited{Call: c, Entry: func(e any) *threadactor.Entry { return e.(*threadactor.Entry) }})
	} else {
		later, l.lastErr = e.Start(ctx, c)
	}
	if later != nil {
		go func() {
			defer done()
			err := <-later
			reply := answer(id, c, cargo, err)
			reply.Kind = wire.Done
			w.link.Send(reply)
		}()
		return &wire.Frame{Kind: wire.Reply, Flags: wire.Suspended, ID: id}
	}
	done()
	return answer(id, c, cargo, l.lastErr)
}

func answer(id uint64, c *threadactor.Call, cargo *codec.Cargo, err error) *wire.Frame {
	if err != nil {
		cargo.Abandon()
		return wire.Answer(id, nil, err)
	}
	return wire.Answer(id, c.Data, nil)
}

// ask makes a callback, on the lane of the calling thread if the host is listening there.
func (w *worker) ask(f *wire.Frame) (*wire.Frame, error) {
	goroutine := goid.Get()
	outer, _ := w.lanes.byGoroutine.Load(goroutine)
	l, _ := outer.(*lane)
	if l == nil || l.requests == 0 {
		var err error
		if l, err = w.spareLane(); err != nil {
			return nil, err
		}
		w.lanes.byGoroutine.Store(goroutine, l)
		defer func() {
			if w.lanes.byGoroutine.Delete(goroutine); outer != nil {
				w.lanes.byGoroutine.Store(goroutine, outer)
			}
			w.lanes.mu.Lock()
			defer w.lanes.mu.Unlock()
			w.lanes.spare = append(w.lanes.spare, l)
		}()
	}
	if err := l.Send(f); err != nil {
		return nil, err
	}
	return w.await(l)
}

func (w *worker) spareLane() (*lane, error) {
	w.lanes.mu.Lock()
	defer w.lanes.mu.Unlock()
	if n := len(w.lanes.spare); n > 0 {
		l := w.lanes.spare[n-1]
		w.lanes.spare = w.lanes.spare[:n-1]
		return l, nil
	}
	opened, err := w.link.OpenLane(0)
	return &lane{Lane: opened}, err
}
