//go:build mutants

package mutants

// mutation replaces the one place where a file has from.
type mutation struct{ name, file, from, to string }

var mutations = []mutation{
	{"GIL/granted while held", "interpactor/gil.go", "g.deck == nil && g.inside == 0 && !g.paused()", "g.deck == nil && g.queue.Len() == 0 && !g.paused()"},
	{"GIL/last come first served", "interpactor/gil.go", "g.queue.PushBack(", "g.queue.PushFront("},
	{"GIL/a withdrawal keeps its grant", "interpactor/gil.go", "if g.deck == msg.Waiter {\n\t\t\tg.deck = nil", "if g.deck == msg.Waiter {"},
	{"GIL/no drop request", "interpactor/gil.go", "if g.overdue || (", "if ("},

	{"gilstate/a claimed guest stays idle", "interpactor/guests.go", "*idle = (*idle)[:len(*idle)-1]", ""},
	{"gilstate/a guest fits any OS thread", "threadactor/guest.go", "tk.claim.OSThread = h.Engine.OSThread()", ""},
	{"gilstate/retired without the GIL", "threadactor/exit.go", "w.Prepare()", "if s.Stage != messages.Drained {\nw.Prepare()\n}"},

	{"calls/the ring overtakes the overflow", "actors/queue.go", "if len(q.overflow) == 0 {", "if len(q.overflow) > 0 || q.pushed()%2 == 0 {"},
	{"calls/the answer is lost", "threadactor/worker.go", "c.Err = err\n", "c.Err, _ = nil, err\n"},
	{"calls/a running call did not run", "actors/slot.go", "messages.MayHaveRun(", "messages.NotRun("},
	{"calls/a wait ignores its context", "actors/slot.go", "case <-ctx.Done():", ""},

	{"breaker/no ring for a cancelled call", "threadactor/call.go", "\t\t\tt.home.Actor.Send(messages.Left{Worker: t, Over: c.reply.Over})\n", ""},
	{"breaker/a ring is a verdict", "threadactor/breaker.go", "t.cancelled(b.running) != nil && !time.Now()", "!time.Now()"},
	{"breaker/an Interrupt outlives its sender", "threadactor/breaker.go", "req.Taken.CompareAndSwap(false, true)", "req != nil"},
	{"breaker/rung while ending", "interpactor/lifecycle.go", " || (in.stage == messages.Finished && in.stepping)", ""},

	{"pending/a batch jumps the queue", "interpactor/pending.go", "append(a.queued, msg...)", "append(msg[:len(msg):len(msg)], a.queued...)"},
	{"pending/leftovers are dropped", "interpactor/pending.go", "if int(a.out.Next.Load()) < len(a.out.Calls) {", "if false {"},
	{"pending/an abort reports nothing", "interpactor/pending.go", "a.Report(err)", "_ = err"},
	{"pending/passes nest", "threadactor/pending.go", "q != nil && !t.inPass && ", "q != nil && "},
	{"pending/any thread is the main one", "threadactor/pending.go", " || (lane.MainOnly() && !t.first)", ""},
	{"pending/one lane holds up the other", "interpactor/breaker.go", "in.wake(ctx, &in.standby,", "in.wake(ctx, &in.runner,"},

	{"pause/answered while a thread runs", "interpactor/pause.go", "p.stopped = g.deck == nil && g.inside == 0", "p.stopped = true"},
	{"pause/one Resume ends all", "interpactor/pause.go", "delete(p.tokens, token)", "clear(p.tokens)"},
	{"pause/the scout lets go", "interpactor/gil.go", "g.pause.scoutHeld = msg.Seen", "g.pause.scoutHeld = make(chan struct{}, 1)\nmsg.Seen <- struct{}{}"},

	{"hooks/no veto for a hook that came between", "runtimeactor/hooks.go", "case req.Seen != present:", "case false:"},
	{"hooks/a new list forgets the others", "runtimeactor/hooks.go", "maps.Copy(next.Audit, present.Audit)", ""},

	{"phases/a step that nobody asked for", "runtimeactor/phase.go", "at >= r.wanted", "at >= messages.Initialized"},
	{"phases/finalizing too early", "runtimeactor/lifecycle.go", "var stuck []error", "var stuck []error\nr.client.enter(messages.Finalizing)"},

	{"lifecycle/no draining", "interpactor/lifecycle.go", "len(ctx.Children()) > childrenAt(in.stage+1)", "(in.stage == messages.Finished && len(ctx.Children()) > 0)"},
	{"lifecycle/an abort leaves callers waiting", "interpactor/lifecycle.go", "in.client.gate.Abort(cause)", ""},
	{"lifecycle/exit hooks first first", "threadactor/exit.go", "for _, hook := range hooks {", "for i := range hooks {\nhook := hooks[len(hooks)-1-i]"},
	{"lifecycle/oldest first", "runtimeactor/lifecycle.go", "range slices.Backward(r.subs)", "range r.subs"},
	{"lifecycle/never stuck", "interpactor/lifecycle.go", "in.client.outcome.Stall(err)", ""},
	{"lifecycle/a helper is left", "interpactor/lifecycle.go", "{in.scout, in.runner, ", "{in.scout, "},

	{"supervision/a child's panic is ignored", "actors/supervision.go", "p.ChildFailed(ctx, cause)", "_ = p"},
	{"supervision/an actor's own panic is ignored", "actors/supervision.go", "; !again {", "; again {"},

	{"pools/a lease keeps nobody out", "threadactor/member.go", "lease := m.lease.Load(); lease != nil", "lease := m.lease.Load(); false"},
	{"pools/a lease does not pin", "threadactor/member.go", "m != nil && m.pins.Add(-1) == 0 {", "m != nil && m.pins.Add(-1) <= 1 {\nm.pins.Store(0)"},
	{"pools/a start misses a step", "poolactor/supervisor.go", " && len(missed) > 0 {", " && len(missed) > 1 {"},
	{"pools/a reload keeps the old", "poolactor/pool.go", "for _, m := range p.members {\n\t\tp.retire(m)\n\t}", ""},
	{"pools/no bouncer", "poolactor/view.go", "v.down != nil && !p.empty", "false"},
	{"pools/starts while closing", "poolactor/supervisor.go", "case p.closing:", "case p.empty:"},
	{"pools/no limit on the abandoned", "poolactor/supervisor.go", "p.count(abandoned) > p.MaxAbandoned", "false"},
}
