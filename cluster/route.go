package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// route takes calls to where in a cluster they run. It is a bridge.Runner, and any
// goroutine may use it.
type route struct {
	balancer *balancer
	bridge.Route
	// node, unless it is 0, is the id of the only one that will do.
	node uint64
	// lost is for a pinned key. It stays set, though a silent node may come back.
	lost *atomic.Bool
}

func (r *route) class() class {
	switch {
	case r.Pending:
		return pending
	case r.Keyed || r.node != 0:
		return bound
	}
	return roaming
}

// gone is the error for a route whose one node is not there.
func (r *route) gone() error {
	if r.lost != nil {
		return ErrStateLost
	}
	return ErrNodeLost
}

func (r *route) Run(ctx context.Context, request engine.Request) ([]byte, error) {
	data, _, err := r.ask(ctx, wire.Run, request)
	return data, err
}

func (r *route) Open(ctx context.Context, request engine.Request) (bridge.Cursor, error) {
	_, opened, err := r.ask(ctx, wire.Open, request)
	if err != nil {
		return nil, err
	}
	return &stream{opened.share, opened.id}, nil
}

// ask also returns the attempt that succeeded.
func (r *route) ask(ctx context.Context, kind wire.Kind, request engine.Request) ([]byte, *request, error) {
	b, c := r.balancer, r.balancer.client
	f := wire.Frame{Kind: kind, Op: uint8(request.Op), Text: []byte(request.Text), Shape: encodeRoute(0, r.Route), Data: request.Data}
	if err := link.CheckSize(&f); err != nil {
		return nil, nil, messages.NotRun(err)
	}
	if r.lost != nil && r.lost.Load() {
		return nil, nil, messages.NotRun(ErrStateLost)
	}
	if err := c.gate.Enter(ctx); err != nil {
		return nil, nil, err
	}
	defer c.gate.Leave()
	defer b.inFlight.Add(-1)
	if b.inFlight.Add(1) > int64(c.maxInFlight) {
		return nil, nil, messages.NotRun(fmt.Errorf("%w: the client's MaxInFlight is %d", pyhost.ErrQueueFull, c.maxInFlight))
	}
	data, answered, err := r.tryNodes(ctx, f)
	if r.lost != nil && errors.Is(err, ErrStateLost) {
		r.lost.Store(true)
	}
	return data, answered, err
}

// tryNodes goes on only while the call has certainly not run.
func (r *route) tryNodes(ctx context.Context, f wire.Frame) ([]byte, *request, error) {
	for tried := 0; ; tried++ {
		attempt, err := r.balancer.place(ctx, r, f.Kind, tried > 0)
		if err != nil {
			return nil, nil, err
		}
		setPool(f.Shape, attempt.share.index)
		var reply *wire.Frame
		if attempt.kind == f.Kind {
			reply, err = attempt.exchange(ctx, f)
		} else {
			attempt, reply, err = attempt.share.viaLane(ctx, attempt, r.Key, f)
		}
		switch {
		case messages.IsNotRun(err) && errors.Is(err, ErrNodeLost) && ctx.Err() == nil:
		case err != nil:
			return nil, nil, err
		case reply.Flags&wire.Refused == 0 || !r.movesOn(attempt.share, tried):
			data, err := attempt.share.peer.outcome(reply)
			return data, attempt, err
		}
	}
}

// movesOn reports whether a call that a node has refused has anywhere else to go.
func (r *route) movesOn(from *share, tried int) bool {
	b := r.balancer
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	return from.peer.withdrawn() || (!r.Keyed && r.node == 0 && tried < len(b.shares) && b.accepting())
}
