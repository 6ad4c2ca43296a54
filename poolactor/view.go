package poolactor

import (
	"hash/maphash"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Stats is a plain value, which package pyhost documents.
type Stats struct {
	Size, Serving, Spares, Starting, Retiring, Abandoned int
	InFlight, Queued                                     int
	Recycled, Lost                                       int
	LastError                                            error
}

// view is the pool as callers see it, without a message. It is immutable.
type view struct {
	Stats
	slots   []*threadactor.Member
	threads int
	// trouble says why a vacancy may last, and down why no call can be served.
	trouble, down error
	closing       bool
	// stale is closed when there is a newer view.
	stale chan struct{}
}

func (p *pool) publish(ctx actor.Context) {
	v := &view{
		Stats: Stats{
			Size: len(p.slots), Serving: p.count(serving), Spares: len(p.spares), Starting: p.starting,
			Retiring: p.count(retiring) + p.count(closing), Abandoned: p.count(abandoned),
			Recycled: p.recycled, Lost: p.lost, LastError: p.lastErr,
		},
		slots: make([]*threadactor.Member, len(p.slots)), trouble: p.halted(), closing: p.closing, stale: make(chan struct{}),
	}
	for i, m := range p.slots {
		if m != nil {
			v.slots[i] = m.Member
		}
	}
	if p.recipe != nil {
		v.threads = p.recipe.Threads
	}
	if v.Serving == 0 && p.starting == 0 {
		v.down = v.trouble
	}
	if v.trouble == nil && p.failures > 0 && p.starting == 0 {
		v.trouble = p.lastErr
	}
	c := p.client
	c.team.Serving.Store(&v.slots)
	close(c.view.Swap(v).stale)

	switch needed := v.down != nil && !p.empty; {
	case needed && p.bouncer == nil:
		p.bouncer = c.system.SpawnPinned(ctx, threadactor.Bouncer(c.refusal), c.team.Queue).PID
	case !needed && p.bouncer != nil:
		ctx.Stop(p.bouncer)
		p.bouncer = nil
	}
}

// pick returns the member for a key, or nil if it is to be waited for. Each key
// ranks the slots in its own order, so resizing moves as few keys as can be.
func (v *view) pick(seed maphash.Seed, key uint64) (best *threadactor.Member) {
	var highest uint64
	for i, m := range v.slots {
		if rank := maphash.Comparable(seed, [2]uint64{key, uint64(i)}); rank >= highest && (m != nil || v.trouble == nil) {
			best, highest = m, rank
		}
	}
	return best
}

// refusal is the bouncer's answer while the pool is down.
func (c *Client) refusal() error {
	if down := c.view.Load().down; down != nil {
		return messages.NotRun(down)
	}
	return messages.ErrRefused
}
