package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

var errDrained = errors.New("it has drained")

// peer is a node as a client sees it, for the life of one link.
type peer struct {
	client  *Client
	link    *link.Link
	address string
	id      uint64
	shares  []*share
	// outstanding has a token for each call and stream that the node has.
	outstanding chan struct{}

	requests map[uint64]*request
	lastID   uint64
	streams  int
	// withdrawn is set once no more calls are placed on it.
	withdrawn bool
}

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
}

func (c *Client) addPeer(address string, l *link.Link, hello greeting) *peer {
	p := &peer{client: c, link: l, address: address, id: hello.ID, outstanding: make(chan struct{}, maxOutstanding), requests: map[uint64]*request{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range hello.Pools {
		s := &share{peer: p, balancer: c.balancer(name), index: i, room: hello.Rooms[i]}
		p.shares = append(p.shares, s)
		s.balancer.add(s)
	}
	return p
}

// serve returns when the link has ended, with nil if that was agreed.
func (p *peer) serve() error {
	defer context.AfterFunc(p.client.gate.Life, func() { p.link.End(pyhost.ErrClosed) })()
	cause := p.link.Serve(p.receive)
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	if p.withdraw(); errors.Is(cause, errDrained) {
		return nil
	}
	return p.lost()
}

func (p *peer) lost() error {
	if p.client.gate.Life.Err() != nil {
		return pyhost.ErrClosed
	}
	return fmt.Errorf("%w %s: %w", ErrNodeLost, p.address, context.Cause(p.link.Life))
}

func (p *peer) receive(f *wire.Frame) error {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	switch r := p.requests[f.ID]; {
	case f.Kind == wire.Reply && r != nil:
		r.share.answered(f)
		r.reply <- f
		p.finish(r, r.kind == wire.Open && f.Flags&wire.Failed == 0)
	case f.Kind == wire.Room:
		for i, s := range p.shares {
			s.setRoom(int(numberAt(f.Data, i)))
			s.balancer.dispatch()
		}
	case f.Kind == wire.Leaving:
		p.withdraw()
	default:
		return errGarbled
	}
	return nil
}

// The next three need the client's lock.

func (p *peer) withdraw() {
	if !p.withdrawn {
		p.withdrawn = true
		for _, s := range p.shares {
			s.balancer.remove(s)
		}
	}
	if len(p.requests)+p.streams == 0 {
		p.link.End(errDrained)
	}
}

func (s *share) newRequest(kind wire.Kind, class class) *request {
	p := s.peer
	p.lastID++
	r := &request{share: s, id: p.lastID, kind: kind, class: class, reply: make(chan *wire.Frame, 1), alone: len(p.requests) == 0}
	p.requests[r.id] = r
	s.count(class, 1)
	return r
}

// finish forgets a request that is answered or unsent. A stream that it has opened keeps its token.
func (p *peer) finish(r *request, opened bool) {
	delete(p.requests, r.id)
	if r.share.count(r.class, -1); opened {
		if p.streams++; r.left {
			go (&stream{r.share, r.id}).abandon()
		}
	} else if r.counted {
		<-p.outstanding
	}
	if p.withdrawn || p.link.Life.Err() != nil {
		p.withdraw()
	}
	if r.share.balancer.dispatch(); r.class == bound {
		r.share.balancer.takeTurns(r.share)
	}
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
	if r.counted {
		if err := actors.Offer(ctx, p.link.Life, p.outstanding, struct{}{}); err != nil {
			r.counted = false
			return err
		}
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

// blame says which of ctx and the link has ended a wait.
func (p *peer) blame(ctx context.Context) error {
	if ctx.Err() != nil {
		return messages.Over(ctx, ctx)
	}
	return p.lost()
}

// outcome returns what a Reply says.
func (p *peer) outcome(reply *wire.Frame) ([]byte, error) {
	err := reply.Err(link.NoOrigin)
	if err == nil {
		return reply.Data, nil
	}
	if _, raised := errors.AsType[*engine.Raised](err); raised {
		return nil, err
	}
	return nil, fmt.Errorf("%w, on the node %s", err, p.address)
}
