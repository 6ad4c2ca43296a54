package interpactor

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// closer is the state of the lifecycle protocol.
type closer struct {
	stage, until messages.Stage
	// stepping is set from the start of a step until its stage is reached.
	stepping bool
	// stepped is set once the first thread has done its part of the step.
	stepped bool
	// empty is set once the gate is shut and the last caller has left.
	empty   bool
	aborted bool
	overdue *time.Timer
	err     error

	exitHooks []engine.Callback
}

func (in *interpreter) receiveLifecycle(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case messages.Close:
		in.until = max(in.until, msg.Until)
		in.home.Member().Report(messages.Leaving, nil)
		if in.gil != nil {
			in.gil.refusePauses()
		}
	case messages.Abort:
		in.abort(ctx, msg.Cause)
	case messages.Failed:
		in.fail(ctx, msg.Cause)
	case messages.AtExit:
		in.exitHooks = append(in.exitHooks, msg.Hook)
		msg.Reply <- nil
	case messages.Finish:
		in.workers[0].Send(msg)
	case messages.GateEmpty:
		in.drain(ctx)
	case messages.Stepped:
		in.stepped, in.err = true, errors.Join(in.err, msg.Err)
		if in.stage == messages.Starting {
			in.opened(msg)
		}
	case messages.Overdue:
		if in.stepping && in.stage == msg.Stage {
			in.stall(ctx)
		}
	case *actor.Terminated:
	default:
		actors.Unhandled(msg)
		return
	}
	in.advance(ctx)
}

// ChildFailed implements actors.Parent.
func (in *interpreter) ChildFailed(ctx actor.Context, cause error) { in.fail(ctx, cause) }

func (in *interpreter) fail(ctx actor.Context, cause error) {
	in.err = errors.Join(in.err, cause)
	// Deferred, because abort calls the engine, which may be what panics.
	defer in.runtime.Send(messages.Progress{Interpreter: ctx.Self(), Stage: in.stage, Failure: cause})
	in.abort(ctx, cause)
}

func (in *interpreter) opened(msg messages.Stepped) {
	if msg.Interpreter == nil {
		in.stage = messages.Finished // nothing is left to do but end
		in.client.gate.Abort(messages.ErrClosed)
		in.shutQueues()
		return
	}
	in.home.Native = msg.Interpreter
	in.parallel, _ = msg.Interpreter.(engine.Parallel)
	if owner, ok := msg.Interpreter.(engine.HandleOwner); ok {
		owner.SetKeeper(in.client)
	}
	close(in.client.open)
	if in.aborted {
		in.home.Native.StopThreads()
	}
}

// advance finishes the current step if it is done, and starts the next if asked.
func (in *interpreter) advance(ctx actor.Context) {
	if in.stepping {
		if !in.stepped || len(ctx.Children()) > childrenAt(in.stage+1) {
			return
		}
		in.stage++
		in.stepping, in.stepped = false, false
		in.stopTimer()
		in.runtime.Send(messages.Progress{Interpreter: ctx.Self(), Stage: in.stage})
		if in.stage == messages.Ended {
			in.client.endErr = in.err
			in.client.gate.Abort(messages.ErrClosed)
			ctx.Stop(ctx.Self())
		}
	}
	if in.stage >= in.until {
		return
	}
	in.stepping = true
	if in.aborted {
		in.startTimer()
	}
	if in.stage == messages.Open {
		in.client.gate.Shut(func() { in.home.Actor.Send(messages.GateEmpty{}) })
		in.shutQueues()
	} else {
		in.workers[0].Send(messages.Step{Stage: in.stage + 1, Hooks: in.exitHooks})
	}
}

func (in *interpreter) shutQueues() {
	for _, q := range in.queues {
		if q != nil {
			q.shut()
		}
	}
}

// childrenAt is how many actors an interpreter may have at a stage.
func childrenAt(stage messages.Stage) int {
	switch stage {
	case messages.Open:
		return math.MaxInt
	case messages.Ended:
		return 0
	default:
		return 1
	}
}

// drain retires all threads but the first. Any call that is still running has
// lost its caller, so it has been cancelled.
func (in *interpreter) drain(ctx actor.Context) {
	in.empty = true
	in.startTimer()
	in.resize(ctx, 1)
	in.endAbsence(ctx, in.absences[in.workers[0]])
	for _, helper := range []*threadactor.Thread{in.scout, in.runner, in.standby, in.relayer} {
		if helper != nil {
			helper.Send(messages.Retire{})
		}
	}
	in.workers[0].Send(messages.Step{Stage: messages.Drained, Guests: in.guests.takeAll()})
}

// reachable reports whether the engine's interpreter exists, and will until the
// current message has been handled.
func (in *interpreter) reachable() bool {
	ending := in.stage == messages.Ended || (in.stage == messages.Finished && in.stepping)
	return in.home.Native != nil && !ending
}

func (in *interpreter) abort(ctx actor.Context, cause error) {
	if in.aborted {
		return
	}
	in.aborted = true
	in.client.gate.Abort(cause)
	in.startTimer()
	for _, w := range in.workers {
		w.Evict(cause)
	}
	in.ring(ctx, nil, nil)
	if in.reachable() {
		in.home.Native.StopThreads()
	}
}

func (in *interpreter) stall(ctx actor.Context) {
	name := "a starting interpreter"
	if in.home.Native != nil {
		name = fmt.Sprintf("interpreter %d", in.home.Native.ID())
	}
	what := "a cancelled call is blocked outside Python code, or a Thread was not released"
	if in.stage != messages.Open {
		what = "start-up, a thread that is being joined, or an exit handler is blocked"
	}
	err := fmt.Errorf("%w: in %s, %s; it will close if that ends", messages.ErrStuck, name, what)
	in.client.outcome.Stall(err)
	in.runtime.Send(messages.Progress{Interpreter: ctx.Self(), Stage: in.stage, Stuck: err})
}

func (in *interpreter) startTimer() {
	in.stopTimer()
	overdue := messages.Overdue{Stage: in.stage}
	in.overdue = time.AfterFunc(actors.StuckAfter, func() { in.home.Actor.Send(overdue) })
}

func (in *interpreter) stopTimer() {
	if in.overdue != nil {
		in.overdue.Stop()
	}
}
