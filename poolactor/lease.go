package poolactor

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

var errReleased = messages.NotRun(fmt.Errorf("%w: the Lease has been released", messages.ErrClosed))

// Lease is the use of one member. Any goroutine may use it.
type Lease struct {
	Member *threadactor.Member
	// Release ends the lease once its calls are over. It may be called again.
	Release func()

	gate *actors.Gate
}

func newLease(m *threadactor.Member, end func()) *Lease {
	m.Pin()
	l := &Lease{Member: m, gate: actors.NewGate(context.Background())}
	l.Release = actors.Once(func() {
		l.gate.Shut(func() {
			end()
			m.Unpin()
		})
	})
	return l
}

// Lease queues like a call, so it gets the first member that is free.
func (c *Client) Lease(ctx context.Context) (*Lease, error) {
	if m := c.team.Inside(ctx); m != nil && m.Home.Life.Err() == nil {
		return newLease(m, func() {}), nil // waiting for another could be waiting for the caller
	}
	// Whichever of the caller and the worker comes second to an abandoned lease ends it.
	var granted atomic.Pointer[Lease]
	call := c.NewCall()
	call.Func = func(entry any) error {
		m := entry.(*threadactor.Entry).Home().Member()
		if !m.Lease() {
			return messages.ErrRefused
		}
		c.gate.Hold()
		l := newLease(m, func() {
			m.EndLease()
			c.gate.Leave()
		})
		if granted.Swap(l) != nil {
			l.Release()
		}
		return nil
	}
	err := threadactor.Blocking(ctx, func() error { return c.queue(ctx, Route{}, call) })
	l := granted.Swap(new(Lease))
	if err == nil {
		c.FreeCall(call)
		return l, nil
	}
	if l != nil {
		l.Release()
	}
	return nil, messages.NotRun(messages.CauseOf(err))
}

// Submit runs call on the leased member.
func (l *Lease) Submit(ctx context.Context, call *threadactor.Call) error {
	if l.gate.Enter(context.Background()) != nil {
		return errReleased
	}
	defer l.gate.Leave()
	return l.Member.Submit(ctx, call)
}
