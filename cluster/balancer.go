package cluster

import (
	"container/list"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// balancer decides which node runs each call of one pool. Its methods need the
// client's lock, except for place.
type balancer struct {
	client   *Client
	name     string
	inFlight atomic.Int64

	shares []*share
	// turn rotates among the nodes that are equally free.
	turn    int
	waiting list.List // of *waiter, oldest first
	// down runs while calls wait and there is no node.
	down *time.Timer
}

type waiter struct {
	route *route
	kind  wire.Kind
	// placed gets the request, or nil if the pool is down.
	placed chan *request
}

func (c *Client) balancer(name string) *balancer {
	if c.balancers[name] == nil {
		c.balancers[name] = &balancer{client: c, name: name}
	}
	return c.balancers[name]
}

func (b *balancer) add(s *share) {
	b.shares = append(b.shares, s)
	if b.down != nil {
		b.down.Stop()
		b.down = nil
	}
	for e := b.waiting.Front(); e != nil; { // all of them, since some wait only for there to be a node
		next := e.Next()
		b.serve(e)
		e = next
	}
}

func (b *balancer) remove(s *share) {
	b.shares = slices.DeleteFunc(b.shares, func(other *share) bool { return other == s })
	b.dispatch()
}

// dispatch follows whatever may have made room.
func (b *balancer) dispatch() {
	for b.waiting.Len() > 0 && b.serve(b.waiting.Front()) {
		continue
	}
	if len(b.shares) > 0 || b.waiting.Len() == 0 || b.down != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(b.client.timeout, func() {
		b.client.mu.Lock()
		defer b.client.mu.Unlock()
		if b.down == timer {
			for b.down = nil; b.waiting.Len() > 0; {
				b.waiting.Remove(b.waiting.Front()).(*waiter).placed <- nil
			}
		}
	})
	b.down = timer
}

func (b *balancer) serve(e *list.Element) bool {
	s := b.choose(e.Value.(*waiter).route)
	if s != nil {
		b.send(e, s)
	}
	return s != nil
}

func (b *balancer) send(e *list.Element, to *share) {
	w := b.waiting.Remove(e).(*waiter)
	w.placed <- to.admit(w.route, w.kind)
}

// takeTurns follows the end of a bound request. Those do not wait for room, so they
// could keep a node full for ever.
func (b *balancer) takeTurns(s *share) {
	if oldest := b.waiting.Front(); oldest != nil && s.roaming < max(s.room, 1) && !s.refusing && !s.peer.withdrawn() {
		b.send(oldest, s)
	}
}

// choose returns nil if the call is to wait.
func (b *balancer) choose(r *route) *share {
	switch {
	case r.node != 0:
		if i := slices.IndexFunc(b.shares, func(s *share) bool { return s.peer.id == r.node }); i >= 0 {
			return b.shares[i]
		}
		return nil
	case r.Keyed:
		return b.owner(r.Key)
	}
	// Where all refuse, the caller is to hear why. A pending call needs no room.
	allRefuse, period := !b.accepting(), currentPeriod()
	var best *share
	for i := range b.shares {
		s := b.shares[(b.turn+i)%len(b.shares)]
		if (best == nil || s.free() > best.free()) && (allRefuse || (!s.refusing && (r.Pending || s.takes(period)))) {
			best = s
		}
	}
	if best != nil {
		b.turn = (b.turn + 1) % len(b.shares)
	}
	return best
}

func (b *balancer) accepting() bool {
	return slices.ContainsFunc(b.shares, func(s *share) bool { return !s.refusing })
}

// owner has each key rank the nodes in its own order, the same in every client, so
// that a node which comes, goes or restarts moves only its own keys.
func (b *balancer) owner(key string) (best *share) {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], xxhash.Sum64String(key))
	rank := func(node uint64) uint64 {
		binary.LittleEndian.PutUint64(pair[8:], node)
		return xxhash.Sum64(pair[:])
	}
	var highest uint64
	for _, s := range b.shares {
		if seat := rank(s.peer.seat); best == nil || seat > highest || (seat == highest && rank(s.peer.id) > rank(best.peer.id)) {
			best, highest = s, seat
		}
	}
	return best
}

// place waits until a node has room, and returns the request for it. A call that has
// been placed before keeps its turn.
func (b *balancer) place(ctx context.Context, r *route, kind wire.Kind, again bool) (*request, error) {
	c := b.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := b.choose(r); s != nil { // others wait only while there is no room
		return s.admit(r, kind), nil
	}
	if r.node != 0 {
		return nil, messages.NotRun(r.gone())
	}
	w, push := &waiter{r, kind, make(chan *request, 1)}, b.waiting.PushBack
	if again {
		push = b.waiting.PushFront
	}
	e := push(w)
	b.dispatch()
	c.mu.Unlock()
	placed, err := actors.Await(ctx, c.gate.Life, w.placed)
	c.mu.Lock()
	if b.waiting.Remove(e); len(w.placed) > 0 {
		placed, err = <-w.placed, nil
	}
	switch {
	case err != nil:
		return nil, messages.NotRun(err)
	case placed != nil:
		return placed, nil
	}
	return nil, messages.NotRun(b.whyDown())
}

func (b *balancer) whyDown() error {
	c := b.client
	err := fmt.Errorf("%w: no node serves the pool %q", pyhost.ErrPoolDown, b.name)
	var served []string
	for name, other := range c.balancers {
		if len(other.shares) > 0 {
			served = append(served, name)
		}
	}
	if slices.Sort(served); len(served) > 0 {
		err = fmt.Errorf("%w, only %q", err, served)
	}
	if c.lastErr != nil {
		err = fmt.Errorf("%w; the last trouble was: %v", err, c.lastErr) //nolint:errorlint // it may be another pool's
	}
	return err
}
