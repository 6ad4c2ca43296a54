package runtimeactor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// maxAuditHooks bounds each list: every event walks it.
const maxAuditHooks = 1024

var (
	errOpenCodeSet  = errors.New("pyhost: the runtime already has an open_code hook")
	errTooManyHooks = fmt.Errorf("pyhost: there are already %d audit hooks", maxAuditHooks)
)

// host is the runtime as the engine sees it.
type host struct{ *Client }

func (h host) OpenCode() engine.OpenCode   { return h.hooks.Load().OpenCode }
func (host) Seal(fn engine.Callback) error { return threadactor.Seal(fn) }

func (h host) Audit(entry any, interpreter int64, event string, args func() []any) error {
	return dispatch(h.hooks.Load(), nil, entry, interpreter, event, args)
}

// dispatch runs the hooks for an event, except those in done.
func dispatch(hooks, done *messages.Hooks, entry any, interpreter int64, event string, convert func() []any) error {
	var args []any
	converted := false
	for _, scope := range slices.Compact([]int64{engine.EveryInterpreter, interpreter}) {
		list := hooks.Audit[scope]
		if done != nil {
			list = list[min(len(done.Audit[scope]), len(list)):]
		}
		for _, hook := range list {
			if len(hook.Events) > 0 && !slices.Contains(hook.Events, event) {
				continue
			}
			// A hook that calls back would otherwise recurse on its own events.
			var key any = hook
			if hook.Reentrant {
				key = new(int)
			}
			err := threadactor.Once(key, func() error {
				if !converted {
					args, converted = convert(), true
				}
				return hook.Func(entry, interpreter, event, args)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// AddAuditHook appends hook, unless one of the present hooks vetoes it.
func (c *Client) AddAuditHook(ctx context.Context, hook *messages.AuditHook) error {
	wanted := hook.Events
	if len(wanted) == 0 {
		wanted = []string{engine.EveryEvent}
	}
	return c.setHooks(ctx, messages.SetHooks{Audit: hook}, hook.Interpreter, "sys.addaudithook", wanted)
}

// SetOpenCode sets the open_code hook, unless there is one or an audit hook vetoes it.
func (c *Client) SetOpenCode(ctx context.Context, hook engine.OpenCode) error {
	return c.setHooks(ctx, messages.SetHooks{OpenCode: hook}, engine.EveryInterpreter, "setopencodehook", []string{engine.OpenCodeEvent})
}

func (c *Client) setHooks(ctx context.Context, req messages.SetHooks, interpreter int64, event string, wanted []string) error {
	req.Reply = make(chan error, 1)
	for {
		if err := messages.Over(ctx, c.life); err != nil {
			return err
		}
		present := c.hooks.Load()
		if err := dispatch(present, req.Seen, nil, interpreter, event, func() []any { return nil }); err != nil {
			return fmt.Errorf("pyhost: an audit hook vetoed %s: %w", event, err)
		}
		req.Seen = present
		// Under tracemalloc, the first needs the main GIL.
		if err := threadactor.Blocking(ctx, func() error { return c.engine.Listen(ctx, interpreter, wanted) }); err != nil {
			return err
		}
		if err := c.ask(ctx, req, req.Reply); !errors.Is(err, messages.ErrStale) {
			return err
		}
	}
}

func (r *runtime) setHooks(req messages.SetHooks) error {
	present := r.client.hooks.Load()
	next := *present
	switch {
	case r.closing:
		return messages.ErrClosed
	case req.Seen != present:
		return messages.ErrStale
	case req.Audit != nil:
		scope := req.Audit.Interpreter
		if len(present.Audit[scope]) >= maxAuditHooks {
			return errTooManyHooks
		}
		next.Audit = map[int64][]*messages.AuditHook{}
		maps.Copy(next.Audit, present.Audit)
		next.Audit[scope] = append(slices.Clip(present.Audit[scope]), req.Audit)
	case present.OpenCode != nil:
		return errOpenCodeSet
	default:
		next.OpenCode = req.OpenCode
	}
	r.client.hooks.Store(&next)
	return nil
}

// dropHooks is for an interpreter that has ended.
func (r *runtime) dropHooks(m *member) {
	native, next := m.client.Home().Native, *r.client.hooks.Load()
	if native != nil && next.Audit[native.ID()] != nil {
		next.Audit = maps.Clone(next.Audit)
		delete(next.Audit, native.ID())
		r.client.hooks.Store(&next)
	}
}
