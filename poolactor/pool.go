// Package poolactor is a pool of interpreters: which of them serve, and how those
// that are spent, stuck or dead are replaced.
package poolactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// maxSteps bounds what a new member has to catch up on.
const maxSteps = 1024

var errTooManySteps = fmt.Errorf("pyhost: a pool remembers at most %d Execs for its future members; use Broadcast for work, or Reload", maxSteps)

// Config is a pool's limits, with the defaults filled in. It is a plain value,
// and package pyhost documents it.
type Config struct {
	Size, Spares, MaxInFlight, MaxCalls, MaxRestarts, MaxAbandoned int
	MaxAge, StuckAfter, Backoff, StartTimeout                      time.Duration
}

// pool runs on the goroutine of whoever wakes it. It never blocks and never runs
// user code.
type pool struct {
	Config
	client *Client
	self   actors.Ref
	// writeOff is told of each member whose end is not for any Close to report.
	writeOff func(*interpactor.Client)

	recipe *messages.Recipe // nil until the first Reload
	steps  []*messages.PoolStep

	members map[*threadactor.Member]*member
	slots   []*member // nil for a vacancy
	spares  []*member
	supervisor

	timer   *time.Timer
	bouncer *actor.PID
	// closing is set once the gate is shut, and empty once no caller is waited for.
	closing, empty, ended bool
	err                   error
}

func (p *pool) Receive(ctx actor.Context) {
	if _, stopped := ctx.Message().(*actor.Stopped); p.ended && !stopped {
		return // those who ask learn of it from the client's present
	}
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		p.self = actors.Self(ctx)
		p.client.team.Actor = p.self
	case messages.MemberNews:
		if m := p.members[msg.Member.(*threadactor.Member)]; m != nil {
			p.hear(m, msg)
		}
	case messages.Overrun:
		if m := p.members[msg.Member.(*threadactor.Member)]; m != nil {
			m.overruns = append(m.overruns, overrun{msg.Over, time.Now().Add(p.StuckAfter)})
		}
	case messages.MemberStarted:
		p.started(msg)
	case messages.Reload:
		err := p.reload(msg)
		defer func() { msg.Reply <- err }() // once the change is published
	case messages.ResizePool:
		defer close(msg.Reply)
		p.resize(msg.Size)
	case messages.Muster:
		msg.Reply <- p.muster(msg.Step)
		return
	case messages.Forget:
		p.steps = slices.DeleteFunc(slices.Clone(p.steps), func(s *messages.PoolStep) bool { return s == msg.Step })
		p.forgive() // it may be why starts have failed
	case messages.Close:
		p.close()
	case messages.GateEmpty:
		p.empty = true
	case messages.Abort:
		p.abort(msg.Cause)
	case messages.Failed:
		p.err = errors.Join(p.err, msg.Cause)
		p.abort(msg.Cause)
	case messages.PoolTick, *actor.Terminated:
	case *actor.Stopped:
		p.client.team.Queue.Close()
		p.client.gate.Abort(messages.ErrClosed)
		return
	default:
		actors.Unhandled(msg)
		return
	}
	p.settle(ctx)
}

// ChildFailed implements actors.Parent.
func (p *pool) ChildFailed(_ actor.Context, cause error) { p.self.Send(messages.Failed{Cause: cause}) }

// settle brings the members in line with the state, whatever has changed.
func (p *pool) settle(ctx actor.Context) {
	now := time.Now()
	for _, m := range p.members {
		p.examine(m, now)
		if p.empty {
			p.dismiss(m)
		}
	}
	p.fill(now)
	p.replenish(now)
	p.publish(ctx)
	p.setTimer(now)
	if p.empty && p.starting == 0 && len(p.members) == p.count(abandoned) && len(ctx.Children()) == 0 {
		p.end(ctx)
	}
}

func (p *pool) reload(msg messages.Reload) error {
	if p.overAbandoned() { // no new member would get a place
		return p.halted()
	}
	for _, m := range p.members {
		p.retire(m)
	}
	p.recipe, p.steps = msg.Recipe, nil
	p.forgive()
	for _, client := range msg.Clients {
		p.enrol(client, msg.Recipe, nil)
	}
	return nil
}

func (p *pool) resize(size int) {
	for _, m := range p.slots[min(size, len(p.slots)):] {
		if m != nil {
			p.retire(m)
		}
	}
	slots := make([]*member, size)
	copy(slots, p.slots)
	p.slots = slots
	p.forgive()
}

func (p *pool) muster(step *messages.PoolStep) (answer messages.Mustered) {
	present := slices.DeleteFunc(slices.Clone(p.slots), func(m *member) bool { return m == nil })
	if step != nil && len(present) > 0 {
		if len(p.steps) == maxSteps {
			return messages.Mustered{Err: errTooManySteps}
		}
		p.steps, present = append(slices.Clip(p.steps), step), append(present, p.spares...)
	}
	for _, m := range present {
		m.Pin()
		answer.Members = append(answer.Members, m.Member)
	}
	return answer
}

func (p *pool) close() {
	if !p.closing {
		p.closing = true
		p.client.gate.Shut(func() { p.self.Send(messages.GateEmpty{}) })
	}
}

func (p *pool) abort(cause error) {
	p.close()
	p.empty = true
	p.client.gate.Abort(cause)
	for _, m := range p.members {
		p.kill(m, cause)
	}
}

// end leaves the abandoned members to the runtime, which closes them if it can.
func (p *pool) end(ctx actor.Context) {
	p.ended = true
	p.timer.Stop()
	for _, m := range p.members {
		p.err = errors.Join(p.err, m.stuck())
	}
	p.client.endErr = p.err
	ctx.Stop(ctx.Self())
}

func (p *pool) setTimer(now time.Time) {
	var next time.Time
	consider := func(t time.Time) {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	consider(p.notBefore)
	consider(p.restock)
	for _, m := range p.members {
		consider(m.deadline)
		if len(m.overruns) > 0 {
			consider(m.overruns[0].deadline)
		}
	}
	if next.IsZero() {
		p.timer.Stop()
	} else {
		p.timer.Reset(next.Sub(now))
	}
}

// New returns a pool with no members yet, and its actor for the runtime to
// spawn. writeOff must not block. Any goroutine may call it.
func New(life context.Context, system *actors.System, cfg Config, writeOff func(*interpactor.Client)) (*Client, actor.Actor) {
	c := newClient(life, system, cfg)
	p := &pool{Config: cfg, client: c, writeOff: writeOff, members: map[*threadactor.Member]*member{}, slots: make([]*member, cfg.Size)}
	p.timer = time.AfterFunc(time.Hour, func() { p.self.Send(messages.PoolTick{}) })
	p.timer.Stop()
	return c, p
}
