package tests

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost"
)

// stopChild returns once the child has stopped. It goes on when the test ends, or earlier with carryOn.
func stopChild(t *testing.T, in *pyhost.Interpreter) (carryOn func()) {
	t.Helper()
	pid := eval[int](t, in, "os.getpid()")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	carryOn = func() { _ = syscall.Kill(pid, syscall.SIGCONT) } // it may have been killed
	t.Cleanup(carryOn)
	require.NoError(t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WNOWAIT, nil))
	return carryOn
}

// endsWithContext fails if wait takes as long as a silent child is given.
func endsWithContext(t *testing.T, name string, wait func(ctx context.Context) error) (err error) {
	t.Helper()
	ctx := briefly(t)
	select {
	case err = <-async(func() error { return wait(ctx) }):
		assert.ErrorIs(t, err, context.DeadlineExceeded, name)
	case <-time.After(900 * time.Millisecond):
		t.Errorf("%s has outlasted its context", name)
	}
	return err
}

func allowEvent(pyhost.AuditEvent) error { return nil }

// fillLink sends a stopped child more than its socket holds.
func fillLink(t *testing.T, in *pyhost.Interpreter) {
	t.Helper()
	event := strings.Repeat("x", 4<<20)
	_ = endsWithContext(t, "filling the link", func(ctx context.Context) error { return in.AddAuditHook(ctx, allowEvent, event) })
}

func TestWaitsForAStoppedChildEndWithTheirContext(t *testing.T) {
	for name, full := range map[string]bool{"room in the link": false, "full link": true} {
		t.Run(name, func(t *testing.T) {
			ctx, rt := start(t, pyhost.Config{})
			in, _ := child(t, rt, pyhost.ProcessConfig{KillAfter: time.Minute}, "")
			carryOn := stopChild(t, in)
			if full {
				fillLink(t, in)
			}
			for name, wait := range map[string]func(context.Context) error{
				"Snapshot":     func(ctx context.Context) error { _, err := rt.Snapshot(ctx); return err },
				"Threads":      func(ctx context.Context) error { _, err := in.Threads(ctx); return err },
				"Pause":        func(ctx context.Context) error { _, err := in.Pause(ctx); return err },
				"Pause all":    func(ctx context.Context) error { _, err := rt.Pause(ctx); return err },
				"AddAuditHook": func(ctx context.Context) error { return rt.AddAuditHook(ctx, allowEvent, "probe") },
				"Exec":         func(ctx context.Context) error { return in.Exec(ctx, "pass") },
				"Collect":      in.Collect,
			} {
				_ = endsWithContext(t, name, wait)
			}
			err := endsWithContext(t, "Interrupt", in.Interrupt)
			assert.ErrorIs(t, err, map[bool]error{false: pyhost.ErrMayHaveRun, true: pyhost.ErrNotRun}[full])
			_ = endsWithContext(t, "Raise", func(ctx context.Context) error { return in.Raise(ctx, 1, "ValueError") })

			carryOn()
			heard := make(chan struct{}, 1)
			require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { heard <- struct{}{}; return nil }, "probe"))
			require.NoError(t, pyhost.Audit(ctx, in, "probe"), "no pause or exception is left behind")
			assert.Len(t, heard, 1)
		})
	}
}

func TestStoppedChildIsKilledForACallThatCannotOpenItsLane(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, exited := child(t, rt, pyhost.ProcessConfig{KillAfter: 50 * time.Millisecond}, "")
	stopChild(t, in)
	fillLink(t, in)
	running, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, in.Collect(running), context.DeadlineExceeded) // it gets a new thread
	exited()
	assert.ErrorIs(t, in.Close(ctx), pyhost.ErrStuck)
}
