package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// target is a route as a pyhost.Target.
type target struct {
	calls
	mark
	route *route
}

// Under these names the fields that target embeds are not exported.
type (
	calls = pyhost.Target
	mark  = bridge.Mark
)

func newTarget(r route) target {
	return target{bridge.NewTarget(&r).(pyhost.Target), bridge.MarkOf(&r), &r}
}

func (t target) pending() pyhost.Target {
	r := *t.route
	r.Pending = true
	return newTarget(r)
}

// Pool is a [pyhost.Target] over all the nodes that serve one name. A call goes to the
// one with the most free threads, or waits in the client for the first to have one.
// Arguments and results are copies: a call with an Object, a Loan, a Channel or a Go
// function fails with [errors.ErrUnsupported]. Any goroutine may use it.
type Pool struct{ target }

// Pool returns the pool with this name, whether or not a node serves it yet.
func (c *Client) Pool(name string) *Pool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Pool{newTarget(route{balancer: c.balancer(name)})}
}

// Exec is [pyhost.Pool.Exec] on each node that is serving now, and returns the first
// error. It needs [Service.AllowAll]. Nodes that join later do not execute source.
func (p *Pool) Exec(ctx context.Context, source string) error {
	b := p.route.balancer
	b.client.mu.Lock()
	var ids []uint64
	for _, s := range b.shares {
		ids = append(ids, s.peer.id)
	}
	b.client.mu.Unlock()
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) == 0 { // two addresses can lead to one node
		return p.calls.Exec(ctx, source) // which waits for one
	}
	var nodes sync.WaitGroup
	errs := make([]error, len(ids))
	for i, id := range ids {
		nodes.Go(func() { errs[i] = newTarget(route{balancer: b, node: id}).Exec(ctx, source) })
	}
	if err := threadactor.Blocking(ctx, func() error { nodes.Wait(); return nil }); err != nil {
		return messages.MayHaveRun(messages.CauseOf(err))
	}
	return overall(errs)
}

// overall says ErrNotRun only if every node does, and overlooks those that had just left.
func overall(errs []error) error {
	if !slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, pyhost.ErrNotRun) }) {
		return errs[0]
	}
	for _, err := range errs {
		if err != nil && !errors.Is(err, pyhost.ErrNotRun) {
			return err
		} else if err != nil && !errors.Is(err, ErrNodeLost) {
			return messages.MayHaveRun(fmt.Errorf("pyhost: not on every node: %v", err)) //nolint:errorlint // it would match ErrNotRun
		}
	}
	return nil
}

// Pending returns a target that makes each call a pending call of some interpreter, as
// a [pyhost.PendingQueue] does, so that it runs even while all of them are busy. Any
// goroutine may use it.
func (p *Pool) Pending() pyhost.Target { return p.pending() }

// PoolStats describes a [Pool] at one moment, as one client sees it. It is a plain value.
type PoolStats struct {
	// Nodes has the addresses of those that take calls, sorted.
	Nodes []string
	// InFlight counts the accepted calls, and Queued those of them that wait in the client.
	InFlight, Queued int
}

// Stats describes the pool, without asking any node.
func (p *Pool) Stats() PoolStats {
	b := p.route.balancer
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	stats := PoolStats{InFlight: int(b.inFlight.Load()), Queued: b.waiting.Len()}
	for _, s := range b.shares {
		stats.Nodes = append(stats.Nodes, s.peer.address)
		for _, l := range s.lanes {
			stats.Queued += l.waiting
		}
	}
	slices.Sort(stats.Nodes)
	return stats
}
