package explore

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// task is a body that a step hands to a thread. It is also the error that the
// body fails with, so that an answer shows whose it is.
type task struct {
	*world
	ctx  context.Context
	what string
	body []action
	// troubled reports whether the program has given the task's target a reason to fail.
	troubled func() bool
	// expected returns any other errors that there is a reason for.
	expected func() []error
	// begin comes first, with the GIL held.
	begin func(*running)

	runs atomic.Int32
	// began is the clock at the start.
	began             atomic.Int64
	succeeded, failed atomic.Bool
}

func (t *task) Error() string { return "the task's own error" }

// running is a task on its thread.
type running struct {
	*task
	entry  *threadactor.Entry
	thread *spyThread
	// over is when the task was cancelled or aborted.
	over *moment
}

var actions map[string]weighted[func(*running, action) error]

func init() { // the actions run tasks, which look them up
	actions = map[string]weighted[func(*running, action) error]{
		"work":       {12, func(r *running, a action) error { r.working(r.thread, a.span); return nil }},
		"spin":       {24, (*running).spin},
		"block":      {16, func(r *running, a action) error { return r.block(a.span) }},
		"blockLong":  {3, func(r *running, _ action) error { return r.block(100 * ms) }},
		"stick":      {1, (*running).stick},
		"nest":       {10, (*running).nest},
		"call":       {6, (*running).callOut},
		"pend":       {6, (*running).pendInside},
		"audit":      {14, func(r *running, _ action) error { return r.audit(nil) }},
		"fail":       {2, func(r *running, _ action) error { return r.task }},
		"panic":      {2, func(r *running, _ action) error { r.failed.Store(true); panic(r.task) }},
		"goexit":     {2, func(r *running, _ action) error { r.goexit(); return nil }},
		"hookgoexit": {2, func(r *running, _ action) error { return r.audit(r.goexit) }},
		"poison":     {1, (*running).poisonOwnThread},
	}
}

func (w *world) newTask(ctx context.Context, what string, body []action) *task {
	t := &task{world: w, ctx: ctx, what: what, body: body, begin: func(*running) {}, expected: func() []error { return nil }}
	w.later(&w.atLast, func() { w.expect(t.runs.Load() <= 1, "calls: %s ran %d times", what, t.runs.Load()) })
	return t
}

// run is an engine.Callback.
func (t *task) run(entry any) error {
	t.runs.Add(1)
	t.began.Store(t.clock.Add(1))
	r := &running{task: t, entry: entry.(*threadactor.Entry)}
	home := r.entry.Home()
	t.expect(home.Held(), "GIL: %s began without it", t.what)
	r.thread = threadOf(r.entry)
	r.thread.in.tasks.Add(1)
	defer r.thread.in.tasks.Add(-1)
	t.expect(!r.thread.in.exiting.happened(), "lifecycle: %s began after the interpreter had drained", t.what)
	var stop func()
	r.over, stop = whenEnded(t.ctx, home.Life)
	defer stop()
	t.begin(r)
	t.working(r.thread, 0)
	for _, a := range t.body {
		// A wait that has run out leaves the goroutine without the GIL.
		if actions[a.op].do(r, a) != nil || !home.Held() {
			t.failed.Store(true)
			return t
		}
		t.working(r.thread, 0)
	}
	t.succeeded.Store(true)
	return nil
}

// working is code that runs on t for a while, and checks nothing meanwhile.
func (w *world) working(t *spyThread, span time.Duration) {
	t.holds("code ran")
	w.checkNotPaused(t.in)
	if span > 0 {
		time.Sleep(span)
		w.working(t, 0)
	}
}

func (r *running) block(span time.Duration) error {
	return r.entry.AllowThreads(r.ctx, func() error {
		r.expect(r.thread.in.gil.holder.Load() != r.thread, "GIL: held in AllowThreads")
		time.Sleep(span)
		return nil
	})
}

// stick is a C function that Close gives up on. It keeps off the main thread,
// whose queues would tick through it by the millisecond.
func (r *running) stick(action) error {
	if r.thread.in.gil == r.engine.main.gil {
		return nil
	}
	r.stuck.Store(true)
	return r.block(tooLong)
}

func (w *world) goexit() {
	w.reach("Goexit")
	w.exited.Store(true)
	runtime.Goexit()
}

// briefly bounds a wait inside a task: two tasks may be waiting for each other.
func (r *running) briefly() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.ctx, 5*ms)
}

// judge checks the answer that the task's caller got.
func (t *task) judge(err error) {
	var other *task
	switch {
	case err == nil:
		t.expect(t.succeeded.Load(), "calls: %s was answered before it had succeeded", t.what)
	case errors.As(err, &other):
		t.expect(other == t && t.failed.Load(), "calls: %s got another's answer", t.what)
	case strings.Contains(err.Error(), t.Error()):
		t.expect(t.failed.Load(), "calls: %s got another's panic", t.what)
	case messages.IsNotRun(err):
		t.reach("did not run")
		t.explain(t.ctx, t.what, err, t.troubled(), t.expected()...)
		t.later(&t.atLast, func() { t.expect(t.runs.Load() == 0, "calls: %s ran after all: %v", t.what, err) })
	default:
		t.reach("may have run")
		t.expect(errors.Is(err, messages.ErrMayHaveRun), "calls: %s does not say whether it ran: %v", t.what, err)
		t.explain(t.ctx, t.what, err, t.troubled(), t.expected()...)
	}
}
