package actors

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type job struct {
	Slot
	run func()
}

type jobWorker struct{}

func (jobWorker) Prepare()  {}
func (jobWorker) Idle(bool) {}

func (jobWorker) Receive(ctx actor.Context) {
	if j, ok := ctx.Message().(*job); ok && j.Begin() {
		j.run()
		j.Finish()
	}
}

// serve starts workers on a queue, and returns a function that requests a job.
func serve(t *testing.T, workers, capacity int) func(ctx context.Context, run func()) error {
	system := NewSystem(slog.Default())
	queue, gate := newQueue(system, capacity, 1), NewGate(context.Background())
	root := system.SpawnRoot(actor.ReceiveFunc(func(ctx actor.Context) {
		if _, ok := ctx.Message().(*actor.Started); ok {
			for range workers {
				system.SpawnPinned(ctx, jobWorker{}, queue)
			}
		}
	}))
	t.Cleanup(func() {
		root.Send(&actor.PoisonPill{})
		system.Wait()
		assert.Zero(t, system.Live())
	})
	return func(ctx context.Context, run func()) error {
		j := &job{run: run}
		return queue.Request(ctx, gate.Life, 1, j, &j.Slot)
	}
}

func TestEveryRequestIsAnsweredTruthfully(t *testing.T) {
	for _, shape := range [][2]int{{1, 2}, {3, 2}, {1, ringCapacity}, {3, ringCapacity}} {
		request := serve(t, shape[0], shape[1])
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				for i := range 300 {
					ctx, cancel := context.WithCancel(t.Context())
					if i%3 == 0 {
						go cancel()
					}
					var runs atomic.Int32
					var refused atomic.Bool
					err := request(ctx, func() {
						assert.False(t, refused.Load(), "it ran after ErrNotRun")
						runs.Add(1)
					})
					cancel()
					switch {
					case err == nil:
						assert.EqualValues(t, 1, runs.Load())
					case assert.ErrorIs(t, err, context.Canceled) && errors.Is(err, messages.ErrNotRun):
						refused.Store(true)
						assert.Zero(t, runs.Load())
					}
				}
			})
		}
		wg.Wait()
	}
}

func TestAFullQueueMakesSendersWaitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		request, free := serve(t, 1, 2), make(chan struct{})
		var order []int
		var wg sync.WaitGroup
		impatient, giveUp := context.WithCancel(t.Context())
		for i := range 7 {
			wg.Go(func() {
				if i == 4 {
					assert.ErrorIs(t, request(impatient, nil), messages.ErrNotRun)
					return
				}
				assert.NoError(t, request(t.Context(), func() { <-free; order = append(order, i) }))
			})
			synctest.Wait()
		}
		giveUp()
		synctest.Wait()
		close(free)
		wg.Wait()
		assert.Equal(t, []int{0, 1, 2, 3, 5, 6}, order)
	})
}

func TestNoRequestWaitsBehindABlockedWorker(t *testing.T) {
	const workers = 4
	request := serve(t, workers, ringCapacity)
	for range 200 {
		var arrived, wg sync.WaitGroup
		arrived.Add(workers)
		for range workers {
			wg.Go(func() { assert.NoError(t, request(t.Context(), func() { arrived.Done(); arrived.Wait() })) })
		}
		wg.Wait()
	}
}

func TestInlineActorHandlesOneMessageAtATimeInOrder(t *testing.T) {
	const senders, each = 8, 2000
	var next [senders]int // unguarded: the race detector checks the exclusion
	ref := NewSystem(slog.Default()).SpawnRoot(actor.ReceiveFunc(func(ctx actor.Context) {
		if msg, ok := ctx.Message().([2]int); ok {
			assert.Equal(t, next[msg[0]], msg[1])
			if next[msg[0]]++; msg[1]%64 == 0 {
				runtime.Gosched() // let a backlog form
			}
		}
	}))
	var wg sync.WaitGroup
	for sender := range senders {
		wg.Go(func() {
			for i := range each {
				ref.Send([2]int{sender, i})
			}
		})
	}
	wg.Wait()
	for _, handled := range next {
		assert.Equal(t, each, handled)
	}
}

func TestGateReportsEmptyOnce(t *testing.T) {
	outer := NewGate(t.Context())
	inner := outer.Inner()
	require.NoError(t, inner.Enter(t.Context()))
	reports := 0
	outer.Shut(func() { reports++ })
	assert.ErrorIs(t, inner.Enter(t.Context()), messages.ErrClosed)
	assert.Zero(t, reports)
	inner.Leave()
	assert.ErrorIs(t, outer.Enter(t.Context()), messages.ErrClosed)
	assert.Equal(t, 1, reports)
}

func TestOnceMayBeCalledFromItself(t *testing.T) {
	calls := 0
	var once func()
	once = Once(func() {
		calls++
		once()
	})
	once()
	once()
	assert.Equal(t, 1, calls)
}
