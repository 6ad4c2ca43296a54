package explore

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// spyEngine is the bare engine, checking that the actors keep to package engine's rules.
type spyEngine struct {
	engine.Bare
	w    *world
	main *spyInterpreter
	// trap names the method whose next call panics.
	trap atomic.Pointer[string]
	// armed is set before the first fault of any kind.
	armed atomic.Bool
	// ended counts the interpreters that have.
	ended atomic.Int64

	// Under w.mu.
	interpreters []*spyInterpreter
	threads      []*spyThread
}

type spyInterpreter struct {
	engine.Interpreter
	*world
	gil *spyGIL
	// troubled is set before the interpreter is closed or made to fail.
	troubled atomic.Bool
	// sprung is set by a trap, which may have swallowed a ring.
	sprung atomic.Bool
	// tasks counts those in progress.
	tasks, threads               atomic.Int32
	exiting, ending, ended       moment
	poked, mainPoked, inDoorbell atomic.Bool

	// created is set once a step has the interpreter.
	created atomic.Pointer[interval]

	calls     line
	exitHooks exitHookRecords
}

type spyThread struct {
	engine.Thread
	in       *spyInterpreter
	actor    *threadactor.Thread
	role     threadactor.Role
	first    bool
	osThread uint64
	born     moment

	deleted, rung, inPass atomic.Bool
	// user is the goroutine that attached it last, and claimant the one in Ensure.
	user, claimant atomic.Int64
}

func newSpyEngine(w *world) *spyEngine {
	e := &spyEngine{w: w}
	e.main = e.newInterpreter(nil)
	return e
}

func (e *spyEngine) newInterpreter(shared *spyGIL) *spyInterpreter {
	in := &spyInterpreter{world: e.w, gil: shared}
	if shared == nil {
		in.gil = newSpyGIL(in)
	}
	return in
}

func (e *spyEngine) NativeLock() bool { return e.w.native }

// OSThread makes up a few, so that guests are both reused and passed over.
func (*spyEngine) OSThread() uint64 { return uint64(goid.Get() % 3) }

func (e *spyEngine) Preinitialize(host engine.Host) error {
	e.w.bootStep("Preinitialize", messages.Preinitialized)
	return e.Bare.Preinitialize(host)
}

func (e *spyEngine) Initialize(b engine.Breaker) (engine.Thread, error) {
	e.w.bootStep("Initialize", messages.CoreInitialized)
	return e.open(e.main, b)
}

func (e *spyEngine) Finish() error {
	e.w.bootStep("Finish", messages.Initialized)
	return nil
}

func (e *spyEngine) NewInterpreter(sharedGIL bool, b engine.Breaker) (engine.Thread, error) {
	var shared *spyGIL
	if sharedGIL {
		shared = e.main.gil
	}
	in := e.newInterpreter(shared)
	in.spring("NewInterpreter")
	time.Sleep(ms)
	return e.open(in, b)
}

func (e *spyEngine) open(in *spyInterpreter, b engine.Breaker) (engine.Thread, error) {
	bare, err := e.Bare.NewInterpreter(false, b)
	in.Interpreter = bare.Interpreter()
	e.w.locked(func() { e.interpreters = append(e.interpreters, in) })
	t := in.adopt(bare, b)
	t.Attach()
	e.w.later(&e.w.atLast, func() { e.w.expect(in.ended.happened(), "lifecycle: interpreter %d never ended", in.ID()) })
	return t, err
}

func (in *spyInterpreter) adopt(bare engine.Thread, b engine.Breaker) *spyThread {
	t := &spyThread{Thread: bare, in: in, actor: b.(*threadactor.Thread), first: in.threads.Add(1) == 1, osThread: in.engine.OSThread()}
	t.role, _ = t.actor.Describe()
	t.born.mark()
	in.locked(func() { in.engine.threads = append(in.engine.threads, t) })
	return t
}

// use is for the methods that need the interpreter to be there.
func (in *spyInterpreter) use(method string) {
	in.expect(!in.ending.happened(), "breaker: %s after the interpreter began to end", method)
	in.spring(method)
}

func (in *spyInterpreter) NewThread(b engine.Breaker) (engine.Thread, error) {
	in.use("NewThread")
	bare, err := in.Interpreter.NewThread(b)
	t := in.adopt(bare, b)
	in.expect(t.role != threadactor.Visitor || in.native || in.gil.holder.Load() == nil, "gilstate: a guest was claimed off deck")
	return t, err
}

func (in *spyInterpreter) StopThreads() { in.use("StopThreads") }

func (in *spyInterpreter) Poke(mainThread bool) {
	if in.use("Poke"); mainThread {
		in.mainPoked.Store(true)
	} else {
		in.poked.Store(true)
	}
}

func (t *spyThread) Interpreter() engine.Interpreter { return t.in }

func (t *spyThread) Ring() bool {
	t.in.use("Ring")
	t.rung.Store(true)
	return !t.in.inDoorbell.Load()
}

func (t *spyThread) Relay() { t.holds("Relay") }

func (t *spyThread) Attach() {
	t.in.expect(!t.deleted.Load(), "gilstate: a deleted thread state was attached")
	t.in.expect(t.osThread == t.in.engine.OSThread(), "gilstate: a thread state moved to another OS thread")
	t.in.gil.take(t)
	t.user.Store(goid.Get())
	t.Thread.Attach()
}

func (t *spyThread) Detach() {
	t.Thread.Detach()
	t.in.gil.drop(t)
}

func (t *spyThread) holds(what string) {
	t.in.expect(t.in.gil.holder.Load() == t, "GIL: %s without it", what)
}

func (t *spyThread) forget() {
	t.in.expect(!t.deleted.Swap(true), "gilstate: a thread state was deleted twice")
	t.in.threads.Add(-1)
	t.Thread.Discard()
}

func (t *spyThread) Delete() {
	t.forget()
	t.Detach()
	t.in.spring("Delete")
}

func (t *spyThread) Discard() {
	holder := t.in.gil.holder.Load()
	t.in.expect(holder != nil && holder != t && holder.user.Load() == goid.Get(), "gilstate: a guest was retired without the GIL")
	t.in.expect(t.claimant.Load() == 0, "gilstate: a claimed guest was retired")
	t.forget()
	t.in.spring("Discard")
}

func (t *spyThread) RunExitHooks() error {
	in := t.in
	t.holds("atexit ran")
	in.expect(t.first && !in.exiting.happened(), "lifecycle: atexit ran twice, or not on the first thread")
	in.expect(in.tasks.Load() == 0 && in.threads.Load() == 1, "lifecycle: atexit ran before the interpreter had drained")
	in.checkFinalizationOrder()
	in.exiting.mark()
	in.spring("RunExitHooks")
	time.Sleep(ms)
	return nil
}

func (t *spyThread) End() error {
	in, isMain := t.in, t.in == t.in.engine.main
	in.expect(t.first && in.threads.Load() == 1, "lifecycle: the first thread was not the last to leave")
	in.expect(in.exiting.happened() && !in.ending.happened(), "lifecycle: a stage was skipped or repeated")
	in.ending.mark()
	time.Sleep(ms)
	if left, _ := in.engine.Inspect(context.Background()); isMain { // the bare engine's never fails
		in.expect(len(left) == 1, "lifecycle: the main interpreter ended before %d others", len(left)-1)
	}
	in.expect(isMain == (in.rt.Phase() == messages.Finalizing), "phases: interpreter %d ended in phase %d", in.ID(), in.rt.Phase())
	err := t.Thread.End()
	t.forget()
	t.Detach()
	in.ended.mark()
	in.engine.ended.Add(1)
	in.spring("End")
	return err
}
