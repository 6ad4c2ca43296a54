package poolactor

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/pyhost/pyhost/messages"
)

const (
	maxBackoff = 30 * time.Second
	// forgetAfter is how long after the end of a backoff a failure still counts as in a row.
	forgetAfter = time.Minute
)

// ErrDown means that a pool has no member and starts none. Any goroutine may use it.
var ErrDown = errors.New("pyhost: the pool has no interpreter left")

// supervisor is the state of the restart policy.
type supervisor struct {
	starting int
	// failures counts those in a row: starts that failed, and members that were
	// lost before their first call. A call that crashes its member is not held
	// against the pool, or one bad input could end it.
	failures  int
	notBefore time.Time
	lastErr   error
	// restock is when spares may next be started.
	restock time.Time

	recycled, lost int
}

func (p *pool) forgive() { p.failures, p.notBefore = 0, time.Time{} }

func (p *pool) fail(cause error) {
	now := time.Now()
	if now.Sub(p.notBefore) > forgetAfter {
		p.failures = 0
	}
	wait := p.Backoff
	for i := 0; i < p.failures && wait < maxBackoff; i++ {
		wait = min(2*wait, maxBackoff)
	}
	p.failures++
	p.notBefore, p.lastErr = now.Add(wait), cause
}

// proven reports whether m shows that the recipe works, which ends a run of failures.
func (p *pool) proven(m *member) bool {
	if !m.Used() {
		return false
	}
	p.failures = 0
	return true
}

// lose quarantines a member that is dead or stuck.
func (p *pool) lose(m *member, cause error) {
	if !m.killed {
		p.lost++
		p.lastErr = cause
		if !p.closing { // or Close says so
			p.client.system.Report("pyhost: a pool has lost an interpreter", "interpreter", m.Home.Native.ID(), "error", cause)
		}
	}
	if m.stage <= serving && !p.proven(m) {
		p.fail(cause)
	}
	p.kill(m, cause)
}

func (p *pool) overAbandoned() bool { return p.count(abandoned) > p.MaxAbandoned }

// halted says why no interpreter is started, or returns nil.
func (p *pool) halted() error {
	switch {
	case p.closing:
		return messages.ErrClosed
	case p.overAbandoned():
		return fmt.Errorf("%w: %d are abandoned, and MaxAbandoned is %d: %w", ErrDown, p.count(abandoned), p.MaxAbandoned, messages.ErrStuck)
	case p.failures > p.MaxRestarts:
		return fmt.Errorf("%w: gave up after %d failures in a row: %w", ErrDown, p.failures, p.lastErr)
	}
	return nil
}

// replenish starts the interpreters that are lacking.
func (p *pool) replenish(now time.Time) {
	if p.recipe == nil || p.halted() != nil || now.Before(p.notBefore) {
		return
	}
	lacking := 0
	for _, m := range p.slots {
		if m == nil || m.due(now) {
			lacking++
		}
	}
	if lacking > 0 || !now.Before(p.restock) {
		lacking += p.Spares - len(p.spares)
	}
	atOnce := runtime.GOMAXPROCS(0)
	if p.failures > 0 {
		atOnce = 1
	}
	for p.starting < min(lacking, atOnce) {
		p.start(messages.MemberStarted{Recipe: p.recipe}, p.steps)
	}
}

// start makes an interpreter, unless job has one, and has it take the steps.
func (p *pool) start(job messages.MemberStarted, steps []*messages.PoolStep) {
	p.starting++
	self, life, timeout := p.self, p.client.gate.Life, p.StartTimeout
	go func() {
		defer func() { self.Send(job) }()
		ctx, cancel := context.WithTimeoutCause(life, timeout, fmt.Errorf("StartTimeout is %v", timeout))
		defer cancel()
		if job.Client == nil {
			job.Client, job.Err = job.Recipe.Start(ctx)
		}
		for i := 0; i < len(steps) && job.Err == nil; i++ {
			job.Steps, job.Err = append(job.Steps, steps[i]), steps[i].Run(ctx, job.Client)
		}
	}()
}

func (p *pool) started(job messages.MemberStarted) {
	p.starting--
	current := job.Recipe == p.recipe
	missed := slices.DeleteFunc(slices.Clone(p.steps), func(s *messages.PoolStep) bool { return slices.Contains(job.Steps, s) })
	if current && job.Err == nil && len(missed) > 0 {
		p.start(job, missed)
		return
	}
	if current && job.Err != nil {
		p.fail(job.Err)
	}
	if job.Client != nil {
		p.enrol(job.Client, job.Recipe, job.Err)
	}
}
