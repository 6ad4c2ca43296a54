package pydebug_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func stoppedChild(t *testing.T, rt *pyhost.Runtime) (pid int) {
	child, err := rt.NewInterpreter(t.Context(), pyhost.InterpreterConfig{Placement: pyhost.Process})
	require.NoError(t, err)
	pid, err = pyhost.Call[int](t.Context(), child, "os:getpid")
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	return pid
}

func TestAStoppedChildKeepsNoRequestPastItsContext(t *testing.T) {
	rt, h := serve(t)
	pid := stoppedChild(t, rt)
	defer func() { assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	for _, target := range []string{"/", "/json", "/profile"} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		start := time.Now()
		get(ctx, h, target)
		assert.Less(t, time.Since(start), time.Second, target)
		cancel()
	}
}
