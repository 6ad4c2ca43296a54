package interpactor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

const (
	// standInAfter leaves a call time to clean up: another thread lacks this one's thread-bound state.
	standInAfter = time.Second
	// maxStandIns bounds the threads that one worker's absence may cost.
	maxStandIns = 64
)

var errQuarantined = messages.NotRun(fmt.Errorf("%w: a cancelled call is stuck outside Python code, and no thread can take its place; "+
	"the interpreter serves again if it ends", messages.ErrStuck))

// absence is the state of the stand-in protocol for a worker that is away.
type absence struct {
	// standIn is nil once it is told to go, or if there are too many.
	standIn *threadactor.Thread
	// kept has, for each earlier stand-in, whether its call is over.
	kept    []func() bool
	serving bool
	// relieve lets the worker serve again.
	relieve func()
	back    bool
	// leaving is the stand-in that the worker is waiting for.
	leaving *threadactor.Thread
}

// standIns has the absences, by worker. Its methods run inside the actor.
type standIns struct {
	absences map[*threadactor.Thread]*absence
	bouncer  *actor.PID
	killable bool
}

// later runs do inside the actor, unless that has ended. Any goroutine may call it.
func (in *interpreter) later(do func()) { in.home.Actor.Send(messages.Due{Do: do}) }

func (in *interpreter) after(d time.Duration, do func()) { time.AfterFunc(d, func() { in.later(do) }) }

// left is not for a pool's member or a child process, which are replaced whole.
func (in *interpreter) left(ctx actor.Context, msg messages.Left) {
	if !in.killable && in.home.Member() == nil {
		in.after(standInAfter, func() {
			if !msg.Over() {
				in.overdueCall(ctx, msg.Worker.(*threadactor.Thread), msg.Over)
			}
		})
	}
}

func (in *interpreter) overdueCall(ctx actor.Context, t *threadactor.Thread, over func() bool) {
	for _, a := range in.absences {
		if a.leaving == t {
			a.relieve()
		}
		if a.standIn == t {
			a.dismiss(func() {})
			a.kept = append(a.kept, over)
			in.hire(ctx, a)
		}
	}
	if !slices.Contains(in.workers, t) || in.empty {
		return
	}
	relieved, relieve := context.WithCancel(in.home.Life)
	a := &absence{relieve: relieve}
	in.absences[t] = a
	t.Send(messages.Rollcall{Relieved: relieved, Back: func() { in.later(func() { in.endAbsence(ctx, a) }) }})
	in.hire(ctx, a)
}

func (in *interpreter) hire(ctx actor.Context, a *absence) {
	a.serving = false
	if a.kept = slices.DeleteFunc(a.kept, func(over func() bool) bool { return over() }); len(a.kept) < maxStandIns {
		a.standIn = threadactor.SpawnStandIn(ctx, in.home, in.client.queue, func() {
			in.later(func() {
				a.serving = true
				in.endQuarantine(ctx)
			})
		})
	}
	hired := a.standIn
	in.after(actors.StuckAfter, func() {
		if a.standIn == hired {
			in.quarantine(ctx, a)
		}
	})
}

func (a *absence) dismiss(done func()) {
	if a.standIn == nil {
		done()
		return
	}
	a.standIn.Send(messages.Relieve{Done: done})
	a.standIn = nil
}

func (in *interpreter) endAbsence(ctx actor.Context, a *absence) {
	if a != nil && !a.back {
		a.back, a.leaving = true, a.standIn
		a.dismiss(a.relieve)
		in.endQuarantine(ctx)
	}
}

// quarantine is for when no stand-in has come to serve, and nobody else serves either.
func (in *interpreter) quarantine(ctx actor.Context, a *absence) {
	switch {
	case a.serving || a.back || in.bouncer != nil || in.empty:
	case in.gil != nil && in.gil.paused():
		in.after(actors.StuckAfter, func() { in.quarantine(ctx, a) })
	case a.standIn != nil || len(in.workers) == 1:
		in.bouncer = in.home.System.SpawnPinned(ctx, threadactor.Bouncer(func() error { return errQuarantined }), in.client.queue).PID
	}
}

func (in *interpreter) endQuarantine(ctx actor.Context) {
	if in.bouncer != nil {
		ctx.Stop(in.bouncer)
		in.bouncer = nil
	}
}
