package runtimeactor

import (
	"context"
	"fmt"
	"slices"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
)

// Inspect returns the engine's interpreters, and by id what their actors know.
func (c *Client) Inspect(ctx context.Context) ([]engine.InterpreterState, map[int64]messages.Inspected, error) {
	known, err := c.inspectActors(ctx)
	if err != nil || known == nil {
		return nil, nil, err
	}
	states, err := c.engine.Inspect(ctx)
	return states, known, err
}

// inspectActors returns nil until there is an interpreter to inspect.
func (c *Client) inspectActors(ctx context.Context) (map[int64]messages.Inspected, error) {
	req := messages.Members{Reply: make(chan []any, 1)}
	c.Send(req)
	members, err := actors.Await(ctx, c.present, req.Reply)
	if err != nil || c.Phase() < messages.CoreInitialized {
		return nil, err
	}
	known := map[int64]messages.Inspected{}
	for _, m := range members {
		if found, err := m.(*interpactor.Client).Inspect(ctx); err == nil { // otherwise it has just ended
			known[found.ID] = found
		}
	}
	return known, ctx.Err()
}

// Pools returns the pools, newest first.
func (c *Client) Pools(ctx context.Context) ([]messages.NumberedPool, error) {
	req := messages.Pools{Reply: make(chan []messages.NumberedPool, 1)}
	c.Send(req)
	return actors.Await(ctx, c.present, req.Reply)
}

func (r *runtime) numberedPools() (pools []messages.NumberedPool) {
	for _, p := range r.pools {
		pools = append(pools, p.NumberedPool)
	}
	slices.SortFunc(pools, func(a, b messages.NumberedPool) int { return b.Number - a.Number })
	return pools
}

// Tree returns the actors, with the numbers of interpreters and pools in their names.
func (c *Client) Tree(ctx context.Context) ([]actors.Node, error) {
	known, err := c.inspectActors(ctx)
	if err != nil {
		return nil, err
	}
	pools, err := c.Pools(ctx)
	numbers := map[string]int64{}
	for id, in := range known {
		numbers[in.Actor] = id
	}
	for _, p := range pools {
		numbers[p.Actor] = int64(p.Number)
	}
	roots := c.System.Tree()
	for _, root := range roots {
		for i, child := range root.Children {
			if number, ok := numbers[child.ID]; ok && number >= 0 {
				root.Children[i].Name = fmt.Sprint(child.Name, " ", number)
			}
		}
	}
	return roots, err
}
