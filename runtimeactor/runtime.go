// Package runtimeactor is the process-wide state: the phases, the main
// interpreter with the main thread, the list of interpreters, the hooks, and the
// order of finalization.
package runtimeactor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

var errMainInUse = errors.New("pyhost: the Main placement is in use; there is one main interpreter, so close its holder first")

// member is what the runtime knows of one interpreter.
type member struct {
	client *interpactor.Client
	handle any
	messages.Progress
	// asked is the furthest stage that the runtime has sent Close for.
	asked messages.Stage
	// writtenOff keeps its error out of the runtime's.
	writtenOff bool
}

// runtime runs on the goroutine of whoever wakes it. It never blocks and never
// runs user code.
type runtime struct {
	client   *Client
	engine   engine.Engine
	interval time.Duration

	endLife, gone context.CancelCauseFunc

	main       *member
	mainLeased bool
	subs       []*member // oldest first
	byID       map[string]*member
	pools      map[string]pool
	lastPool   int

	pauses map[*messages.PauseToken]struct{}

	// wanted is the furthest phase that has been asked for, and begun the
	// furthest that the main thread has been told to reach.
	wanted, begun messages.Phase
	// goAhead lets the main thread take its next step. Closing it calls the start off.
	goAhead   chan struct{}
	exitHooks []engine.Callback

	closing bool
	err     error
}

func (r *runtime) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		r.main = r.spawn(ctx, r.engine, r.boot(actors.Self(ctx), r.goAhead), nil)
		r.client.Main = r.main.client
	case messages.Create:
		client, err := r.create(ctx, msg)
		msg.Reply <- messages.Created{Client: client, Err: err}
	case messages.SpawnPool:
		msg.Reply <- r.spawnPool(ctx, msg)
	case messages.Publish:
		if m := r.byID[msg.Interpreter.Id]; m != nil {
			m.handle = msg.Handle
		}
	case writeOff:
		if m := r.byID[msg.member.Id]; m != nil {
			m.writtenOff = true
		}
	case messages.Vacate:
		r.mainLeased, r.main.handle = false, nil
	case messages.List:
		msg.Reply <- r.handles()
	case messages.Members:
		msg.Reply <- r.clients()
	case messages.Pools:
		msg.Reply <- r.numberedPools()
	case messages.SetHooks:
		msg.Reply <- r.setHooks(msg)
	case messages.PauseAll:
		r.pauses[msg.Token] = struct{}{}
		msg.Reply <- r.clients()
	case messages.Resume:
		delete(r.pauses, msg.Token)
		for _, m := range r.members() {
			m.client.SendToGIL(msg)
		}
	default:
		r.receiveLifecycle(ctx)
	}
}

func (r *runtime) create(ctx actor.Context, req messages.Create) (*interpactor.Client, error) {
	switch {
	case r.closing:
		return nil, messages.ErrClosed
	case r.client.Phase() < messages.Initialized:
		return nil, messages.ErrNotInitialized
	case req.Main && r.mainLeased:
		return nil, errMainInUse
	case req.Main:
		r.mainLeased = true
		self := actors.Self(ctx)
		return r.main.client.Lease(func() { self.Send(messages.Vacate{}) }), nil
	}
	var shareWith *interpactor.Client
	if p, ok := r.main.client.Home().Native.(engine.Parallel); req.SharedGIL && (!ok || !p.Unlocked()) {
		shareWith = r.main.client
	}
	eng := req.Engine
	if eng == nil {
		eng = r.engine
	}
	m := r.spawn(ctx, eng, func(b engine.Breaker) (engine.Thread, error) {
		return eng.NewInterpreter(req.SharedGIL, b)
	}, shareWith)
	r.subs = append(r.subs, m)
	for token := range r.pauses {
		m.client.SendToGIL(messages.Pause{Token: token})
	}
	return m.client, nil
}

func (r *runtime) spawn(ctx actor.Context, eng engine.Engine, create threadactor.Create, shareWith *interpactor.Client) *member {
	m := &member{client: interpactor.Spawn(ctx, interpactor.Config{
		System:         r.client.System,
		Engine:         eng,
		Life:           r.client.life,
		SwitchInterval: r.interval,
		Create:         create,
		Killable:       eng != r.engine,
		ShareWith:      shareWith,
	})}
	r.byID[m.client.Home().Actor.PID.Id] = m
	return m
}

// members returns the interpreters newest first, as CPython lists them.
func (r *runtime) members() []*member {
	all := append([]*member{r.main}, r.subs...)
	slices.Reverse(all)
	return all
}

func (r *runtime) clients() []any {
	var clients []any
	for _, m := range r.members() {
		clients = append(clients, m.client)
	}
	return clients
}

func (r *runtime) handles() []any {
	var handles []any
	for _, m := range r.members() {
		if m.handle != nil {
			handles = append(handles, m.handle)
		}
	}
	return handles
}
