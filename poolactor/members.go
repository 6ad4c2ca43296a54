package poolactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// closingGraces is how many times StuckAfter a retired member has for joining
// its threads and running its exit handlers.
const closingGraces = 10

// headStart is how long closing a member and restocking the spares wait, so that
// they do not take the cores from the first calls of the member that takes over.
const headStart = time.Millisecond

type stage uint8

const (
	spare stage = iota
	serving
	retiring
	closing
	abandoned
)

// member is what the pool knows of one interpreter.
type member struct {
	*threadactor.Member
	client *interpactor.Client
	stage  stage
	// killAfter is the recipe's, until it has been waited for.
	killAfter time.Duration
	// deadline is when a serving member is old, a retiring one is to close, or a
	// closing one is overdue. It may be zero.
	deadline time.Time
	overruns []overrun // oldest first
	// killed is set once its calls have been given up.
	killed  bool
	unwatch func()
}

// overrun is a cancelled call that has until deadline to end.
type overrun struct {
	over     func() bool
	deadline time.Time
}

func (m *member) due(now time.Time) bool { return !m.deadline.IsZero() && !now.Before(m.deadline) }

func (m *member) stuck() error {
	return fmt.Errorf("%w: interpreter %d is blocked outside Python code; it will close if that ends", messages.ErrStuck, m.Home.Native.ID())
}

// enrol makes a spare of a started interpreter. If the start has failed, or the
// interpreter is lost already, it is a member only until it has closed, so that
// it counts as abandoned if it cannot.
func (p *pool) enrol(started any, recipe *messages.Recipe, failure error) {
	client, life := started.(*interpactor.Client), p.client.gate.Life
	m := &member{client: client, killAfter: recipe.KillAfter}
	var lost error
	m.Member, lost = client.Enrol(&p.client.team)
	stop := context.AfterFunc(m.Home.Life, func() { m.Report(messages.Died, nil) })
	m.unwatch = func() { stop() }
	client.AfterEnd(func() { m.Report(messages.Gone, recipe.Close(life, client)) })
	p.members[m.Member] = m
	switch {
	case failure != nil:
		p.kill(m, failure)
	case lost != nil:
		p.fail(lost)
		p.dismiss(m)
	case recipe == p.recipe:
		p.spares = append(p.spares, m)
	default:
		p.retire(m)
	}
}

func (p *pool) hear(m *member, news messages.MemberNews) {
	// Whichever news of a death comes first, it is one.
	if life := m.Home.Life; m.stage < closing && life.Err() != nil {
		p.lose(m, context.Cause(life))
	}
	switch news.Event {
	case messages.Spent:
		p.recycle(m)
	case messages.Unpinned:
		if m.stage == retiring {
			m.deadline = time.Now().Add(headStart)
		}
	case messages.Leaving:
		if !p.closing { // or it is the runtime, and the accepted calls still need the member
			p.dismiss(m)
		}
	case messages.Died:
	case messages.Gone:
		m.unwatch()
		delete(p.members, m.Member)
		if p.closing && !m.killed {
			p.err = errors.Join(p.err, news.Err)
		}
	}
}

// examine finds out whether m is stuck.
func (p *pool) examine(m *member, now time.Time) {
	m.overruns = slices.DeleteFunc(m.overruns, func(o overrun) bool { return o.over() })
	if m.killed { // its deadline covers them all
		m.overruns = nil
	}
	switch {
	case len(m.overruns) > 0 && !now.Before(m.overruns[0].deadline):
		m.overruns = nil
		p.lose(m, fmt.Errorf("%w: a cancelled call in interpreter %d did not end within %v", messages.ErrStuck, m.Home.Native.ID(), p.StuckAfter))
		m.abandon(now)
	case m.stage == retiring && m.due(now):
		if m.deadline = (time.Time{}); m.Idle() {
			p.dismiss(m)
		}
	case m.stage == closing && m.due(now) && m.killed:
		m.abandon(now)
	case m.stage == closing && m.due(now):
		p.kill(m, m.stuck())
	}
}

// fill gives vacancies, and then the places of old members, to spares.
func (p *pool) fill(now time.Time) {
	for _, vacancies := range []bool{true, false} {
		for i, old := range p.slots {
			if len(p.spares) == 0 || p.overAbandoned() {
				return
			}
			if old != nil {
				if vacancies || !old.due(now) {
					continue
				}
				p.recycle(old)
			}
			m := p.spares[0]
			p.spares, p.slots[i], m.stage = p.spares[1:], m, serving
			if p.MaxAge > 0 {
				m.deadline = now.Add(p.MaxAge)
			}
			m.client.Send(messages.Join{})
			if !p.restock.After(now) {
				p.restock = now.Add(headStart)
			}
		}
	}
	for len(p.spares) > p.Spares {
		p.retire(p.spares[0])
	}
}

func (p *pool) recycle(m *member) {
	if m.stage == serving {
		p.recycled++
		p.proven(m)
		p.retire(m)
	}
}

// retire takes m out of service. It is dismissed once nothing pins it.
func (p *pool) retire(m *member) {
	if m.stage >= retiring {
		return
	}
	if i := slices.Index(p.slots, m); i >= 0 {
		p.slots[i] = nil
	}
	p.spares = slices.DeleteFunc(p.spares, func(other *member) bool { return other == m })
	m.stage, m.deadline = retiring, time.Time{}
	m.Retire()
}

// dismiss closes m once its calls in progress are over.
func (p *pool) dismiss(m *member) {
	if m.stage >= closing {
		return
	}
	p.retire(m)
	m.stage = closing
	if !p.closing && m.Idle() { // otherwise it is for whoever closes to say how long to wait
		m.deadline = time.Now().Add(closingGraces * p.StuckAfter)
	}
	m.client.StartClose()
	m.Dismiss()
}

// kill closes m without waiting for its calls.
func (p *pool) kill(m *member, cause error) {
	if m.killed {
		return
	}
	if !p.closing {
		p.writeOff(m.client)
	}
	m.client.Send(messages.Abort{Cause: cause})
	p.dismiss(m)
	m.killed, m.deadline = true, time.Now().Add(p.StuckAfter)
}

// abandon first waits for a child to be killed. What can outlast that is a Go
// function that it has called.
func (m *member) abandon(now time.Time) {
	if m.killAfter > 0 {
		m.deadline, m.killAfter = now.Add(m.killAfter+actors.StuckAfter), 0
	} else {
		m.deadline, m.stage = time.Time{}, abandoned
	}
}

func (p *pool) count(s stage) (n int) {
	for _, m := range p.members {
		if m.stage == s {
			n++
		}
	}
	return n
}
