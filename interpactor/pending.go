package interpactor

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

const (
	// tick is how long running code has to answer the bell before a thread is
	// woken instead, and the least that it has to itself in a flood.
	tick = time.Millisecond
	// floodAfter is how long passes may follow each other before such a rest.
	floodAfter = 3 * tick
	// bellCost is about what a pass costs running code beyond its own length.
	bellCost = time.Microsecond
)

// queueActor is a child of the interpreter actor, so that a flood of calls does
// not queue in front of GIL requests and cancellations.
type queueActor struct {
	*Queue
	stopAbort func() bool

	queued, spare []messages.Pending
	out           *messages.Pass // on offer, or running
	aborted       bool

	// busy is set while running code is what takes the passes.
	busy    bool
	resting bool
	// spent is how long passes have interrupted running code since a point in time.
	spent time.Duration
	since time.Time

	timer   *time.Timer
	ticking bool
	// stale is set if the offer is the one that was there when the timer started.
	stale bool
}

func (a *queueActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case messages.Pending:
		a.queued = append(a.queued, msg)
	case messages.Batch:
		a.queued = append(a.queued, msg...)
	case messages.PassOver:
		a.passOver(msg.Interrupted)
	case messages.QueueTick:
		a.tick()
	case messages.Abort:
		a.abort()
	case *actor.Started:
		a.Actor = actors.Self(ctx)
		a.stopAbort = context.AfterFunc(a.Gate.Life, func() { a.Actor.Send(messages.Abort{}) })
	case messages.Retire:
		a.stopAbort()
		a.Gate.Abort(messages.ErrClosed)
		if a.timer != nil {
			a.timer.Stop()
		}
		ctx.Stop(ctx.Self())
	default:
		actors.Unhandled(msg)
	}
	switch {
	case len(a.queued) == 0:
	case a.aborted:
		a.reportNotRun(a.queued)
		a.queued = nil
	case a.out == nil:
		a.out, a.queued, a.spare = &messages.Pass{Calls: a.queued}, a.spare, nil
		a.publish()
	}
}

func (a *queueActor) passOver(interrupted time.Duration) {
	if a.aborted {
		return
	}
	if a.busy = interrupted > 0; a.busy {
		a.spent += interrupted + bellCost
	}
	if a.spent >= floodAfter {
		now := time.Now()
		rest := a.spent / (floodAfter / tick)
		a.resting = now.Sub(a.since) < a.spent+rest
		if a.spent, a.since = 0, now; a.resting {
			a.since = now.Add(rest)
			a.startTimer(rest)
		}
	}
	if int(a.out.Next.Load()) < len(a.out.Calls) {
		a.publish()
		return
	}
	clear(a.out.Calls)
	a.out, a.spare = nil, a.out.Calls[:0]
}

// publish wakes no thread while running code has been answering the bell: the
// thread would only take the GIL from it.
func (a *queueActor) publish() {
	if a.resting {
		return
	}
	a.Offer.Store(a.out)
	a.stale = false
	a.home.Actor.Send(messages.Summon{Lane: a.lane, Bell: true, Wake: !a.busy})
	if (a.busy || a.lane.MainOnly()) && !a.ticking {
		a.startTimer(tick)
	}
}

func (a *queueActor) startTimer(d time.Duration) {
	a.ticking, a.stale = true, true
	if a.timer == nil {
		a.timer = time.AfterFunc(d, func() { a.Actor.Send(messages.QueueTick{}) })
	} else {
		a.timer.Reset(d)
	}
}

func (a *queueActor) tick() {
	a.ticking = false
	switch {
	case a.aborted:
	case a.resting:
		if a.resting = false; a.out != nil {
			a.publish()
		}
	case a.Offer.Load() == nil:
	case a.stale && a.lane.MainOnly(): // no other thread can stand in, so it is asked again
		a.home.Actor.Send(messages.Summon{Lane: a.lane, Bell: true, Wake: true})
		a.startTimer(tick)
	case a.stale:
		a.home.Actor.Send(messages.Summon{Lane: a.lane, Wake: true})
	default:
		a.startTimer(tick)
	}
}

// abort takes back even the calls of a pass that is under way, whose thread may be stuck.
func (a *queueActor) abort() {
	a.aborted = true
	a.Offer.Store(nil)
	if a.out != nil {
		all := a.out.Calls
		next := min(int(a.out.Next.Swap(int64(len(all)))), len(all))
		a.reportNotRun(all[next:])
	}
}

// reportNotRun uses a goroutine, because the error handler is user code.
func (a *queueActor) reportNotRun(calls []messages.Pending) {
	if len(calls) == 0 {
		return
	}
	err := messages.NotRun(context.Cause(a.Gate.Life))
	go func() {
		defer a.Leave(len(calls))
		for _, call := range calls {
			if _, answered := call.(threadactor.Awaited); !answered {
				a.Report(err)
			}
		}
	}()
}
