package runtimeactor

import (
	"context"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
)

// Inspect returns the engine's interpreters, and by id what their actors know.
func (c *Client) Inspect(ctx context.Context) ([]engine.InterpreterState, map[int64]messages.Inspected, error) {
	req := messages.Members{Reply: make(chan []any, 1)}
	c.Send(req)
	members, err := actors.Await(ctx, c.present, req.Reply)
	if err != nil || c.Phase() < messages.CoreInitialized {
		return nil, nil, err
	}
	known := map[int64]messages.Inspected{}
	for _, m := range members {
		if found, err := m.(*interpactor.Client).Inspect(ctx); err == nil { // otherwise it has just ended
			known[found.ID] = found
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	states, err := c.engine.Inspect()
	return states, known, err
}
