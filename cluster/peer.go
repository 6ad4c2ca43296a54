package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

var errDrained = errors.New("it has drained")

// peer is a node as a client sees it, for the life of one link.
type peer struct {
	client   *Client
	link     *link.Link
	address  string
	id, seat uint64
	shares   []*share
	// outstanding has a token for each call and stream that the node has.
	outstanding chan struct{}

	requests map[uint64]*request
	lastID   uint64
	streams  int
	// taking ends once no more calls are placed on it.
	taking     context.Context
	stopTaking context.CancelFunc
}

func (p *peer) withdrawn() bool { return p.taking.Err() != nil }

func (c *Client) addPeer(address string, l *link.Link, hello greeting) *peer {
	p := &peer{client: c, link: l, address: address, id: hello.ID, seat: hello.Seat, outstanding: make(chan struct{}, maxOutstanding), requests: map[uint64]*request{}}
	p.taking, p.stopTaking = context.WithCancel(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range hello.Pools {
		s := &share{peer: p, balancer: c.balancer(name), index: i, room: hello.Rooms[i], lanes: map[int64]*lane{}, directByKey: map[string]int{}}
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
		r.share.answered(r, f)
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

// The next two need the client's lock.

func (p *peer) withdraw() {
	if !p.withdrawn() {
		p.stopTaking()
		for _, s := range p.shares {
			s.balancer.remove(s)
		}
	}
	if len(p.requests)+p.streams == 0 {
		p.link.End(errDrained)
	}
}

// finish forgets a request that is answered or unsent. A stream that it has opened keeps its token.
func (p *peer) finish(r *request, opened bool) {
	if delete(p.requests, r.id); r.keyed {
		r.share.leaveLane(r)
	}
	if r.share.count(r.class, -1); opened {
		if p.streams++; r.left {
			go (&stream{r.share, r.id}).abandon()
		}
	} else if r.counted {
		<-p.outstanding
	}
	if p.withdrawn() || p.link.Life.Err() != nil {
		p.withdraw()
	}
	if r.share.balancer.dispatch(); r.class == bound {
		r.share.balancer.takeTurns(r.share)
	}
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
