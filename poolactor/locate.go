package poolactor

import (
	"context"
	"errors"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// ErrStateLost is the answer for a route to one interpreter that no longer serves.
// Any goroutine may use it.
var ErrStateLost = errors.New("pyhost: the interpreter that had the key is gone, and its state with it")

// Only returns the route to the interpreter with this id, which is not 0.
func Only(interpreter int64) Route { return Route{keyed: true, only: interpreter} }

// find returns the member for a keyed route, or nil if it is to be waited for.
func (c *Client) find(v *view, route Route) (*threadactor.Member, error) {
	if route.only == 0 {
		return v.pick(c.seed, route.key), nil
	}
	for _, m := range v.slots {
		if m != nil && m.Home.Native.ID() == route.only {
			return m, nil
		}
	}
	return nil, messages.NotRun(ErrStateLost)
}

// Locate returns the member that serves a keyed route, busy or not.
func (c *Client) Locate(ctx context.Context, route Route) (*threadactor.Member, error) {
	if err := c.gate.Enter(ctx); err != nil {
		return nil, err
	}
	defer c.gate.Leave()
	for {
		v := c.view.Load()
		m, err := c.find(v, route)
		if err != nil || (m != nil && !m.Retired() && m.Home.Life.Err() == nil) {
			return m, err
		}
		if err := c.await(ctx, v, nil); err != nil {
			return nil, messages.NotRun(err)
		}
	}
}

// WidthOf is how many calls a member can have at once. A coroutine takes no thread, and
// suggests that the next call will not either.
func (c *Client) WidthOf(m *threadactor.Member) int { return c.view.Load().threads + 2*m.Awaiting() }

// Room is how many more calls could start at once, and negative if some wait.
func (c *Client) Room() int {
	v, inFlight := c.view.Load(), c.calls(c.gate.Inside())
	room := -inFlight
	for _, m := range v.slots {
		if m != nil {
			room += c.WidthOf(m)
		}
	}
	return min(room, c.maxInFlight-inFlight)
}
