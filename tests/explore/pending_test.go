package explore

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// queue is a pending-call queue and what has been added to it.
type queue struct {
	*interpactor.Queue
	*world
	in   *interpreter
	lane messages.Lane

	active, reportedNotRun atomic.Int32

	// Under mu.
	accepted []*pendingCall
	// stirred is when a call was last accepted or over, and spent how long all have taken.
	stirred time.Time
	spent   time.Duration
}

type pendingCall struct {
	*task
	queue *queue
	// It was accepted in this interval, after those of its batch with a lower place.
	interval
	place int
}

func (w *world) openQueue(ctx context.Context, in *interpreter, lane messages.Lane) (err error) {
	q := &queue{world: w, in: in, lane: lane}
	q.Queue, err = in.OpenQueue(ctx, interpactor.QueueConfig{
		Lane: lane, Capacity: w.capacity, OnError: q.onError, Handle: func(e *threadactor.Entry) any { return e },
	})
	if err == nil {
		in.queues = append(in.queues, q)
		w.later(&w.whenQuiet, q.checkTaken)
		w.later(&w.atLast, q.checkAccounts)
	}
	return err
}

// queueFor also returns the main thread's before that has started.
func (w *world) queueFor(target, variant int) *queue {
	if in := w.slots[target].Load(); in != nil {
		return in.queues[variant%3/2]
	}
	return nil
}

func (q *queue) newCall(ctx context.Context, body []action) *pendingCall {
	c := &pendingCall{task: q.newTask(ctx, "a pending call", body), queue: q}
	c.troubled = q.in.troubled
	return c
}

// RunPending implements messages.Pending.
func (c *pendingCall) RunPending(entry any) error {
	q, t, start := c.queue, threadOf(entry.(*threadactor.Entry)), time.Now()
	q.expect(q.active.Add(1) == 1, "pending: two passes of one queue overlap")
	q.expect(!t.inPass.Swap(true), "pending: passes nest")
	q.expect(t.first || !q.lane.MainOnly(), "pending: the main thread's call ran on another")
	defer func() {
		q.locked(func() { q.stirred, q.spent = time.Now(), q.spent+time.Since(start) })
		t.inPass.Store(false)
		q.active.Add(-1)
	}()
	return c.run(entry)
}

func (q *queue) onError(err error) {
	if messages.IsNotRun(err) {
		q.reach("pending call reported")
		q.reportedNotRun.Add(1)
		q.explain(context.Background(), "a pending call", err, q.in.troubled())
	} else if !q.native && q.layout%4 == 3 { // as a handler that calls t.Fatal does
		q.goexit()
	}
}

func (w *world) pend(t *turn) {
	q := w.queueFor(t.target, t.variant)
	if q == nil {
		return
	}
	bodies := [][]action{t.body, nil, {{op: "work", span: t.span}}, nil}[:1+t.variant%4]
	err := w.promptly("Add", func() error { return q.add(t.ctx, t.variant%5 != 0, bodies...) }, t.ctx, q.in.Home().Life)
	w.explain(t.ctx, "Add", err, q.in.troubled(), interpactor.ErrQueueFull)
}

func (r *running) pendInside(a action) error {
	if q := r.queueFor(a.target, 0); q != nil {
		ctx, cancel := r.briefly()
		defer cancel()
		r.explain(ctx, "a nested Add", q.add(ctx, true, nil), q.in.troubled() || r.troubled(), interpactor.ErrQueueFull)
	}
	return nil
}

func (q *queue) add(ctx context.Context, wait bool, bodies ...[]action) (err error) {
	from, accepted := q.clock.Add(1), 0
	var calls []*pendingCall
	var batch []messages.Pending
	for place, body := range bodies {
		c := q.newCall(context.Background(), body)
		c.from, c.place = from, place
		calls, batch = append(calls, c), append(batch, c)
	}
	if len(calls) > 1 {
		accepted, err = q.AddBatch(ctx, batch)
	} else if err = q.Add(ctx, calls[0], wait); err == nil {
		accepted = 1
	}
	for _, c := range calls[accepted:] {
		q.later(&q.atLast, func() { q.expect(c.runs.Load() == 0, "pending: a refused call ran") })
	}
	q.locked(func() {
		for _, c := range calls[:accepted] {
			c.until, q.accepted, q.stirred = q.clock.Add(1), append(q.accepted, c), time.Now()
		}
	})
	return err
}

func (w *world) pendAndWait(t *turn) {
	q := w.queueFor(t.target, t.variant)
	if q == nil {
		return
	}
	job, c := q.newCall(t.ctx, t.body), q.Home().NewCall()
	c.Func = job.RunPending
	awaited := threadactor.Awaited{Call: c, Entry: func(e any) *threadactor.Entry { return e.(*threadactor.Entry) }}
	job.judge(w.promptly("an awaited pending call", func() error { return q.Run(t.ctx, awaited) }, t.ctx, q.in.Home().Life))
}

// waiting counts the accepted calls that have neither begun nor been reported.
func (q *queue) waiting() int {
	n := -int(q.reportedNotRun.Load())
	for _, c := range read(q.world, func() []*pendingCall { return q.accepted }) {
		n += 1 - int(c.runs.Load())
	}
	return n
}

// checkTaken finds a pass that lies on offer although the GIL is free.
func (q *queue) checkTaken() {
	n, gil := q.waiting(), q.in.spy.gil
	q.expect(n <= q.capacity, "pending: %d calls wait in a queue for %d", n, q.capacity)
	// A queue that has kept running code waiting rests for less than that took.
	rested := func(since time.Time) bool { return time.Since(since) > 5*ms+q.spent }
	idle := read(q.world, func() bool {
		return rested(q.stirred) && rested(*gil.changed.Load()) && rested(q.pauses.lastEnded) && q.pauses.underWay == 0
	})
	starting := q.rt.Phase() < messages.Initialized
	q.expect(n == 0 || !idle || q.active.Load() > 0 || gil.holder.Load() != nil || q.lane.MainOnly() || starting,
		"pending: nobody takes the pass of lane %d", q.lane)
}

// awaitPending waits for what is accepted, without the help of a Close.
func (w *world) awaitPending() {
	for i := range w.slots {
		for in, pause := w.slots[i].Load(), ms; in != nil && pause < forever*2; pause *= 2 {
			if !slices.ContainsFunc(in.queues, func(q *queue) bool { return q.waiting() > 0 }) {
				break
			}
			time.Sleep(pause)
		}
	}
}

func (q *queue) checkAccounts() {
	q.expect(q.waiting() == 0, "pending: %d accepted calls neither ran nor were reported", q.waiting())
	for _, a := range q.accepted {
		for _, b := range q.accepted {
			ahead := a.before(b.interval) || (a.from == b.from && a.place < b.place)
			if ahead && b.runs.Load() > 0 {
				q.expect(a.runs.Load() > 0 && a.began.Load() < b.began.Load(), "pending: a call was overtaken")
			}
		}
	}
}
