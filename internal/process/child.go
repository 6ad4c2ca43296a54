package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// answerWithin bounds a question that needs no GIL. Only a stopped process takes longer.
const answerWithin = time.Second

// verdictWithin is how long a Raise outlasts its context, to learn whether it was in time.
const verdictWithin = 250 * time.Millisecond

// Child is one child process, and its interpreter. Any goroutine may use it.
type Child struct {
	engine.Dropped
	family *Family
	id     int64
	opts   Options
	cmd    *exec.Cmd
	link   *wire.Link
	first  *thread
	// freeThreaded is set before the child starts.
	freeThreaded bool
	// lock is the host's side of the GIL.
	lock    chan struct{}
	started <-chan *wire.Frame
	// inspecting is held while an Inspect is unanswered.
	inspecting chan struct{}

	// life ends once the process is gone, and stopping once its own threads are to exit.
	life, stopping context.Context
	stop           func()
	// gone is closed when nothing is left of it.
	gone chan struct{}
	// watched is set while its death would be a failure of the interpreter.
	watched atomic.Bool
	killed  atomic.Pointer[CrashError]

	// tasksInGo counts the callbacks that may be holding up the event loop.
	tasksInGo atomic.Int64
	// callbacks shows the race detector that they come before what the child says next.
	callbacks atomic.Uint64

	lastNumber atomic.Uint64
	threads    sync.Map // of *thread, by number
	lanes      sync.Map // the keys are *wire.Lane
	// What the child refers to, by number.
	functions, origins, cargoes, requests sync.Map
}

// ID implements engine.Interpreter.
func (c *Child) ID() int64 { return c.id }

// LeavesObjects implements engine.Untidy.
func (c *Child) LeavesObjects() bool { return c.freeThreaded }

// Poke implements engine.Interpreter. A pending call gets a thread of its own here.
func (*Child) Poke(bool) {}

// NewThread implements engine.Interpreter.
func (c *Child) NewThread(b engine.Breaker) (engine.Thread, error) { return c.newThread(b), nil }

func (c *Child) newThread(b engine.Breaker) *thread {
	t := &thread{c: c, breaker: b, number: c.lastNumber.Add(1)}
	t.lane = sync.OnceValues(func() (*wire.Lane, error) {
		lane, err := c.link.OpenLane(t.number)
		if err == nil {
			t.opened.Store(c.keep(lane))
		}
		return lane, err
	})
	t.opening = sync.OnceValue(func() <-chan struct{} {
		over := make(chan struct{})
		go func() {
			defer close(over)
			_, _ = t.lane() // whoever uses it gets the error
		}()
		return over
	})
	c.threads.Store(t.number, t)
	return t
}

// keep has lane hung up when the child dies, since what it forked may keep the other end.
func (c *Child) keep(lane *wire.Lane) *wire.Lane {
	if c.lanes.Store(lane, nil); c.life.Err() != nil {
		lane.Hangup()
	}
	return lane
}

func (c *Child) hangup(lane *wire.Lane) {
	lane.Hangup()
	c.lanes.Delete(lane)
}

// StopThreads implements engine.Interpreter. A child that does not end soon is killed.
func (c *Child) StopThreads() {
	c.stop()
	go func() {
		const exitHooks = time.Second // as in process
		select {
		case <-c.life.Done():
		case <-time.After(exitHooks + c.opts.KillAfter):
			c.killStuck("it did not end after Close had given up waiting")
		}
	}()
}

func (c *Child) open(ctx context.Context) error {
	reply, err := actors.Await(ctx, c.life, c.started)
	if err != nil && ctx.Err() == nil && len(c.started) > 0 { // it said why before it exited
		reply, err = <-c.started, nil
	}
	if err == nil {
		err = c.failure(reply)
	}
	if err == nil {
		_, err = c.first.lane()
	}
	if c.watched.Store(err == nil); err == nil && c.life.Err() != nil {
		err = context.Cause(c.life)
	}
	if err != nil {
		return fmt.Errorf("pyhost: starting a child process: %w", err)
	}
	return nil
}

func (c *Child) ask(ctx context.Context, f *wire.Frame) (*wire.Frame, error) {
	reply, err := c.link.Ask(ctx, c.life, f)
	if err != nil {
		return nil, err
	}
	return reply, c.failure(reply)
}

// failure returns a reply's error, with the host's own errors back in it.
func (c *Child) failure(reply *wire.Frame) error {
	return reply.Err(func(number uint64) error {
		found, _ := c.origins.Load(number)
		err, _ := found.(error)
		return err
	})
}

// Raise is interpactor.Client.Interrupt for the child's threads.
func (c *Child) Raise(ctx context.Context, number uint64, class string) error {
	if t, ok := c.threads.Load(number); ok {
		// Without a lane, the child says that it has no such thread.
		if _, err := actors.Await(ctx, c.life, t.(*thread).opening()); err != nil {
			return messages.NotRun(err)
		}
	}
	f := &wire.Frame{Kind: wire.Raise, Ref: number, Text: []byte(class)}
	answer, err := c.link.Offer(ctx, c.life, f)
	if err != nil {
		return messages.NotRun(err)
	}
	reply, err := actors.Await(ctx, c.life, answer)
	if err == nil {
		return c.failure(reply)
	}
	// Only the child knows whether it was in time.
	c.link.Withdraw(f)
	briefly, cancel := context.WithTimeout(context.Background(), verdictWithin)
	defer cancel()
	if reply, lost := actors.Await(briefly, c.life, answer); lost == nil {
		if failure := c.failure(reply); failure == nil {
			return nil
		} else if errors.Is(failure, messages.ErrNotRun) {
			return messages.NotRun(err)
		}
	}
	return messages.MayHaveRun(err)
}

// Freeze implements engine.Freezer.
func (c *Child) Freeze(life context.Context) (thaw func()) {
	f := &wire.Frame{Kind: wire.Pause}
	answer, err := c.link.Offer(life, c.life, f)
	if err != nil {
		return func() {}
	}
	_, _ = actors.Await(life, c.life, answer) // it fails only if the interpreter is going
	return func() { c.link.Withdraw(f) }
}

// inspect returns nil if the child does not answer in time. It has one question open at
// most, on a goroutine of its own: questions to a stopped child would fill its link.
func (c *Child) inspect(ctx context.Context) (states []engine.ThreadState) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if actors.Offer(ctx, c.life, c.inspecting, struct{}{}) != nil {
		return nil
	}
	answer := make(chan *wire.Frame, 1)
	go func() {
		defer func() { <-c.inspecting }()
		reply, _ := c.link.Ask(c.life, c.life, &wire.Frame{Kind: wire.Inspect}) // it is nil if the child has died
		answer <- reply
	}()
	reply, _ := actors.Await(ctx, c.life, answer)
	if reply == nil || reply.Failure() != nil {
		return nil
	}
	threads, _ := wire.Unpack[[]wire.Thread](reply.Data)
	for _, t := range threads {
		if own, ok := c.threads.Load(t.Lane); ok {
			t.ID, t.Breaker = t.Lane, own.(*thread).breaker
		}
		states = append(states, t.ThreadState)
	}
	return states
}

// end closes the child's runtime, and waits for the process.
func (c *Child) end() error {
	defer c.reap()
	c.watched.Store(false)
	c.Dropped.Close() //nolint:staticcheck // c.Close would read as closing the child
	if c.stop(); c.life.Err() != nil {
		return nil // the interpreter has had that error
	}
	c.first.Delete()
	overdue := time.AfterFunc(actors.StuckAfter-time.Second, func() { c.killStuck("it did not finalize") })
	defer overdue.Stop()
	answer := c.link.Post(&wire.Frame{Kind: wire.Close})
	<-c.life.Done()
	select {
	case reply := <-answer:
		return c.failure(reply)
	default:
		return context.Cause(c.life)
	}
}

func (c *Child) reap() { <-c.gone }

// claim is for a cargo that goes to the child.
func (c *Child) claim(cargo *codec.Cargo) error {
	if cargo == nil {
		return nil
	}
	if err := cargo.Claim(c); err != nil {
		return err
	}
	if cargo.Lends {
		cargo.Unload(0)
		return fmt.Errorf("pyhost: a child process shares no memory, so it cannot take a Loan; pass the slice: %w", errors.ErrUnsupported)
	}
	return nil
}
