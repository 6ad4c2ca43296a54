package runtimeactor

import (
	"bytes"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// poison is outside every protocol, so its receiver panics.
type poison struct{}

func do(t *testing.T, in *interpactor.Client, fn func(*threadactor.Entry) error) (*threadactor.Call, error) {
	call := in.Home().NewCall()
	call.Func = func(entry any) error { return fn(entry.(*threadactor.Entry)) }
	return call, in.Submit(t.Context(), call)
}

func nothing(*threadactor.Entry) error { return nil }

func TestAPanicFailsEverythingInFlight(t *testing.T) {
	for _, victim := range []string{"thread", "interpreter", "main interpreter", "runtime"} {
		t.Run(victim, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, log := t.Context(), new(bytes.Buffer)
				rt := Spawn(new(engine.Bare), time.Hour, slog.New(slog.NewTextHandler(log, nil)))
				require.NoError(t, rt.Advance(ctx, messages.Initialized))
				in, err := rt.Create(ctx, messages.Create{})
				require.NoError(t, err)
				neighbour, err := rt.Create(ctx, messages.Create{})
				require.NoError(t, err)
				first, err := do(t, in, nothing)
				require.NoError(t, err)

				// A guest holds the GIL, with a call and an Ensure waiting behind it.
				errs, free := make(chan error, 3), make(chan struct{})
				go func() {
					entry, err := in.Ensure(ctx)
					assert.NoError(t, err)
					<-free
					errs <- entry.Checkpoint(ctx)
					assert.NoError(t, entry.Release())
				}()
				synctest.Wait()
				go func() { _, err := in.Ensure(ctx); errs <- err }()
				if victim == "thread" { // while it is free to read its mailbox
					synctest.Wait()
					first.Worker.Send(poison{})
				}
				go func() { _, err := do(t, in, nothing); errs <- err }()
				synctest.Wait()

				if send := map[string]func(any){"interpreter": in.Send, "main interpreter": rt.Main.Send, "runtime": rt.Send}[victim]; send != nil {
					send(poison{})
				}
				for range 2 {
					err := <-errs
					assert.ErrorIs(t, err, messages.ErrFailed)
					assert.ErrorIs(t, err, messages.ErrNotRun)
				}
				synctest.Wait()
				close(free)
				assert.ErrorIs(t, <-errs, messages.ErrFailed, "the holder learns at its checkpoint")

				_, err = do(t, neighbour, nothing)
				if victim == "thread" || victim == "interpreter" {
					assert.NoError(t, err)
					assert.ErrorIs(t, in.Close(ctx), messages.ErrFailed)
					assert.NoError(t, rt.Close(ctx))
				} else {
					assert.ErrorIs(t, err, messages.ErrFailed)
					assert.ErrorIs(t, rt.Close(ctx), messages.ErrFailed)
				}
				assert.Zero(t, rt.System.Live())
				assert.Contains(t, log.String(), "actors.Unhandled", "the log has the panic's stack")
			})
		})
	}
}

func TestClosingAFailedLeaseIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		rt := Spawn(new(engine.Bare), time.Hour, slog.New(slog.DiscardHandler))
		require.NoError(t, rt.Advance(ctx, messages.Initialized))
		lease, err := rt.Create(ctx, messages.Create{Main: true})
		require.NoError(t, err)
		entry, err := lease.Ensure(ctx)
		require.NoError(t, err)
		rt.Send(poison{})
		closed := make(chan error)
		go func() { closed <- lease.Close(ctx) }()
		assert.ErrorIs(t, <-closed, messages.ErrStuck)
		require.NoError(t, entry.Release())
		assert.NoError(t, lease.Close(ctx))
		assert.ErrorIs(t, rt.Close(ctx), messages.ErrFailed)
	})
}

type brokenEngine struct{ engine.Bare }

func (*brokenEngine) NewInterpreter(shared bool, _ engine.Breaker) (engine.Thread, error) {
	if shared {
		panic("no interpreter today")
	}
	return nil, assert.AnError
}

func TestAnInterpreterThatCannotStartLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		rt := Spawn(new(brokenEngine), time.Hour, slog.New(slog.DiscardHandler))
		require.NoError(t, rt.Advance(ctx, messages.Initialized))
		_, err := rt.Create(ctx, messages.Create{})
		assert.ErrorIs(t, err, assert.AnError)
		_, err = rt.Create(ctx, messages.Create{SharedGIL: true})
		assert.ErrorIs(t, err, messages.ErrFailed)
		_, err = do(t, rt.Main, nothing)
		assert.NoError(t, err, "the shared GIL is not lost")
		assert.NoError(t, rt.Close(ctx))
		assert.Zero(t, rt.System.Live())
	})
}
