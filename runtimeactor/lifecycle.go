package runtimeactor

import (
	"errors"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

func (r *runtime) receiveLifecycle(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case messages.Close:
		r.closing = true
		r.tellPools(msg) // before their members, so that they replace none
	case messages.Abort:
		r.abort(msg.Cause)
	case messages.Failed:
		r.err = errors.Join(r.err, msg.Cause)
		r.abort(msg.Cause)
	case messages.Progress:
		r.progress(ctx, msg)
	case messages.Advance:
		r.wanted = max(r.wanted, msg.Phase)
		r.proceed(ctx)
	case messages.Reached:
		r.reached(ctx, msg)
	case messages.AtExit:
		if r.closing {
			msg.Reply <- messages.ErrClosed
			return
		}
		r.exitHooks = append(r.exitHooks, msg.Hook)
		msg.Reply <- nil
	case *actor.Terminated:
		if r.removePool(msg.Who.Id) {
			break
		}
		r.remove(ctx, r.byID[msg.Who.Id])
		delete(r.byID, msg.Who.Id)
	case *actor.Stopped:
		r.endLife(messages.ErrClosed)
		r.gone(messages.ErrClosed)
		go r.exit()
		return
	default:
		actors.Unhandled(msg)
		return
	}
	if r.closing {
		r.finalize()
	}
}

// exit runs outside the stopped actor, because the hooks are user code.
func (r *runtime) exit() {
	r.client.exiting.Store(goid.Get())
	defer func() {
		r.client.hooks.Store(new(messages.Hooks))
		r.client.enter(messages.Finalized)
		r.client.outcome.End(r.err)
	}()
	threadactor.RunExitHooks(r.exitHooks, &r.err, func(hook engine.Callback) error { return hook(nil) })
}

func (r *runtime) abort(cause error) {
	r.endLife(cause)
	r.closing = true
	r.tellPools(messages.Abort{Cause: cause})
	for _, m := range r.members() {
		m.client.Send(messages.Abort{Cause: cause})
	}
}

func (r *runtime) progress(ctx actor.Context, p messages.Progress) {
	m := r.byID[p.Interpreter.Id]
	m.Progress = p
	switch {
	case p.Failure == nil && m == r.main && p.Stage == messages.Open:
		r.reached(ctx, messages.Reached{Phase: messages.CoreInitialized})
	case p.Failure == nil:
	case m == r.main:
		r.abort(p.Failure)
	default:
		m.ask(messages.Ended)
	}
}

func (r *runtime) remove(ctx actor.Context, m *member) {
	err := m.client.Ended()
	if (r.closing && !m.writtenOff) || m == r.main {
		r.err = errors.Join(r.err, err)
	}
	m.Stage, m.Stuck = messages.Ended, nil
	r.dropHooks(m)
	r.subs = slices.DeleteFunc(r.subs, func(other *member) bool { return other == m })
	if m == r.main {
		r.closing = true // Stop waits its turn, and stops only the children that there are by then
		ctx.Stop(ctx.Self())
	}
}

// ask tells m to advance, and reports whether there is no more to wait for.
func (m *member) ask(stage messages.Stage) bool {
	if m.asked < stage {
		m.asked = stage
		m.client.Send(messages.Close{Until: stage})
	}
	return m.Stage >= stage || m.Stuck != nil
}

// finalize takes the next step in CPython's order. It passes over a stuck
// interpreter, so that the others still run their exit handlers.
func (r *runtime) finalize() {
	if r.goAhead != nil {
		close(r.goAhead)
		r.goAhead = nil
	}
	drained := true
	for _, m := range r.members() {
		drained = m.ask(messages.Drained) && drained
	}
	if !drained || !r.main.ask(messages.Exited) {
		return
	}
	var stuck []error
	for _, m := range slices.Backward(r.subs) {
		m.ask(messages.Ended)
		if m.Stuck == nil {
			return // until it is Terminated
		}
		stuck = append(stuck, m.Stuck)
	}
	if len(r.subs) == 0 && len(r.pools) == 0 && r.main.Stage < messages.Ended {
		r.client.enter(messages.Finalizing)
		r.main.ask(messages.Ended)
	}
	if err := errors.Join(append(stuck, r.main.Stuck)...); err != nil {
		r.client.outcome.Stall(errors.Join(r.err, err))
	}
}
