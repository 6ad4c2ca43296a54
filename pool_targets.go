package pyhost

import (
	"context"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

// routed is a pool as a Target.
type routed struct {
	client *poolactor.Client
	route  poolactor.Route
}

func (r *routed) Exec(ctx context.Context, source string) error { return exec(ctx, r, source) }
func (r *routed) newCall() (*threadactor.Call, error)           { return r.client.NewCall(), nil }
func (*routed) transient()                                      {}

func (r *routed) freeCall(c *threadactor.Call) {
	c.Done()
	r.client.FreeCall(c)
}

func (r *routed) run(ctx context.Context, c *threadactor.Call) error {
	if cargo, _ := c.Cargo.(*codec.Cargo); cargo.Owner() != nil {
		return r.client.SubmitTo(ctx, homeOf(cargo.Owner()).client.Home(), r.route, c)
	}
	return r.client.Submit(ctx, r.route, c)
}

// transient is a Target whose interpreters come and go, so that a function is
// known to it only by name.
type transient interface{ transient() }

// member is one interpreter of a pool as a Target.
type member struct{ m *threadactor.Member }

func (m member) Exec(ctx context.Context, source string) error      { return exec(ctx, m, source) }
func (m member) newCall() (*threadactor.Call, error)                { return m.m.Home.NewCall(), nil }
func (m member) freeCall(c *threadactor.Call)                       { m.m.Home.FreeCall(c) }
func (m member) run(ctx context.Context, c *threadactor.Call) error { return m.m.Submit(ctx, c) }

// Lease is a [Target] for one interpreter of a pool, which is given no other calls
// and is not recycled until Release. Any goroutine may use it.
type Lease struct {
	member
	lease *poolactor.Lease
}

// Lease waits its turn for an interpreter, like a call. ctx bounds only that wait.
func (p *Pool) Lease(ctx context.Context) (*Lease, error) {
	l, err := p.client.Lease(ctx)
	if err != nil {
		return nil, err
	}
	return &Lease{member{l.Member}, l}, nil
}

// Exec executes statements in __main__ of the leased interpreter.
func (l *Lease) Exec(ctx context.Context, source string) error { return exec(ctx, l, source) }

// Release gives the interpreter back, once the lease's calls in progress are
// over. Later ones fail with [ErrClosed]. It does not wait, and may be called again.
func (l *Lease) Release() { l.lease.Release() }

func (l *Lease) run(ctx context.Context, c *threadactor.Call) error { return l.lease.Submit(ctx, c) }
func (*Lease) transient()                                           {}
