package runtimeactor

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
)

// pool is what the runtime knows of one. Its members are interpreters like any other.
type pool struct {
	ref   actors.Ref
	ended func()
	messages.NumberedPool
}

// writeOff says that a pool has given a member up, and has dealt with its failure.
type writeOff struct{ member *actor.PID }

// NewPool returns a pool with no members yet. It is to be closed in any case.
func (c *Client) NewPool(ctx context.Context, cfg poolactor.Config) (*poolactor.Client, error) {
	client, a := poolactor.New(c.life, c.System, cfg, func(in *interpactor.Client) { c.Send(writeOff{in.Home().Actor.PID}) })
	req := messages.SpawnPool{Actor: a, Client: client, Ended: client.Ended, Reply: make(chan error, 1)}
	return client, c.ask(ctx, req, req.Reply)
}

func (r *runtime) spawnPool(ctx actor.Context, req messages.SpawnPool) error {
	if r.closing {
		return messages.ErrClosed
	}
	ref := r.client.System.SpawnInline(ctx, req.Actor)
	r.lastPool++
	r.pools[ref.PID.Id] = pool{ref, req.Ended, messages.NumberedPool{Number: r.lastPool, Actor: ref.PID.Id, Client: req.Client}}
	return nil
}

func (r *runtime) tellPools(msg any) {
	for _, p := range r.pools {
		p.ref.Send(msg)
	}
}

// removePool reports whether the child that has ended was a pool.
func (r *runtime) removePool(id string) bool {
	p, ok := r.pools[id]
	if ok {
		delete(r.pools, id)
		p.ended()
	}
	return ok
}
