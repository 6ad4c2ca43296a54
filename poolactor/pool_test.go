package poolactor_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/runtimeactor"
	"github.com/pyhost/pyhost/threadactor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errBroken = errors.New("broken")
	errCrash  = errors.New("crash")
)

// rig is a pool on the bare engine.
type rig struct {
	*testing.T
	*poolactor.Client
	rt     *runtimeactor.Client
	recipe *messages.Recipe
	broken atomic.Bool
	starts atomic.Int64
	log    bytes.Buffer
}

func newRig(t *testing.T, cfg poolactor.Config, threads int) *rig {
	r := &rig{T: t}
	r.rt = runtimeactor.Spawn(new(engine.Bare), 5*time.Millisecond, slog.New(slog.NewTextHandler(&r.log, nil)))
	require.NoError(t, r.rt.Advance(t.Context(), messages.Initialized))
	r.recipe = &messages.Recipe{Threads: threads, Start: func(ctx context.Context) (any, error) {
		if r.starts.Add(1); r.broken.Load() {
			return nil, errBroken
		}
		in, err := r.rt.Create(ctx, messages.Create{})
		if err != nil {
			return nil, err
		}
		in.Send(messages.Resize{Threads: threads})
		return in, nil
	}}
	r.recipe.Close = func(ctx context.Context, in any) error { return in.(*interpactor.Client).Close(ctx) }
	cfg.StuckAfter, cfg.Backoff, cfg.StartTimeout = 3*time.Second, time.Second, time.Minute
	var err error
	r.Client, err = r.rt.NewPool(t.Context(), cfg)
	require.NoError(t, err)
	require.NoError(t, r.Reload(t.Context(), r.recipe))
	return r
}

func (r *rig) finish() {
	if err := r.rt.Close(context.Background()); !errors.Is(err, errCrash) {
		assert.NoError(r, err)
	}
	assert.Zero(r, r.rt.System.Live())
}

func inBubble(t *testing.T, cfg poolactor.Config, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, cfg, 1)
		defer r.finish()
		test(r)
	})
}

type submitter = func(context.Context, *threadactor.Call) error

func (r *rig) by(route poolactor.Route) submitter {
	return func(ctx context.Context, c *threadactor.Call) error { return r.Submit(ctx, route, c) }
}

func (r *rig) anyone() submitter { return r.by(poolactor.Route{}) }

func (r *rig) do(ctx context.Context, submit submitter, fn func(*threadactor.Home)) error {
	c := r.NewCall()
	c.Func = func(entry any) error {
		fn(entry.(*threadactor.Entry).Home())
		return nil
	}
	return submit(ctx, c)
}

func (r *rig) who(submit submitter) (home *threadactor.Home) {
	require.NoError(r, r.do(r.Context(), submit, func(h *threadactor.Home) { home = h }))
	return home
}

// launch returns once the call is running or waiting.
func (r *rig) launch(ctx context.Context, submit submitter, fn func(*threadactor.Home)) <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.do(ctx, submit, fn) }()
	synctest.Wait()
	return done
}

// stick leaves a cancelled call running until free is called.
func (r *rig) stick(submit submitter) (free func()) {
	ctx, cancel := context.WithCancel(r.Context())
	release := make(chan struct{})
	done := r.launch(ctx, submit, func(*threadactor.Home) { <-release })
	cancel()
	require.ErrorIs(r, <-done, messages.ErrMayHaveRun)
	return func() { close(release) }
}

func nothing(*threadactor.Home) {}
func crash(h *threadactor.Home) { h.Actor.Send(messages.Failed{Cause: errCrash}) }

func (r *rig) settled() poolactor.Stats {
	time.Sleep(10 * time.Millisecond)
	return r.Stats()
}

func TestDeathMovesQueuedCallsAndRepeatsNone(t *testing.T) {
	for _, keyed := range []bool{false, true} {
		inBubble(t, poolactor.Config{Size: 1}, func(r *rig) {
			submit := r.anyone()
			if keyed {
				submit = r.by(r.Key("k"))
			}
			victim, release, runs := r.who(submit), make(chan struct{}), 0
			running := r.launch(r.Context(), submit, func(*threadactor.Home) { runs++; <-release })
			var heir *threadactor.Home
			queued := r.launch(r.Context(), submit, func(h *threadactor.Home) { heir = h })
			began := time.Now()
			crash(victim)
			err := <-running
			require.ErrorIs(r, err, messages.ErrMayHaveRun)
			require.ErrorIs(r, err, errCrash)
			require.NoError(r, <-queued)
			assert.Zero(r, time.Since(began))
			close(release)
			assert.True(r, victim != heir)
			assert.Equal(r, poolactor.Stats{Size: 1, Serving: 1, Lost: 1, LastError: errCrash}, r.settled())
			assert.Equal(r, 1, runs)
		})
	}
}

func TestBackoffLimitAndRevival(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxRestarts: 3}, func(r *rig) {
		r.broken.Store(true)
		crash(r.who(r.anyone()))
		began := time.Now()
		for _, done := range []<-chan error{r.launch(r.Context(), r.anyone(), nothing), r.launch(r.Context(), r.by(r.Key("k")), nothing)} {
			err := <-done
			require.ErrorIs(r, err, poolactor.ErrDown)
			require.ErrorIs(r, err, errBroken)
			require.ErrorIs(r, err, messages.ErrNotRun)
		}
		assert.Equal(r, (1+2+4)*time.Second, time.Since(began))
		time.Sleep(time.Hour)
		assert.EqualValues(r, 1+1+3, r.starts.Load())
		_, err := r.Lease(r.Context())
		require.ErrorIs(r, err, poolactor.ErrDown)

		require.ErrorIs(r, r.Resize(r.Context(), 1), errBroken)
		r.broken.Store(false)
		require.NoError(r, r.Resize(r.Context(), 1))
		r.who(r.anyone())
	})
}

func TestKeysFallOverWhileStartsFail(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 2, MaxRestarts: 8}, func(r *rig) {
		keyed := r.by(r.Key("k"))
		victim, began := r.who(keyed), time.Now()
		r.broken.Store(true)
		crash(victim)
		assert.True(r, victim != r.who(keyed))
		assert.Zero(r, time.Since(began))
	})
}

func TestAbandonedAreBounded(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxAbandoned: 2}, func(r *rig) {
		free := r.stick(r.anyone())
		time.Sleep(2 * time.Second)
		free()
		time.Sleep(time.Minute)
		assert.Zero(r, r.settled().Lost, "it ended in time")

		frees := []func(){r.stick(r.anyone())}
		r.who(r.by(r.Key("k")))
		frees = append(frees, r.stick(r.by(r.Key("k"))))
		lease, err := r.Lease(r.Context())
		require.NoError(r, err)
		frees = append(frees, r.stick(lease.Submit))
		lease.Release()

		err = r.do(r.Context(), r.anyone(), nothing)
		require.ErrorIs(r, err, poolactor.ErrDown)
		require.ErrorIs(r, err, messages.ErrStuck)
		assert.Equal(r, 3, r.settled().Abandoned)

		frees[0]()
		assert.Equal(r, 2, r.settled().Abandoned)
		r.who(r.anyone())
		require.ErrorIs(r, r.Close(r.Context()), messages.ErrStuck)
		require.ErrorIs(r, r.rt.Close(r.Context()), messages.ErrStuck)
		frees[1]()
		frees[2]()
	})
}

func TestAgeKeepsTheOldUntilTheNewIsReady(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxAge: time.Hour, MaxRestarts: 8}, func(r *rig) {
		first := r.who(r.anyone())
		r.broken.Store(true)
		time.Sleep(time.Hour + 2*time.Second)
		assert.True(r, first == r.who(r.anyone()))
		r.broken.Store(false)
		time.Sleep(2 * time.Second)
		assert.True(r, first != r.who(r.anyone()))
		assert.Equal(r, poolactor.Stats{Size: 1, Serving: 1, Recycled: 1, LastError: errBroken}, r.settled())
	})
}

func TestSparesTakeOverWithoutAStart(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, Spares: 2}, func(r *rig) {
		r.broken.Store(true)
		crash(r.who(r.anyone()))
		r.who(r.anyone())
		require.NoError(r, r.Resize(r.Context(), 2))
		assert.Equal(r, 2, r.settled().Serving)
	})
}

func TestLeaseIsExclusive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, poolactor.Config{Size: 1, MaxInFlight: 4}, 2)
		defer r.finish()
		lease, err := r.Lease(r.Context())
		require.NoError(r, err)
		ctx, cancel := context.WithTimeout(r.Context(), time.Hour)
		defer cancel()
		_, err = r.Lease(ctx)
		require.ErrorIs(r, err, context.DeadlineExceeded)

		var waiting []<-chan error
		for _, submit := range []submitter{r.anyone(), r.anyone(), r.by(r.Key("k"))} {
			waiting = append(waiting, r.launch(r.Context(), submit, nothing))
		}
		require.ErrorIs(r, r.do(r.Context(), r.anyone(), nothing), interpactor.ErrQueueFull)
		r.who(lease.Submit)
		assert.Equal(r, 4, r.settled().InFlight)
		lease.Release()
		lease.Release()
		for _, done := range waiting {
			require.NoError(r, <-done)
		}
		require.ErrorIs(r, r.do(r.Context(), lease.Submit, nothing), messages.ErrClosed)
	})
}

func TestCloseDrainsAndStartsNothing(t *testing.T) {
	for _, whole := range []bool{false, true} {
		inBubble(t, poolactor.Config{Size: 1, MaxCalls: 2}, func(r *rig) {
			release, closed := make(chan struct{}), make(chan error)
			running := r.launch(r.Context(), r.anyone(), func(*threadactor.Home) { <-release })
			queued, beyond := r.launch(r.Context(), r.anyone(), nothing), r.launch(r.Context(), r.anyone(), nothing)
			closer, actors := r.Close, 3
			if whole {
				closer, actors = r.rt.Close, 0
			}
			go func() { closed <- closer(r.Context()) }()
			time.Sleep(time.Hour)
			require.ErrorIs(r, r.do(r.Context(), r.anyone(), nothing), messages.ErrClosed)
			close(release)
			require.NoError(r, errors.Join(<-running, <-queued, <-closed))
			require.ErrorIs(r, <-beyond, messages.ErrClosed)
			assert.EqualValues(r, 1, r.starts.Load())
			assert.Equal(r, actors, r.rt.System.Live(), "the runtime, the main interpreter and its thread")
		})
	}
}

func TestCloseThatGivesUp(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 2}, func(r *rig) {
		lease, err := r.Lease(r.Context())
		require.NoError(r, err)
		defer lease.Release()
		release := make(chan struct{})
		running := r.launch(r.Context(), r.anyone(), func(*threadactor.Home) { <-release })
		queued := r.launch(r.Context(), r.anyone(), nothing)
		ctx, cancel := context.WithTimeout(r.Context(), time.Hour)
		defer cancel()
		require.ErrorIs(r, r.Close(ctx), context.DeadlineExceeded)
		require.ErrorIs(r, <-running, messages.ErrMayHaveRun)
		require.ErrorIs(r, <-queued, messages.ErrNotRun)
		close(release)
		require.NoError(r, r.Close(r.Context()))
	})
}

// This one is in real time, for the sake of the spinning.
func TestEveryCallRunsAtMostOnceUnderChurn(t *testing.T) {
	const maxCalls = 50
	r := newRig(t, poolactor.Config{Size: 3, Spares: 1, MaxCalls: maxCalls, MaxRestarts: 100, MaxAbandoned: 100}, 2)
	defer r.finish()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var served sync.Map
	var callers sync.WaitGroup
	for caller := range 12 {
		callers.Go(func() {
			for range 500 {
				submit, end := r.anyone(), func() {}
				switch caller % 4 {
				case 0:
					submit = r.by(r.Key(strconv.Itoa(rand.N(5))))
				case 1:
					lease, err := r.Lease(ctx)
					if err != nil {
						assert.ErrorIs(t, err, errCrash)
						continue
					}
					submit, end = lease.Submit, lease.Release
				}
				var runs atomic.Int32
				err := r.do(ctx, submit, func(h *threadactor.Home) {
					assert.EqualValues(t, 1, runs.Add(1))
					n, _ := served.LoadOrStore(h, new(atomic.Int32))
					assert.LessOrEqual(t, n.(*atomic.Int32).Add(1), int32(maxCalls))
					if rand.N(100) == 0 {
						crash(h)
					}
				})
				end()
				switch {
				case err == nil:
					assert.EqualValues(t, 1, runs.Load())
				case errors.Is(err, messages.ErrNotRun):
					assert.Zero(t, runs.Load())
					assert.Equal(t, 1, caller%4, "only a lease cannot move: %v", err)
				default:
					assert.ErrorIs(t, err, errCrash)
				}
				if rand.N(300) == 0 {
					assert.NoError(t, errors.Join(r.Resize(ctx, 1+rand.N(4)), r.Reload(ctx, r.recipe)))
				}
			}
		})
	}
	callers.Wait()
}

func TestAMemberThatIsClosedIsReplaced(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1}, func(r *rig) {
		first := r.who(r.anyone())
		first.Actor.Send(messages.Close{Until: messages.Ended})
		assert.True(r, first != r.who(r.by(r.Key("k"))))
		assert.Equal(r, poolactor.Stats{Size: 1, Serving: 1}, r.settled())
	})
}

func TestARetiredMemberThatCannotCloseIsAbandoned(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxAbandoned: 1}, func(r *rig) {
		release := make(chan struct{})
		hook := func(any) error { <-release; return nil }
		r.who(r.anyone()).Actor.Send(messages.AtExit{Hook: hook, Reply: make(chan error, 1)})
		// A call that is merely long is given all the time it needs.
		long := r.launch(r.Context(), r.anyone(), func(*threadactor.Home) { time.Sleep(time.Hour) })
		require.NoError(r, r.Reload(r.Context(), r.recipe))
		require.NoError(r, <-long)
		assert.Equal(r, 1, r.settled().Retiring)
		time.Sleep(11 * 3 * time.Second)
		assert.Equal(r, 1, r.settled().Abandoned)
		close(release)
		assert.Equal(r, poolactor.Stats{Size: 1, Serving: 1}, r.settled())
	})
}

func TestAStartThatHangsTimesOut(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1}, func(r *rig) {
		recipe := *r.recipe
		recipe.Start = func(ctx context.Context) (any, error) {
			if r.broken.Load() {
				<-ctx.Done()
			}
			return r.recipe.Start(ctx)
		}
		require.NoError(r, r.Reload(r.Context(), &recipe))
		r.broken.Store(true)
		began := time.Now()
		crash(r.who(r.anyone()))
		require.ErrorIs(r, r.do(r.Context(), r.anyone(), nothing), poolactor.ErrDown)
		assert.Equal(r, time.Minute, time.Since(began))
	})
}

func TestAGoexitOrPanicIsAnsweredOnce(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1}, func(r *rig) {
		first := r.who(r.anyone())
		require.ErrorIs(r, r.do(r.Context(), r.anyone(), func(*threadactor.Home) { runtime.Goexit() }), messages.ErrMayHaveRun)
		require.ErrorContains(r, r.do(r.Context(), r.anyone(), func(*threadactor.Home) { panic("oops") }), "oops")
		assert.True(r, first == r.who(r.anyone()))
	})
}

// With deadlines that end at any point of a call, every pin must still be undone.
func TestCancellationsLeaveNoPin(t *testing.T) {
	r := newRig(t, poolactor.Config{Size: 2, MaxCalls: 200}, 2)
	defer r.finish()
	var callers sync.WaitGroup
	for caller := range 9 {
		callers.Go(func() {
			for range 1000 {
				ctx, cancel := context.WithTimeout(t.Context(), rand.N(300*time.Microsecond))
				c := r.NewCall()
				c.Cargo, c.Func = "so that it pins", func(any) error { return nil }
				route := []poolactor.Route{{}, r.Key("k")}[caller%2]
				if caller%3 == 0 {
					if lease, err := r.Lease(ctx); err == nil {
						lease.Release()
					}
				} else if err := r.Submit(ctx, route, c); err == nil {
					c.Done()
					r.FreeCall(c)
				} else {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
				}
				cancel()
			}
		})
	}
	callers.Wait()
	require.NoError(t, r.Reload(t.Context(), r.recipe))
	require.Eventually(t, func() bool { s := r.Stats(); return s.Retiring+s.InFlight == 0 }, 10*time.Second, time.Millisecond)
	assert.Zero(t, r.Stats().Lost)
}

func TestAReloadTakesNoCallsPlace(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxInFlight: 1}, func(r *rig) {
		old, recipe := r.who(r.anyone()), *r.recipe
		recipe.Start = func(ctx context.Context) (any, error) {
			assert.NoError(r, r.do(ctx, r.anyone(), func(h *threadactor.Home) { assert.True(r, h == old) }))
			return r.recipe.Start(ctx)
		}
		require.NoError(r, r.Reload(r.Context(), &recipe))
	})
}

func TestALostMemberIsLogged(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1}, func(r *rig) {
		r.who(r.anyone()).Actor.Send(messages.Failed{Cause: errCrash})
		synctest.Wait()
		assert.Contains(r, r.log.String(), `lost an interpreter" interpreter=1 error=crash`)
	})
}

func TestAStartThatIsStuckCountsAsAbandoned(t *testing.T) {
	inBubble(t, poolactor.Config{Size: 1, MaxRestarts: 8}, func(r *rig) {
		free, start := make(chan struct{}), r.recipe.Start
		defer synctest.Wait() // or Close could still find them stuck
		defer close(free)
		r.recipe.Start = func(ctx context.Context) (any, error) {
			started, err := start(ctx)
			require.NoError(r, err)
			in := started.(*interpactor.Client)
			err = r.do(ctx, in.Submit, func(*threadactor.Home) { <-free })
			return in, errors.Join(err, in.Close(ctx))
		}
		require.ErrorIs(r, r.Resize(r.Context(), 2), context.DeadlineExceeded)
		time.Sleep(time.Hour)
		assert.Equal(r, 2, r.Stats().Abandoned, "the second began before the first was given up")
		assert.EqualValues(r, 3, r.starts.Load(), "none starts beyond MaxAbandoned")
	})
}
