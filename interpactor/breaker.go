package interpactor

import (
	"fmt"
	"iter"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// threads yields those that can run anybody's code.
func (in *interpreter) threads() iter.Seq[*threadactor.Thread] {
	return func(yield func(*threadactor.Thread) bool) {
		for _, w := range in.workers {
			if !yield(w) {
				return
			}
		}
		for _, a := range in.absences {
			for _, t := range [...]*threadactor.Thread{a.standIn, a.leaving} {
				if t != nil && !yield(t) {
					return
				}
			}
		}
		for g := range in.guests.all {
			if !yield(&g.Thread) {
				return
			}
		}
		for _, helper := range [...]*threadactor.Thread{in.runner, in.standby} {
			if helper != nil && !yield(helper) {
				return
			}
		}
	}
}

// ring rings t, or all threads if t is nil.
func (in *interpreter) ring(ctx actor.Context, t messages.Thread, req *messages.Interrupt) {
	switch {
	case !in.reachable():
	case t == nil:
		for each := range in.threads() {
			in.ring(ctx, each, req)
		}
	case !t.Ring(req):
		in.wake(ctx, &in.relayer, (*threadactor.Thread).Relay)
	}
}

func (in *interpreter) interrupt(ctx actor.Context, req *messages.Interrupt) {
	found := false
	for t := range in.threads() {
		if req.Thread == 0 || req.Thread == t.ID() {
			in.ring(ctx, t, req)
			found = true
		}
	}
	if !found && req.Taken.CompareAndSwap(false, true) {
		req.Done <- fmt.Errorf("pyhost: the interpreter has no thread %d of pyhost's", req.Thread)
	}
}

func (in *interpreter) summon(ctx actor.Context, msg messages.Summon) {
	if in.empty || !in.reachable() {
		return
	}
	if msg.Bell {
		in.home.Native.Poke(msg.Lane.MainOnly())
	}
	switch {
	case !msg.Wake:
	case msg.Lane.MainOnly():
		in.workers[0].Summon()
	default:
		in.wake(ctx, &in.runner, (*threadactor.Thread).Summon)
	}
	// The runner may block in a call of either lane, and the other is not to wait for that.
	if !msg.Lane.MainOnly() && in.hasCalls(messages.CollectLane) && in.hasCalls(messages.CallLane) {
		in.wake(ctx, &in.standby, (*threadactor.Thread).Summon)
	}
}

func (in *interpreter) hasCalls(lane messages.Lane) bool {
	return in.queues[lane] != nil && in.queues[lane].Gate.Inside() > 0
}

// wake gives a job to a helper, because the workers may all be blocked.
func (in *interpreter) wake(ctx actor.Context, helper **threadactor.Thread, job func(*threadactor.Thread)) {
	if in.empty {
		return
	}
	if *helper == nil {
		*helper = threadactor.SpawnWorker(ctx, in.home, nil, nil)
	}
	job(*helper)
}
