package threadactor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// exitGrace is how long exit hooks may run once Close has given up waiting.
const exitGrace = time.Second

// step is the first thread's part in closing its interpreter.
func (w *worker) step(ctx actor.Context, s messages.Step) {
	var done messages.Stepped
	defer func() { w.home.Actor.Send(done) }()
	w.Prepare()
	for _, guest := range s.Guests {
		guest.Send(messages.Retire{})
	}
	switch s.Stage {
	case messages.Exited:
		defer w.beginExit()()
		w.breaker.running = w.life
		done.Err = w.endRequest(w.native.RunExitHooks())
	case messages.Finished:
		defer w.beginExit()()
		defer w.stopWatch()
		RunExitHooks(s.Hooks, &done.Err, func(hook engine.Callback) error {
			w.regainGIL()
			return w.runFunc(w.life, hook)
		})
	case messages.Ended:
		defer ctx.Stop(ctx.Self())
		defer w.detached()
		done.Err = w.native.End()
	default:
	}
}

// beginExit lets exit hooks run even after an abort, but then not for long.
func (w *worker) beginExit() (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(w.home.Life, func() {
		select {
		case <-ctx.Done():
		case <-time.After(exitGrace):
			cancel()
			w.requestRing()
		}
	})
	w.life = ctx
	return func() {
		stop()
		cancel()
	}
}

// RunExitHooks passes each hook to run, last first, and adds their errors to
// errs. Neither a panic nor runtime.Goexit keeps the rest from running.
func RunExitHooks(hooks []engine.Callback, errs *error, run func(engine.Callback) error) {
	// Deferred calls run last first, and also when one of them ends the goroutine.
	for _, hook := range hooks {
		defer func() {
			err := errUnwound
			defer func() {
				if r := recover(); r != nil {
					err = messages.Panicked(r)
				}
				if err != nil {
					*errs = errors.Join(*errs, fmt.Errorf("pyhost: exit hook: %w", err))
				}
			}()
			err = run(hook)
		}()
	}
}
