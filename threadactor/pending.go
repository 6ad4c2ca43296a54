package threadactor

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// passFor is how long a pass goes on starting calls.
const passFor = 200 * time.Microsecond

var errGoexit = fmt.Errorf("%w: Go code ended by runtime.Goexit in the middle of Python code", messages.ErrFailed)

// Queue is the side of a pending-call queue that threads see. Any goroutine may
// use it.
type Queue struct {
	Actor actors.Ref
	// Gate counts the calls that are accepted and not yet over.
	Gate *actors.Gate
	// Room has a token after calls have left the gate.
	Room chan struct{}
	// Handle returns what RunPending receives.
	Handle func(*Entry) any
	// OnError receives the error of each call that has one.
	OnError func(error)

	Offer atomic.Pointer[messages.Pass]
}

// Leave gives back the room of n calls.
func (q *Queue) Leave(n int) {
	q.Gate.LeaveN(n)
	q.WakeProducer()
}

// WakeProducer makes a producer that waits for room try again.
func (q *Queue) WakeProducer() {
	select {
	case q.Room <- struct{}{}:
	default:
	}
}

// Report hands err to the error handler, and survives the handler's panic.
func (q *Queue) Report(err error) {
	defer func() { _ = recover() }() // there is nobody left to tell
	q.OnError(err)
}

// MayWaitFor reports whether the calling goroutine can wait for a lane of h
// without the risk of waiting for itself.
func (h *Home) MayWaitFor(lane messages.Lane) bool {
	for e := Current(); e != nil; e = e.outer {
		if t := e.thread; t.inPass || (lane.MainOnly() && t.home == h && t.first) {
			return false
		}
	}
	return true
}

// Interrupted reports whether the calling goroutine is in a pass that has
// interrupted the given thread of h, or with 0 any.
func (h *Home) Interrupted(thread uint64) bool {
	e := Current().find(h)
	return e != nil && e.thread.inPass && e.thread.role != Helper && (thread == 0 || thread == e.thread.ID())
}

// offered returns the lane's queue if it has a pass that t may take.
func (t *Thread) offered(lane messages.Lane) *Queue {
	q := t.home.Queues[lane].Load()
	if q == nil || q.Offer.Load() == nil || (lane.MainOnly() && !t.first) {
		return nil
	}
	return q
}

// Poll implements engine.Breaker.
func (t *Thread) Poll() {
	if running := t.breaker.running; running != nil && t.answerBell(running) == nil {
		t.serveLanes(running, true)
	}
}

// serveLanes runs a pass of each lane, with the GIL held. interrupted is the
// context of the code that is kept waiting, if any; inEngine says that it is in
// the middle of a request.
func (t *Thread) serveLanes(interrupted context.Context, inEngine bool) {
	for lane := range messages.Lanes {
		if q := t.offered(lane); q != nil && !t.inPass && t.mayInterrupt(interrupted) {
			if pass := q.Offer.Swap(nil); pass != nil {
				t.runPass(interrupted, q, pass, inEngine)
			}
		}
	}
}

// mayInterrupt lets a pause come first. The pass that is left on offer goes to a
// summoned thread, which needs a grant for it.
func (t *Thread) mayInterrupt(interrupted context.Context) bool {
	return interrupted == nil || t.home.GIL.Bell.Load() != messages.Stop
}

// runPass sets the interrupted work aside, so that neither side's cancellation
// can reach the other.
func (t *Thread) runPass(interrupted context.Context, q *Queue, pass *messages.Pass, inEngine bool) {
	start, outer, outerLife := time.Now(), t.breaker.work, t.life
	t.breaker.work, t.life, t.inPass, t.nested = work{under: t.callback}, q.Gate.Life, true, inEngine
	e, active := lend(t), t.stack.active
	t.stack.active = nil // these calls are not the doing of a hook that they interrupt
	var call messages.Pending
	ran, returned := 0, false
	defer func() {
		e.revoke()
		t.stack.active = active
		t.stopWatch()
		var over messages.PassOver
		if interrupted != nil {
			over.Interrupted = max(time.Since(start), 1)
		}
		q.Actor.Send(over)
		q.Leave(ran)
		if !returned && inEngine {
			t.abandon()
		}
		t.regainGIL()
		t.breaker.work, t.life, t.inPass, t.nested = outer, outerLife, false, false
		t.breaker.rung.Store(true) // a ring for the interrupted work may have been spent on the pass
	}()
	defer func() { // apart, because the handler may call runtime.Goexit too
		if _, awaited := call.(Awaited); !returned && !awaited {
			q.Report(errUnwound)
		}
	}()

	handle, depth := q.Handle(e), t.depth.Load()
	for t.held && t.depth.Load() == depth && t.life.Err() == nil && int(pass.Next.Load()) < len(pass.Calls) {
		next := int(pass.Next.Add(1)) - 1
		if next >= len(pass.Calls) {
			break // an abort has taken the rest
		}
		ran++
		call = pass.Calls[next]
		t.pin(1)
		if err := runPending(call, handle); err != nil {
			q.Report(err)
		}
		// The clock costs more than a short call, so it is read less often as the pass goes on.
		if (ran&(ran-1) == 0 || ran%8 == 0) && time.Since(start) >= passFor {
			break
		}
		if interrupted != nil && interrupted.Err() != nil {
			break
		}
	}
	returned = true
}

func runPending(call messages.Pending, handle any) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = messages.Panicked(r)
		}
	}()
	return call.RunPending(handle)
}

// regainGIL has no context: the interrupted code cannot go on without it.
func (t *Thread) regainGIL() {
	if !t.held {
		life := t.life
		t.life = context.Background()
		_ = t.acquire(t.life)
		t.life = life
	}
}

// abandon is for a goroutine that is exiting through the engine's frames. If those
// cannot be unwound, it parks the thread: the interpreter fails and the host lives.
func (t *Thread) abandon() {
	if u, ok := t.native.(engine.Unwinder); ok && u.CanUnwind() {
		return
	}
	t.release()
	t.home.Actor.Send(messages.Failed{Cause: errGoexit})
	select {}
}

// ErrSelfWait is the answer to a wait that only the waiter could end.
var ErrSelfWait = errors.New("a pending call cannot wait for a pending-call queue, nor the main thread for its own")

// Awaited is a Call that goes through a pending-call queue, with its caller waiting.
type Awaited struct {
	*Call
	// Entry undoes Queue.Handle.
	Entry func(thread any) *Entry
}

// RunPending implements messages.Pending. The caller gets the error.
func (a Awaited) RunPending(thread any) error {
	if a.reply.Begin() {
		a.Err = errUnwound
		defer a.reply.Finish()
		e := a.Entry(thread)
		e.thread.began(&a.Call.Call)
		a.Err = e.Run(a.Ctx, a.Call)
	}
	return nil
}

// Wait returns the call's error once it has run, or why it was given up.
func (a Awaited) Wait(life context.Context) error {
	if err := a.reply.Wait(a.Ctx, life); err != nil {
		return err
	}
	return a.Err
}
