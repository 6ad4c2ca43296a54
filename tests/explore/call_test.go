package explore

import (
	"time"

	"github.com/pyhost/pyhost/threadactor"
)

func (w *world) call(t *turn) {
	if in := w.target(t.target); in != nil {
		job, came := w.newTask(t.ctx, "a call", t.body), time.Now()
		job.begin = func(*running) { w.serve(&in.spy.calls, "calls: one in the queue", came) }
		c := in.Home().NewCall()
		c.Func = job.run
		in.submit(job, c)
	}
}

// submit is for a caller that holds no GIL.
func (in *interpreter) submit(job *task, c *threadactor.Call) {
	job.troubled = in.troubled
	err := job.promptly(job.what, func() error { return in.Submit(job.ctx, c) }, job.ctx, in.Home().Life)
	if job.judge(err); err == nil {
		in.Home().FreeCall(c)
	}
}

// callOut calls an interpreter from inside a task.
func (r *running) callOut(a action) error {
	in := r.target(a.target)
	if in == nil {
		return nil
	}
	ctx, cancel := r.briefly()
	defer cancel()
	job := r.newTask(ctx, "a nested call", []action{{op: "work", span: a.span}})
	job.troubled = func() bool { return in.troubled() || r.troubled() }
	// A call on the task's own thread is part of it, and ends with it.
	job.expected = func() []error { return append(r.expected(), r.ctx.Err()) }
	c := in.Home().NewCall()
	c.Func = job.run
	job.judge(in.Submit(ctx, c))
	return nil
}

// cancel ends the context of one of the last few steps, perhaps of the same round.
func (w *world) cancel(t *turn) {
	if n := len(t.earlier); n > 0 {
		t.earlier[n-1-t.variant%min(n, 6)].cancel()
	}
}
