package pyhost

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

const (
	defaultPendingCapacity = 8192
	maxPendingCapacity     = 1 << 24
)

// PendingCall is a function for a [PendingQueue]. It runs on a thread that holds
// the GIL, perhaps between two instructions of unrelated code, so it should be
// short and take no lock that such code may hold. The Thread is lent to it. Any
// goroutine may add it, and any may be the one that runs it.
type PendingCall func(th *Thread) error

// pending is a PendingCall as a message. Being a func, it travels without allocation.
type pending PendingCall

func (p pending) RunPending(thread any) error { return p(thread.(*Thread)) }

// PendingPython returns a pending call of a Python function, named as for
// [Call], with a copy of args. It may be added many times. Any goroutine may
// call it. The arguments cannot include an [Object] or a [Loan].
func PendingPython(function string, args ...any) (PendingCall, error) {
	data, err := codec.AppendArgs(nil, args...)
	if err != nil {
		return nil, err
	}
	data = bytes.Clone(data) // without the spare capacity
	return func(th *Thread) error {
		c, err := th.newCall()
		if err != nil {
			return err
		}
		c.Op, c.Text, c.Data = engine.Call, function, append(c.Data, data...)
		if err := th.run(context.Background(), c); err != nil {
			return fromEngine(err)
		}
		th.freeCall(c)
		return nil
	}, nil
}

// PendingConfig configures a [PendingQueue]. It is a plain value, and its zero
// value works.
type PendingConfig struct {
	// Capacity is how many calls may be accepted at once. A call keeps its room
	// until the end of the pass that runs it. The default is 8,192.
	Capacity int
	// OnError receives the error or panic of each call that nobody waits for,
	// and an [ErrNotRun] for each that Close gave up. It may be called from any
	// goroutine, and with the GIL held. The default logs to Config.Logger.
	OnError func(error)
}

func defaultPendingConfig(log *slog.Logger) PendingConfig {
	return PendingConfig{defaultPendingCapacity, func(err error) { log.Error("pyhost: pending call failed", "error", err) }}
}

func (c PendingConfig) withDefaults(defaults PendingConfig) (PendingConfig, error) {
	if c.Capacity < 0 || c.Capacity > maxPendingCapacity {
		return c, fmt.Errorf("pyhost: PendingConfig.Capacity is %d; want 0 to %d", c.Capacity, maxPendingCapacity)
	}
	c.Capacity = cmp.Or(c.Capacity, defaults.Capacity)
	if c.OnError == nil {
		c.OnError = defaults.OnError
	}
	return c, nil
}

// PendingQueue is a bounded queue of calls that run promptly, whether Python is
// busy, idle or blocked. An accepted call runs exactly once, in the order in
// which its producer added it. Any goroutine may use it.
//
// As a [Target] it makes [Call], [Eval] and [Do] a pending call, and waits for
// the result. Only such a call is withdrawn when its context ends.
type PendingQueue struct {
	queue *interpactor.Queue
}

func openQueue(ctx context.Context, client *interpactor.Client, lane messages.Lane, cfg PendingConfig) (*PendingQueue, error) {
	queue, err := client.OpenQueue(ctx, interpactor.QueueConfig{
		Lane: lane, Capacity: cfg.Capacity, OnError: cfg.OnError,
		Handle: func(entry *threadactor.Entry) any { return &Thread{entry} },
	})
	return &PendingQueue{queue}, err
}

// Pending returns the interpreter's queue, which any of its threads serves.
func (in *Interpreter) Pending() *PendingQueue { return in.pending }

// Pending returns the queue that only the main thread serves, like that of
// Py_AddPendingCall. Its calls wait while that thread is blocked in C.
func (rt *Runtime) Pending() *PendingQueue { return rt.pending }

// AddPendingCall is short for in.Pending().Add.
func (in *Interpreter) AddPendingCall(ctx context.Context, call PendingCall) error {
	return in.pending.Add(ctx, call)
}

// AddPendingCall is short for rt.Pending().Add.
func (rt *Runtime) AddPendingCall(ctx context.Context, call PendingCall) error {
	return rt.pending.Add(ctx, call)
}

// Add accepts call, waiting for room until ctx ends. After an error the call
// will not run. A pending call cannot wait, and gets [ErrQueueFull] instead.
func (q *PendingQueue) Add(ctx context.Context, call PendingCall) error {
	if call == nil {
		return errNilFunc
	}
	return q.queue.Add(ctx, pending(call), true)
}

// TryAdd is Add without the wait: it returns [ErrQueueFull] if there is no room.
func (q *PendingQueue) TryAdd(call PendingCall) error {
	if call == nil {
		return errNilFunc
	}
	return q.queue.Add(context.Background(), pending(call), false)
}

// AddBatch is Add for each of calls in turn, but much cheaper. It returns how
// many were accepted, which is all of them unless there is an error.
func (q *PendingQueue) AddBatch(ctx context.Context, calls ...PendingCall) (int, error) {
	batch := make([]messages.Pending, len(calls))
	for i, call := range calls {
		if call == nil {
			return 0, errNilFunc
		}
		batch[i] = pending(call)
	}
	return q.queue.AddBatch(ctx, batch)
}

// Exec executes statements in __main__ as a pending call, and waits for them.
func (q *PendingQueue) Exec(ctx context.Context, source string) error { return exec(ctx, q, source) }

func (q *PendingQueue) newCall() (*threadactor.Call, error) { return q.queue.Home().NewCall(), nil }
func (q *PendingQueue) freeCall(c *threadactor.Call)        { q.queue.Home().FreeCall(c) }

func (q *PendingQueue) run(ctx context.Context, c *threadactor.Call) error {
	return q.queue.Run(ctx, threadactor.Awaited{Call: c, Entry: func(thread any) *threadactor.Entry { return thread.(*Thread).entry }})
}
