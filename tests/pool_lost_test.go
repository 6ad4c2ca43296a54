package tests

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestRuntimeCloseOmitsAMemberThatItsPoolHasLost(t *testing.T) {
	ctx, rt := startUnclosed(t, pyhost.Config{})
	entered, leave := make(chan struct{}), make(chan struct{})
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 1, Interpreter: pyhost.InterpreterConfig{
		Placement: pyhost.Process, Threads: 2, Setup: "import host",
		Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"linger": func() { close(entered); <-leave }}}},
	}})
	require.NoError(t, err)
	// It keeps the member from ending until the runtime is closing.
	lingered := async(func() error { _, err := pyhost.Call[any](ctx, pool, "host:linger"); return err })
	<-entered
	_, err = pyhost.Call[any](ctx, pool, "os:abort")
	assert.Equal(t, syscall.SIGABRT, errorAs[*pyhost.CrashError](t, err).Signal)
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Lost == 1 })
	closed := async(func() error { return rt.Close(ctx) })
	for rt.AtExit(ctx, func() error { return nil }) == nil {
		runtime.Gosched()
	}
	close(leave)
	assert.NoError(t, <-closed)
	assert.Equal(t, syscall.SIGABRT, errorAs[*pyhost.CrashError](t, <-lingered).Signal)
}
