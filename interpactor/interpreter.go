// Package interpactor is one interpreter: its threads, its GIL queue, and the
// order in which it closes.
package interpactor

import (
	"container/list"
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Config describes an interpreter to Spawn. It is a plain value.
type Config struct {
	System *actors.System
	Engine engine.Engine
	// Life ends when the runtime is aborted or fails.
	Life           context.Context
	SwitchInterval time.Duration
	Create         threadactor.Create
	// Killable says that the engine ends an interpreter whose cancelled call goes on.
	Killable bool
	// ShareWith is the interpreter whose GIL to use, or nil.
	ShareWith *Client
}

// interpreter runs on the goroutine of whoever wakes it. It never blocks and
// never runs user code.
type interpreter struct {
	runtime actors.Ref
	client  *Client
	home    *threadactor.Home
	create  threadactor.Create

	gil *gil // nil if the GIL is another interpreter's
	// parallel is the engine's interpreter, if it is one.
	parallel engine.Parallel
	// workers[0] is the first thread.
	workers []*threadactor.Thread
	// The helpers are started on first use: most interpreters need none.
	scout, runner, standby, relayer *threadactor.Thread
	queues                          [messages.Lanes]*Queue
	guests                          guests

	standIns
	closer
}

// Spawn starts an interpreter. Only the runtime actor calls it.
func Spawn(parent actor.Context, cfg Config) *Client {
	gate := actors.NewGate(cfg.Life)
	home := threadactor.NewHome(gate.Life, cfg.System, cfg.Engine)
	home.SwitchInterval = cfg.SwitchInterval
	in := &interpreter{
		runtime: actors.Self(parent),
		home:    home,
		create:  cfg.Create,
		guests:  guests{all: map[*threadactor.Guest]struct{}{}, idle: map[uint64][]*threadactor.Guest{}},
	}
	in.absences, in.killable = map[*threadactor.Thread]*absence{}, cfg.Killable
	in.client = &Client{
		home: home, gate: gate, queue: cfg.System.NewQueue(),
		open: make(chan struct{}), outcome: actors.NewOutcome(),
	}
	in.client.present, in.client.gone = context.WithCancelCause(context.Background())
	if cfg.ShareWith != nil {
		home.GIL = cfg.ShareWith.home.GIL
	} else {
		in.gil = &gil{
			nativeLock: cfg.Engine.NativeLock(),
			interval:   cfg.SwitchInterval,
			due:        func() { home.Actor.Send(messages.SwitchDue{}) },
			places:     map[*messages.Waiter]*list.Element{},
		}
	}
	cfg.System.SpawnInline(parent, in)
	return in.client
}

func (in *interpreter) Receive(ctx actor.Context) {
	if in.gil != nil && in.gil.receive(ctx.Message()) {
		return
	}
	switch msg := ctx.Message().(type) {
	case *messages.Claim:
		msg.Reply <- in.guests.claim(ctx, in.home, msg.OSThread)
	case messages.Unclaim:
		in.guests.unclaim(msg.Guest.(*threadactor.Guest))
	case messages.Ring:
		in.ring(ctx, msg.Thread, nil)
	case messages.Left:
		in.ring(ctx, msg.Worker, nil)
		in.left(ctx, msg)
	case messages.Due:
		msg.Do()
	case messages.Swept:
		in.tidy()
	case *messages.Interrupt:
		in.interrupt(ctx, msg)
	case messages.Summon:
		in.summon(ctx, msg)
	case messages.OpenQueue:
		defer close(msg.Reply)
		in.openQueue(ctx, msg.Queue.(*Queue))
	case messages.Inspect:
		msg.Reply <- in.inspect()
	case messages.Resize:
		if in.stage == messages.Open && !in.stepping {
			in.resize(ctx, msg.Threads)
		}
	case messages.Join, messages.Quit:
		for _, w := range in.workers {
			w.Send(msg)
		}
	case *actor.Started:
		in.start(ctx)
	default:
		in.receiveLifecycle(ctx)
	}
}

func (in *interpreter) start(ctx actor.Context) {
	in.home.Actor = actors.Self(ctx)
	if in.gil != nil {
		in.home.GIL = threadactor.GIL{Actor: in.home.Actor, Bell: &in.gil.bell}
		// The context is the same for every message, and is used only inside them.
		in.gil.unlocked = in.unlocked
		in.gil.probe = func() bool { return in.probe(ctx) }
	}
	in.stepping = true
	in.client.first = threadactor.SpawnWorker(ctx, in.home, in.client.queue, in.create)
	in.workers = append(in.workers, in.client.first)
}

func (in *interpreter) resize(ctx actor.Context, threads int) {
	for len(in.workers) < threads {
		in.workers = append(in.workers, threadactor.SpawnWorker(ctx, in.home, in.client.queue, nil))
	}
	for _, w := range in.workers[threads:] {
		in.endAbsence(ctx, in.absences[w])
		delete(in.absences, w)
		w.Send(messages.Retire{})
	}
	in.workers = in.workers[:threads]
}

func (in *interpreter) openQueue(ctx actor.Context, q *Queue) {
	in.home.System.SpawnInline(ctx, &queueActor{Queue: q})
	in.queues[q.lane] = q
	in.home.Queues[q.lane].Store(&q.Queue)
	if in.until > messages.Open || in.stage > messages.Open {
		q.shut()
	}
}

// unlocked reports whether the threads run with no lock at all.
func (in *interpreter) unlocked() bool {
	return in.parallel != nil && in.reachable() && in.parallel.Unlocked()
}

func (in *interpreter) probe(ctx actor.Context) bool {
	if in.stage == messages.Starting || in.empty {
		return false
	}
	if in.scout == nil {
		in.scout = threadactor.SpawnWorker(ctx, in.home, nil, nil)
	}
	in.scout.Send(messages.Probe{})
	return true
}
