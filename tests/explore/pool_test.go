package explore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

var (
	errKilled   = errors.New("killed")
	errBadStart = errors.New("bad start")
)

type pool struct {
	*poolactor.Client
	w    *world
	team *threadactor.Team
	// hurt is set before anything that can cost the pool a member.
	hurt      atomic.Bool
	closed    moment
	badStarts atomic.Int32

	// Under mu.
	members map[*threadactor.Home]*member
	// remembered are the steps that have succeeded, with the recipe that they were for.
	remembered map[*messages.PoolStep]*messages.Recipe
	// loaded are the recipes that a Reload has brought in, and replaced those that a later one has retired.
	loaded, replaced []*messages.Recipe
	// haltedAt is the engine's count of ended interpreters when too many were last seen abandoned.
	haltedAt int64
}

type member struct {
	*interpreter
	recipe *messages.Recipe
	leased atomic.Bool
	calls  atomic.Int64
	steps  []*messages.PoolStep // under mu
}

// reloading marks the context of the starts that a caller asked for.
type reloading struct{}

func (w *world) openPool() {
	client, err := w.rt.NewPool(context.Background(), w.limits)
	p := &pool{Client: client, w: w, members: map[*threadactor.Home]*member{}, remembered: map[*messages.PoolStep]*messages.Recipe{}, haltedAt: -1}
	w.expect(errors.Join(err, p.reload(context.Background(), 1+w.layout%2)) == nil, "pools: it did not start")
	p.team = read(w, func() *threadactor.Team {
		for home := range p.members {
			if m := home.Member(); m != nil {
				return m.Team
			}
		}
		return nil
	})
	w.later(&w.whenQuiet, func() {
		if p.Stats().Abandoned > w.limits.MaxAbandoned {
			w.reach("pool halted")
			w.locked(func() { p.haltedAt = w.engine.ended.Load() })
		}
	})
	w.pool = p
}

func (p *pool) troubled() bool {
	return p.hurt.Load() || p.closed.happened() || p.w.engine.armed.Load() || p.w.ending.Load()
}

// excuses are the errors that the program has given the pool a reason for.
func (p *pool) excuses() (errs []error) {
	if p.w.limits.MaxInFlight > 0 {
		errs = append(errs, interpactor.ErrQueueFull)
	}
	if p.w.limits.StuckAfter < tooLong {
		errs = append(errs, messages.ErrStuck)
	}
	if p.troubled() || p.Stats().LastError != nil {
		errs = append(errs, poolactor.ErrDown, messages.ErrStuck, errKilled, errBadStart, context.DeadlineExceeded)
	}
	return errs
}

func (p *pool) member(home *threadactor.Home) *member {
	return read(p.w, func() *member { return p.members[home] })
}

func (p *pool) reload(ctx context.Context, threads int) error {
	recipe := &messages.Recipe{Threads: threads, Close: func(ctx context.Context, client any) error {
		return client.(*interpactor.Client).Close(ctx)
	}}
	recipe.Start = func(ctx context.Context) (any, error) { return p.start(ctx, recipe) }
	older := read(p.w, func() []*messages.Recipe { return p.loaded })
	err := p.Reload(context.WithValue(ctx, reloading{}, true), recipe)
	if err == nil {
		p.w.locked(func() { p.loaded, p.replaced = append(p.loaded, recipe), append(p.replaced, older...) })
	}
	return err
}

func (p *pool) start(ctx context.Context, recipe *messages.Recipe) (any, error) {
	w := p.w
	if ctx.Value(reloading{}) == nil {
		w.expect(!p.closed.past(), "pools: a closing pool started an interpreter")
		w.expect(read(w, func() bool { return p.haltedAt != w.engine.ended.Load() }), "pools: one was started although too many are abandoned")
	}
	bad := p.badStarts.Add(-1)
	slow := bad >= 0 && bad%2 == 1
	if bad >= 0 && !slow {
		return nil, errBadStart
	}
	in, err := w.newInterpreter(ctx, messages.Create{})
	if err != nil {
		return nil, err
	}
	in.spy.troubled.Store(true) // the pool closes it when it likes
	w.locked(func() { p.members[in.Home()] = &member{interpreter: in, recipe: recipe} })
	if slow { // a Setup that is still running at the StartTimeout
		c := in.Home().NewCall()
		c.Func = func(any) error { time.Sleep(10 * ms); return nil }
		if err := in.Submit(ctx, c); err != nil {
			_ = in.Close(ctx) // it gives up at once
			return in.Client, err
		}
	}
	in.Send(messages.Resize{Threads: recipe.Threads})
	return in.Client, nil
}

// newCall returns a call that checks which member it is given to.
func (p *pool) newCall(t *turn, what string, begin func(*member)) (*task, *threadactor.Call) {
	job, c := p.w.newTask(t.ctx, what, t.body), p.NewCall()
	job.troubled, job.expected = p.troubled, p.excuses
	job.begin = func(r *running) { begin(p.member(r.entry.Home())) }
	c.Func = job.run
	return job, c
}

func (w *world) poolCall(t *turn) {
	p := w.pool
	due := read(w, func() map[*messages.PoolStep]*messages.Recipe { return maps.Clone(p.remembered) })
	replaced := read(w, func() []*messages.Recipe { return p.replaced })
	job, c := p.newCall(t, "a pool's call", func(m *member) {
		w.expect(!slices.Contains(replaced, m.recipe), "pools: a retiring member took a call")
		taken := read(w, func() []*messages.PoolStep { return m.steps })
		for step, recipe := range due {
			w.expect(recipe != m.recipe || slices.Contains(taken, step), "pools: a member serves without a remembered step")
		}
		w.expect(!m.leased.Load(), "pools: a leased member took a call")
		w.expect(m.calls.Add(1) <= int64(w.limits.MaxCalls) || w.limits.MaxCalls == 0, "pools: a member took more than MaxCalls")
	})
	if t.variant%4 == 1 {
		c.Cargo = t // which pins the member
	}
	route := []poolactor.Route{{}, {}, p.Key(string(rune('a' + t.target)))}[t.variant%3]
	err := w.promptly(job.what, func() error { return p.Submit(t.ctx, route, c) }, t.ctx, w.life())
	if job.judge(err); err == nil {
		c.Done()
		p.FreeCall(c)
	}
}

func (w *world) poolLease(t *turn) {
	p := w.pool
	var lease *poolactor.Lease
	err := w.promptly("Lease", func() (err error) {
		lease, err = p.Lease(t.ctx)
		return err
	}, t.ctx, w.life())
	if w.explain(t.ctx, "Lease", err, p.troubled(), p.excuses()...); err != nil {
		return
	}
	defer lease.Release()
	leased := p.member(lease.Member.Home)
	w.expect(!leased.leased.Swap(true), "pools: a member has two leases")
	defer leased.leased.Store(false)
	time.Sleep(t.span)
	job, c := p.newCall(t, "a lease's call", func(m *member) { w.expect(m == leased, "pools: a lease's call went elsewhere") })
	job.judge(lease.Submit(t.ctx, c))
}

func (w *world) poolEach(t *turn) {
	p := w.pool
	var recipe atomic.Pointer[messages.Recipe]
	step := new(messages.PoolStep)
	take := func(m *member) {
		time.Sleep(min(t.span, ms))
		again := read(w, func() bool { return slices.Contains(m.steps, step) })
		w.expect(!again, "pools: a member took a step twice")
		w.locked(func() { m.steps = append(m.steps, step) })
	}
	step.Run = func(_ context.Context, client any) error {
		take(p.member(client.(*interpactor.Client).Home()))
		return nil
	}
	err := p.Each(t.ctx, step, func(int) poolactor.Task {
		return func(ctx context.Context, _ int, m *threadactor.Member) error {
			c := m.Home.NewCall()
			c.Func = func(any) error {
				recipe.Store(p.member(m.Home).recipe)
				take(p.member(m.Home))
				return nil
			}
			return m.Submit(ctx, c)
		}
	})
	if w.explain(t.ctx, "Each", err, p.troubled(), p.excuses()...); err == nil {
		w.locked(func() { p.remembered[step] = recipe.Load() })
	}
}

func (w *world) poolChange(t *turn) {
	p := w.pool
	err := w.promptly("a change of the pool", func() error {
		if t.variant%2 == 0 {
			return p.Resize(t.ctx, 1+t.variant%3)
		}
		return p.reload(t.ctx, 1+t.variant%3)
	}, t.ctx)
	w.explain(t.ctx, "a change of the pool", err, p.troubled(), p.excuses()...)
}

func (w *world) poolKill(t *turn) {
	p := w.pool
	p.hurt.Store(true)
	serving := *p.team.Serving.Load()
	if m := serving[t.variant%len(serving)]; m != nil {
		m.Home.Actor.Send(messages.Failed{Cause: errKilled})
	}
}

func (w *world) poolBadStarts(t *turn) {
	w.pool.hurt.Store(true)
	w.pool.badStarts.Store(int32(1 + t.variant%5))
}

func (w *world) poolClose(t *turn) {
	p := w.pool
	p.closed.mark()
	if w.closing(t.ctx, p.Close) != nil {
		return
	}
	for _, m := range read(w, func() []*member { return slices.Collect(maps.Values(p.members)) }) {
		w.expect(m.Home().Member() == nil || m.spy.ended.happened(), "pools: Close returned before a member had ended")
	}
}

// probePool checks that the pool still answers, whatever has become of it.
func (w *world) probePool() {
	if w.pool != nil {
		w.poolCall(&turn{ctx: context.Background()})
		if w.layout%3 == 0 {
			w.poolClose(&turn{ctx: context.Background()})
		}
	}
}
