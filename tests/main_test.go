// Package tests checks pyhost end to end, through its public API.
package tests

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/pyfind"
)

var python pyfind.Python

// placement is where open puts an interpreter that does not say. TestEveryPlacement changes it.
var placement pyhost.Placement

func TestMain(m *testing.M) {
	var err error
	if python, err = pyfind.Find(context.Background(), ""); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

// patiently bounds what should not take long, so that a hang fails its test.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// startUnclosed is for tests that look at Close themselves.
func startUnclosed(t *testing.T, cfg pyhost.Config) (context.Context, *pyhost.Runtime) {
	t.Helper()
	ctx := patiently(t)
	if cfg.Python == "" {
		cfg.Python = python.Executable
	}
	rt, err := pyhost.Start(ctx, cfg)
	require.NoError(t, err)
	return ctx, rt
}

func start(t *testing.T, cfg pyhost.Config) (context.Context, *pyhost.Runtime) {
	t.Helper()
	ctx, rt := startUnclosed(t, cfg)
	t.Cleanup(func() { require.NoError(t, rt.Close(ctx)) })
	return ctx, rt
}

func open(t *testing.T, rt *pyhost.Runtime, cfg pyhost.InterpreterConfig) *pyhost.Interpreter {
	t.Helper()
	if cfg.Placement == pyhost.Subinterpreter && !cfg.SharedGIL && rt.Engine() == pyhost.CPython {
		all, err := rt.Interpreters(patiently(t))
		require.NoError(t, err)
		if placement != pyhost.Main || len(all) == 0 {
			cfg.Placement = placement
		}
	}
	in, err := rt.NewInterpreter(patiently(t), cfg)
	require.NoError(t, err)
	return in
}

// withGIL is for tests of what a GIL does. The free-threaded build has one on request.
func withGIL() pyhost.Config {
	return pyhost.Config{Flags: perBuild(nil, []string{"-Xgil=1"})}
}

func perBuild[T any](usual, freeThreaded T) T {
	if python.FreeThreaded {
		return freeThreaded
	}
	return usual
}

// host returns a CPython subinterpreter in a runtime of its own.
func host(t *testing.T, setup string) (context.Context, *pyhost.Interpreter) {
	t.Helper()
	ctx, rt := start(t, pyhost.Config{})
	return ctx, open(t, rt, pyhost.InterpreterConfig{Setup: setup})
}

func onBothEngines(t *testing.T, test func(t *testing.T, ctx context.Context, rt *pyhost.Runtime)) {
	onBothEnginesWith(t, pyhost.Config{}, test)
}

func onBothEnginesWith(t *testing.T, cfg pyhost.Config, test func(t *testing.T, ctx context.Context, rt *pyhost.Runtime)) {
	for name, engine := range map[string]pyhost.Engine{"cpython": pyhost.CPython, "bare": pyhost.Bare} {
		t.Run(name, func(t *testing.T) {
			cfg.Engine = engine
			ctx, rt := start(t, cfg)
			test(t, ctx, rt)
		})
	}
}

// onBothTargets runs test on the interpreter, and on a Thread of it.
func onBothTargets(t *testing.T, in *pyhost.Interpreter, test func(t *testing.T, target pyhost.Target)) {
	t.Run("interpreter", func(t *testing.T) { test(t, in) })
	t.Run("thread", func(t *testing.T) {
		require.NoError(t, asThread(patiently(t), in, func(th *pyhost.Thread) error { test(t, th); return nil }))
	})
}

// asThread uses Ensure where there is one.
func asThread(ctx context.Context, in *pyhost.Interpreter, fn func(th *pyhost.Thread) error) (err error) {
	th, err := in.Ensure(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return pyhost.Do(ctx, in, fn)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, th.Release()) }()
	return fn(th)
}

// holding runs fn between Ensure and Release.
func holding(ctx context.Context, in *pyhost.Interpreter, fn func(th *pyhost.Thread) error) error {
	th, err := in.Ensure(ctx)
	if err != nil {
		return err
	}
	return errors.Join(fn(th), th.Release())
}

func nothing(*pyhost.Thread) error { return nil }

func ensure(t *testing.T, in *pyhost.Interpreter) *pyhost.Thread {
	t.Helper()
	th, err := in.Ensure(patiently(t))
	require.NoError(t, err)
	return th
}

func release(t *testing.T, th *pyhost.Thread) {
	t.Helper()
	require.NoError(t, th.Release())
}

func eval[T any](t *testing.T, target pyhost.Target, expression string) T {
	t.Helper()
	v, err := pyhost.Eval[T](patiently(t), target, expression)
	require.NoError(t, err)
	return v
}

func errorAs[E error](t *testing.T, err error) E {
	t.Helper()
	found, ok := errors.AsType[E](err)
	require.True(t, ok, "want a %T, got: %v", found, err)
	return found
}

func exception(t *testing.T, err error) *pyhost.Error {
	t.Helper()
	return errorAs[*pyhost.Error](t, err)
}

// inOwnProcess reports whether the test is in one. Otherwise it runs it in one.
func inOwnProcess(t *testing.T) bool {
	if os.Getenv("PYHOST_TEST_CHILD") != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), "PYHOST_TEST_CHILD=1", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

// awaitSnapshot is for states that announce themselves in no other way.
func awaitSnapshot(t *testing.T, rt *pyhost.Runtime, reached func(pyhost.Snapshot) bool) pyhost.Snapshot {
	t.Helper()
	for ctx := patiently(t); ; runtime.Gosched() {
		snapshot, err := rt.Snapshot(ctx)
		require.NoError(t, err)
		if reached(snapshot) {
			return snapshot
		}
	}
}

// plainPython returns what the python command prints for source.
func plainPython(t *testing.T, source string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), python.Executable, "-c", source).Output()
	require.NoError(t, err)
	return strings.TrimSuffix(string(out), "\n")
}

// async runs fn on another goroutine.
func async(fn func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return done
}

// pipe carries events between Go and Python.
type pipe struct{ r, w *os.File }

func newPipe(t *testing.T) pipe {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return pipe{r, w}
}

// pySend is a Python expression that sends text.
func (p pipe) pySend(text string) string {
	return fmt.Sprintf("__import__('os').write(%s, b%q)", pyFD(p.w, os.O_WRONLY), text)
}

// pyFD is a Python expression for f's descriptor. A child has to open its own.
func pyFD(f *os.File, mode int) string {
	if placement == pyhost.Process {
		return fmt.Sprintf("__import__('os').open('/proc/%d/fd/%d', %d)", os.Getpid(), f.Fd(), mode)
	}
	return fmt.Sprint(f.Fd())
}

// pyWait is a Python expression that blocks in C until send.
func (p pipe) pyWait() string {
	return fmt.Sprintf("__import__('os').read(%s, 1)", pyFD(p.r, os.O_RDONLY))
}

// pySendThenWait runs no bytecode between the two, so nothing can be raised there.
func (p pipe) pySendThenWait(blocker pipe) string {
	return fmt.Sprintf("list(map(__import__('operator').call, [__import__('os').write, __import__('os').read], [%s, %s], [b'.', 1]))",
		pyFD(p.w, os.O_WRONLY), pyFD(blocker.r, os.O_RDONLY))
}

func (p pipe) send() { _, _ = p.w.WriteString(".") }
func (p pipe) wait() { _, _ = p.r.Read(make([]byte, 1)) }

// cancelOnEvent returns a context that ends when Python sends.
func (p pipe) cancelOnEvent(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		p.wait()
		cancel()
	}()
	return ctx
}

// beginClose returns once in refuses calls, with where the result of Close will come.
func beginClose(ctx context.Context, in *pyhost.Interpreter) <-chan error {
	closed := async(func() error { return in.Close(ctx) })
	for in.Exec(ctx, "pass") == nil {
		continue
	}
	return closed
}
