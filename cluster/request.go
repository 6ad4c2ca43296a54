package cluster

import (
	"context"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// request is one attempt at a call, on one node.
type request struct {
	share *share
	id    uint64
	kind  wire.Kind
	class class
	reply chan *wire.Frame
	// counted is set while it has one of the peer's tokens, and left once nobody waits for it.
	counted, left bool
	// alone is set if the node had answered every earlier request, and so had read it.
	alone bool
	// A keyed request has had its turn in lane, or else has gone directly with key.
	keyed bool
	lane  *lane
	key   string
}

// newRequest needs the client's lock.
func (s *share) newRequest(kind wire.Kind, class class) *request {
	p := s.peer
	p.lastID++
	r := &request{share: s, id: p.lastID, kind: kind, class: class, reply: make(chan *wire.Frame, 1), alone: len(p.requests) == 0}
	p.requests[r.id] = r
	s.count(class, 1)
	return r
}

// ask is exchange for a request that needs no placing.
func (s *share) ask(ctx context.Context, kind wire.Kind, class class, f wire.Frame) (*wire.Frame, error) {
	s.peer.client.mu.Lock()
	r := s.newRequest(kind, class)
	s.peer.client.mu.Unlock()
	return r.exchange(ctx, f)
}

// exchange sends f as r, and returns the Reply. If the error is ErrNotRun, the node
// has heard nothing of it.
func (r *request) exchange(ctx context.Context, f wire.Frame) (*wire.Frame, error) {
	p := r.share.peer
	if err := r.send(ctx, f); err != nil {
		p.client.mu.Lock()
		defer p.client.mu.Unlock()
		p.finish(r, false)
		return nil, messages.NotRun(p.blame(ctx))
	}
	if reply, err := actors.Await(ctx, p.link.Life, r.reply); err == nil {
		return reply, nil
	}
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	if len(r.reply) > 0 {
		return <-r.reply, nil
	}
	r.left = true
	go func() { _ = p.link.Send(p.link.Life, &wire.Frame{Kind: wire.Cancel, ID: r.id}) }() // the end of the link cancels too
	return nil, messages.MayHaveRun(p.blame(ctx))
}

func (r *request) send(ctx context.Context, f wire.Frame) error {
	p := r.share.peer
	if r.kind != wire.Step && r.kind != wire.Shut { // their stream has a token
		if err := actors.Offer(ctx, p.link.Life, p.outstanding, struct{}{}); err != nil {
			return err
		}
		r.counted = true
	}
	if deadline, ok := ctx.Deadline(); ok { // as a length of time, which needs no common clock
		f.Ref = uint64(max(time.Until(deadline), 1))
	}
	f.Kind, f.ID = r.kind, r.id
	if r.alone {
		return p.link.SendAlone(ctx, &f)
	}
	return p.link.Send(ctx, &f)
}
