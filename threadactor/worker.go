package threadactor

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// A worker keeps the GIL from one call to the next, because handing it to
// another thread costs as much as a hundred short calls.
const (
	// quantum is how long it keeps a GIL that others wait for.
	quantum = 500 * time.Microsecond
	// maxStreak bounds a run of calls for the sake of the threads that wait
	// unseen: C functions never notice their drop requests.
	maxStreak = 256
)

var errUnwound = messages.MayHaveRun(errors.New("pyhost: the call ended by runtime.Goexit or a failure of its thread"))

// Create makes the first thread of a new interpreter, attached. It returns
// neither a thread nor an error if the start was called off.
type Create func(engine.Breaker) (engine.Thread, error)

// worker is a thread actor with an OS thread of its own.
type worker struct {
	Thread
	// create is nil except in an interpreter's first thread.
	create  Create
	patient *messages.Waiter
	// ready is for a stand-in, once it has had the GIL.
	ready func()
	// joined is set between Join and Quit.
	joined *Member

	streak      int
	wantedSince time.Time
	inPasses    time.Duration
}

// SpawnWorker starts a worker that serves queue. With a nil queue it only
// obeys messages, as a helper does. Only the interpreter actor calls it.
func SpawnWorker(parent actor.Context, home *Home, queue *actors.Queue, create Create) *Thread {
	return (&worker{create: create}).spawn(parent, home, queue)
}

// SpawnStandIn starts a worker that calls ready once it has the GIL, before it serves.
func SpawnStandIn(parent actor.Context, home *Home, queue *actors.Queue, ready func()) *Thread {
	return (&worker{ready: ready}).spawn(parent, home, queue)
}

func (w *worker) spawn(parent actor.Context, home *Home, queue *actors.Queue) *Thread {
	w.home, w.first, w.role, w.life, w.patient = home, w.create != nil, Worker, home.Life, messages.NewWaiter(true)
	if queue == nil {
		w.role = Helper
	}
	w.ref = home.System.SpawnPinned(parent, w, queue)
	return &w.Thread
}

func (w *worker) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *messages.Call:
		w.serve(msg)
	case *actor.Started:
		w.start(ctx)
	case *actor.Stopped:
		w.stack.unhold()
	case messages.Join:
		w.join()
	case messages.Quit:
		w.quit()
	case messages.Finish:
		w.Prepare()
		msg.Report(w.home.Engine.Finish())
	case messages.Serve:
		w.serveQueues()
	case messages.Relay:
		w.Prepare()
		w.summoned.Store(false)
		w.native.Relay()
		w.release()
	case messages.Probe:
		w.probe()
	case messages.Step:
		w.step(ctx, msg)
	case messages.Tidy:
		w.Prepare()
		w.tidying.Store(false)
		if t, ok := w.native.(engine.Tidier); ok {
			t.Tidy()
		}
	case messages.Rollcall:
		w.release()
		msg.Back()
		<-msg.Relieved.Done()
	case messages.Relieve:
		msg.Done()
		w.retire(ctx)
	case messages.Retire:
		w.retire(ctx)
	default:
		actors.Unhandled(msg)
	}
}

func (w *worker) retire(ctx actor.Context) {
	defer ctx.Stop(ctx.Self())
	w.Prepare()
	defer w.detached()
	w.native.Delete()
}

func (w *worker) start(ctx actor.Context) {
	const sparePins = 256
	w.pin(sparePins)
	w.stack = ownStack().hold()
	w.patient.Goroutine.Store(w.stack.owner)
	defer func() {
		if w.native == nil { // after a panic too
			ctx.Stop(ctx.Self())
		}
	}()
	if w.create == nil {
		if native, err := w.home.Native.NewThread(&w.Thread); err != nil {
			w.Fail(err)
		} else if w.bind(native); w.ready != nil {
			w.Prepare()
			w.ready()
		}
		return
	}
	w.awaitDeck()
	err := messages.ErrFailed // if create panics
	defer func() {
		if w.native == nil {
			w.home.GIL.Actor.Send(messages.Withdraw{Waiter: w.patient})
			w.home.Actor.Send(messages.Stepped{Err: err})
		}
	}()
	native, err := w.create(&w.Thread)
	if native != nil {
		w.bind(native)
		w.attached()
		w.release() // so that even its first call needs a grant, which a pause withholds
		w.home.Actor.Send(messages.Stepped{Interpreter: native.Interpreter()})
	}
}

// awaitDeck has no context: nobody waits behind a worker who cannot leave.
func (w *worker) awaitDeck() {
	w.home.GIL.Actor.Send(messages.Acquire{Waiter: w.patient})
	<-w.patient.Granted
}

// Prepare implements actors.Worker.
func (w *worker) Prepare() {
	if !w.held {
		wanted := w.home.wantGIL()
		w.awaitDeck()
		w.attach(wanted)
		w.streak, w.wantedSince, w.inPasses = 0, time.Time{}, 0
	}
}

// Idle implements actors.Worker.
func (w *worker) Idle(parking bool) {
	if parking || w.home.GIL.Bell.Load() != messages.Unwanted {
		w.release()
	}
}

func (w *worker) serve(c *messages.Call) {
	w.Prepare()
	if c.Worker != &w.Thread { // a write would take the cache line from the caller
		c.Worker = &w.Thread
	}
	if c.Pooled {
		w.servePooled(c)
	} else if c.Slot.Begin() {
		w.answer(c)
	}
	w.stopWatch()
	w.endTurn()
}

// serveQueues runs the pending calls that no running code has taken.
func (w *worker) serveQueues() {
	w.summoned.Store(false)
	needed := false
	for lane := range messages.Lanes {
		needed = needed || w.offered(lane) != nil
	}
	// The flag stays up during the wait for the GIL, so summonses do not pile up.
	if !needed || w.summoned.Swap(true) {
		return
	}
	w.Prepare()
	w.summoned.Store(false)
	start, served := time.Now(), false
	defer func() {
		if !served { // runtime.Goexit has skipped the later lanes
			w.Summon()
		}
	}()
	w.serveLanes(nil, false) //nolint:staticcheck // nothing is interrupted
	served = true
	// Python that is back from I/O waits unseen, and Go code never notices it. Only
	// once it has waited a whole interval does CPython make a release hand over.
	if w.inPasses += time.Since(start); w.inPasses >= w.home.SwitchInterval+2*quantum {
		w.release()
	}
	w.endTurn()
}

func (w *worker) endTurn() {
	if w.streak++; w.streak >= maxStreak || w.turnOver() {
		w.release()
	}
}

func (w *worker) answer(c *messages.Call) {
	err := errUnwound
	defer func() {
		c.Err = err
		c.Slot.Finish()
	}()
	w.life = c.Life
	w.began(c)
	err = w.execute(c.Ctx, c)
}

func (w *worker) turnOver() bool {
	switch w.home.GIL.Bell.Load() {
	case messages.Unwanted:
		return false
	case messages.Wanted:
		if w.wantedSince.IsZero() {
			w.wantedSince = time.Now()
		}
		return time.Since(w.wantedSince) >= quantum
	default:
		return true
	}
}

// probe waits for the native lock outside the queue, and runs nothing under it.
func (w *worker) probe() {
	freezer, running := w.home.Native.(engine.Freezer)
	if running && w.home.GIL.Bell.Load() == messages.Stop {
		defer freezer.Freeze(w.home.Life)()
		running = false
	}
	w.native.Attach()
	defer w.native.Detach()
	if p, ok := w.home.Native.(engine.Parallel); ok && w.home.GIL.Bell.Load() == messages.Stop {
		defer p.StopOthers()()
	} else if ok {
		running = p.Unlocked()
	}
	seen := make(chan struct{}, 1)
	w.home.GIL.Actor.Send(messages.Vacant{Seen: seen, Running: running})
	_, _ = actors.Await(context.Background(), w.home.Life, seen) // if the actor failed, there is nobody to wait for
}
