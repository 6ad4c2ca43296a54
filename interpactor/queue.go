package interpactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// ErrQueueFull is the answer to an add that may not wait for room.
var ErrQueueFull = errors.New("pyhost: the queue is full")

// QueueConfig describes a queue to OpenQueue. It is a plain value.
type QueueConfig struct {
	Lane     messages.Lane
	Capacity int
	Handle   func(*threadactor.Entry) any
	OnError  func(error)
}

// Queue is the producers' side of a pending-call queue. Any goroutine may use it.
type Queue struct {
	threadactor.Queue
	home     *threadactor.Home
	lane     messages.Lane
	capacity int
	// turn is held by the one producer that is next in line for room.
	turn chan struct{}
	// shut refuses new calls, and retires the queue once the rest are over.
	shut func()
}

// OpenQueue starts a queue that closes with the client. It is for the goroutine
// that got the client, before it shares it.
func (c *Client) OpenQueue(ctx context.Context, cfg QueueConfig) (*Queue, error) {
	if err := c.gate.Enter(ctx); err != nil {
		return nil, err
	}
	c.gate.Settle()
	q := &Queue{home: c.home, lane: cfg.Lane, capacity: cfg.Capacity, turn: make(chan struct{}, 1)}
	q.Gate, q.Room = actors.NewGate(c.gate.Life), make(chan struct{}, 1)
	q.Handle, q.OnError = cfg.Handle, cfg.OnError
	q.shut = actors.Once(func() {
		q.Gate.Shut(func() {
			c.home.Queues[q.lane].CompareAndSwap(&q.Queue, nil)
			q.Actor.Send(messages.Retire{})
			c.gate.MoveOut()
		})
		q.WakeProducer()
	})
	req := messages.OpenQueue{Queue: q, Reply: make(chan struct{})}
	c.Send(req)
	<-req.Reply // at once: the actor never blocks, and the gate keeps it alive
	c.queues = append(c.queues, q)
	return q, nil
}

// reserve takes room for up to n calls and at least one. Without wait it
// reports ErrQueueFull instead of waiting.
func (q *Queue) reserve(ctx context.Context, n int, wait bool) (int, error) {
	got, err := q.Gate.EnterN(ctx, n, q.capacity)
	switch {
	case got > 0 || err != nil:
		return got, err
	case !wait:
		return 0, errFull
	case !q.home.MayWaitFor(q.lane):
		return 0, messages.NotRun(fmt.Errorf("%w, and %w", ErrQueueFull, threadactor.ErrSelfWait))
	}
	err = threadactor.Blocking(ctx, func() error {
		got, err = q.awaitRoom(ctx, n)
		return err
	})
	if err != nil && got > 0 { // there was room, but the goroutine did not get its GIL back
		q.Leave(got)
		return 0, messages.NotRun(cmp.Or(ctx.Err(), messages.ErrClosed))
	}
	return got, err
}

var errFull = messages.NotRun(ErrQueueFull)

// awaitRoom lets producers that do not wait overtake, which is much faster than
// a wake-up for every call. When the line has grown long, a producer lets the
// next one in before it can fill the queue by itself.
func (q *Queue) awaitRoom(ctx context.Context, n int) (int, error) {
	const longWait = 10 * time.Millisecond
	start := time.Now()
	if err := actors.Offer(ctx, q.Gate.Life, q.turn, struct{}{}); err != nil {
		return 0, messages.NotRun(err)
	}
	defer func() {
		if <-q.turn; time.Since(start) > longWait {
			runtime.Gosched()
		}
	}()
	for {
		if got, err := q.Gate.EnterN(ctx, n, q.capacity); got > 0 || err != nil {
			return got, err
		}
		if _, err := actors.Await(ctx, q.Gate.Life, q.Room); err != nil {
			return 0, messages.NotRun(err)
		}
	}
}

// Add queues one call.
func (q *Queue) Add(ctx context.Context, call messages.Pending, wait bool) error {
	_, err := q.reserve(ctx, 1, wait)
	if err == nil {
		q.Actor.Send(q.metered(call, 1))
	}
	return err
}

// metered counts n calls, and may have the time taken that one of them waits.
func (q *Queue) metered(call messages.Pending, n int) messages.Pending {
	if m := q.home.Meter.Load(); m != nil && q.lane.Users() {
		if at := m.PendingAccepted(n); at != 0 {
			return timedCall{call, m, at}
		}
	}
	return call
}

type timedCall struct {
	messages.Pending
	meter    *telemetry.Meter
	accepted telemetry.Instant
}

func (c timedCall) RunPending(thread any) error {
	c.meter.Record(context.Background(), telemetry.PendingLatency, c.accepted)
	return c.Pending.RunPending(thread)
}

// AddBatch queues calls as room allows, and returns how many were accepted. It
// takes over the slice.
func (q *Queue) AddBatch(ctx context.Context, calls []messages.Pending) (accepted int, err error) {
	for n := 0; accepted < len(calls); accepted += n {
		if n, err = q.reserve(ctx, len(calls)-accepted, true); err != nil {
			break
		}
		middle := &calls[accepted+n/2]
		*middle = q.metered(*middle, n)
		q.Actor.Send(messages.Batch(calls[accepted : accepted+n]))
	}
	return accepted, err
}

// Run queues call and waits for it.
func (q *Queue) Run(ctx context.Context, call threadactor.Awaited) error {
	if !q.home.MayWaitFor(q.lane) {
		return messages.NotRun(fmt.Errorf("pyhost: %w", threadactor.ErrSelfWait))
	}
	call.Ctx = ctx
	return threadactor.Blocking(ctx, func() error {
		if _, err := q.reserve(ctx, 1, true); err != nil {
			return err
		}
		q.Actor.Send(call)
		return call.Wait(q.Gate.Life)
	})
}

// Home returns what the interpreter's threads share.
func (q *Queue) Home() *threadactor.Home { return q.home }
