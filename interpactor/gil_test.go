package interpactor

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type step int

const (
	ask   step = iota // Acquire
	grant             // the wait for Granted
	leave             // whatever lets the next one have its grant
)

type event struct {
	step   step
	thread int
}

// fifo is the GIL as it should be: a queue in which only the head has a grant.
var fifo = porcupine.Model{
	Init:  func() any { return []int(nil) },
	Equal: func(a, b any) bool { return slices.Equal(a.([]int), b.([]int)) },
	Step: func(state, input, _ any) (bool, any) {
		queue, e := slices.Clone(state.([]int)), input.(event)
		at := slices.Index(queue, e.thread)
		switch {
		case e.step == ask:
			return at < 0, append(queue, e.thread)
		case e.step == grant || at < 0:
			return at == 0, queue
		default:
			return true, slices.Delete(queue, at, at+1)
		}
	},
}

func TestTheModelRejectsBrokenHistories(t *testing.T) {
	for name, events := range map[string][]event{
		"two holders": {{ask, 0}, {grant, 0}, {ask, 1}, {grant, 1}},
		"overtaking":  {{ask, 0}, {ask, 1}, {ask, 2}, {leave, 0}, {grant, 2}},
	} {
		var history []porcupine.Operation
		for i, e := range events {
			history = append(history, porcupine.Operation{ClientId: e.thread, Input: e, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		assert.False(t, porcupine.CheckOperations(fifo, history), name)
		assert.True(t, porcupine.CheckOperations(fifo, history[:len(history)-1]), name)
	}
}

// lockedBare claims a native lock, so its scout finds every lock vacant at once.
type lockedBare struct{ engine.Bare }

func (*lockedBare) NativeLock() bool { return true }

// spawn starts an interpreter under a stand-in for the runtime actor.
func spawn(t *testing.T, eng engine.Engine) *Client {
	var client *Client
	system := actors.NewSystem(slog.Default())
	system.SpawnRoot(actor.ReceiveFunc(func(ctx actor.Context) {
		switch ctx.Message().(type) {
		case *actor.Started:
			client = Spawn(ctx, Config{
				System: system, Engine: eng, Life: context.Background(), SwitchInterval: 50 * time.Microsecond, Create: eng.Initialize,
			})
		case *actor.Terminated:
			_ = client.Ended()
		}
	}))
	require.NoError(t, client.WaitOpen(t.Context(), t.Context()))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		require.NoError(t, client.Close(ctx))
		system.Wait()
		assert.Equal(t, 1, system.Live(), "only the stand-in")
	})
	return client
}

// recorder builds a history on a logical clock.
type recorder struct {
	clock atomic.Int64
	mu    sync.Mutex
	ops   []porcupine.Operation
}

// record keeps the operation if it succeeds.
func (r *recorder) record(e event, operation func() bool) bool {
	call := r.clock.Add(1)
	ok := operation()
	op := porcupine.Operation{ClientId: e.thread, Input: e, Call: call, Return: r.clock.Add(1)}
	if ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ops = append(r.ops, op)
	}
	return ok
}

func TestGILHistoriesAreLinearizable(t *testing.T) {
	const threads, turns = 6, 300
	for name, eng := range map[string]engine.Engine{"the grant is the lock": new(engine.Bare), "the grant is the deck": new(lockedBare)} {
		t.Run(name, func(t *testing.T) {
			client := spawn(t, eng)
			var history recorder
			var crossed atomic.Int64
			var wg sync.WaitGroup
			for thread := range threads {
				send := func(s step, msg any) {
					history.record(event{s, thread}, func() bool { client.Send(msg); return true })
				}
				wg.Go(func() {
					random := rand.New(rand.NewPCG(1, uint64(thread)))
					dawdle := func() {
						for range random.IntN(4) {
							runtime.Gosched()
						}
					}
					for range turns {
						for range random.IntN(4) * threads { // so that the queue is often short
							runtime.Gosched()
						}
						w := messages.NewWaiter(random.IntN(2) == 0)
						send(ask, messages.Acquire{Waiter: w})
						if random.IntN(3) == 0 { // a cancellation, which the grant may cross
							dawdle()
							send(leave, messages.Withdraw{Waiter: w})
							crossed.Add(int64(len(w.Granted)))
							continue
						}
						if !history.record(event{grant, thread}, func() bool {
							select {
							case <-w.Granted:
								return true
							case <-time.After(time.Minute):
								return false
							}
						}) {
							t.Error("a grant was lost")
							return
						}
						dawdle()
						if eng.NativeLock() {
							send(leave, messages.Acquired{})
							dawdle()
							client.Send(messages.Release{})
						} else {
							client.Send(messages.Acquired{})
							dawdle()
							send(leave, messages.Release{})
						}
					}
				})
			}
			wg.Wait()
			t.Logf("%d operations, %d withdrawals that crossed a grant", len(history.ops), crossed.Load())
			assert.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(fifo, history.ops, time.Minute))
		})
	}
}

func TestWithdrawThatCrossesItsGrantPassesItOn(t *testing.T) {
	client := spawn(t, new(engine.Bare))
	late, next := messages.NewWaiter(false), messages.NewWaiter(false)
	client.Send(messages.Acquire{Waiter: late})
	client.Send(messages.Acquire{Waiter: next})
	<-late.Granted
	assert.Empty(t, next.Granted)
	client.Send(messages.Withdraw{Waiter: late})
	<-next.Granted
	client.Send(messages.Withdraw{Waiter: next})
}
