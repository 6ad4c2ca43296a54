package tests

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost"
)

func child(t *testing.T, rt *pyhost.Runtime, cfg pyhost.ProcessConfig, setup string) (in *pyhost.Interpreter, exited func()) {
	t.Helper()
	in = open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Process, Process: cfg, Setup: "import os\n" + setup})
	return in, watchProcess(t, eval[int](t, in, "os.getpid()"))
}

// watchProcess returns a function that waits until the process has ended.
func watchProcess(t *testing.T, pid int) (exited func()) {
	fd, err := unix.PidfdOpen(pid, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	return func() {
		t.Helper()
		ready, err := 0, error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			ready, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 60_000)
		}
		if !assert.Equal(t, 1, ready, "process %d is still there", pid) {
			_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
		}
	}
}

func TestChildIsAMainInterpreterOfItsOwn(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{Flags: []string{"-O"}})
	dir, _ := os.Getwd()
	in, exited := child(t, rt, pyhost.ProcessConfig{}, `
import multiprocessing, signal, subprocess, sys, threading
os.chdir('/')
signal.signal(signal.SIGUSR1, lambda *_: None)
for fd in 1, 2: os.write(fd, b'')`)
	assert.Equal(t, []any{true, int64(1), int64(os.Getpid()), false}, eval[[]any](t, in,
		"[threading.current_thread() is threading.main_thread(), sys.flags.optimize, os.getppid(), 'PYHOST_CHILD' in os.environ]"))
	assert.Equal(t, []int{1, 2}, eval[[]int](t, in, "(pool := multiprocessing.get_context('fork').Pool(2), pool.map(abs, [-1, -2]), pool.close())[1]"))
	assert.NotRegexp(t, ` ([3-9]|\d\d+) -> socket`, eval[string](t, in, "subprocess.check_output(['ls', '-l', '/proc/self/fd'], text=True, close_fds=False)"))
	now, _ := os.Getwd()
	assert.Equal(t, dir, now)

	all, err := rt.Interpreters(ctx)
	require.NoError(t, err)
	assert.Equal(t, []*pyhost.Interpreter{in}, all)
	require.NoError(t, in.Close(ctx))
	exited()
}

func TestWhatAChildCannotDo(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, _ := child(t, rt, pyhost.ProcessConfig{}, "")
	_, noEnsure := in.Ensure(ctx)
	data := []byte{1}
	loan := pyhost.Lend(&data)
	_, noLoan := pyhost.Call[any](ctx, in, "builtins:len", loan)
	noBorrow := pyhost.Borrow(ctx, eval[*pyhost.Object](t, in, "b'x'"), func([]byte) error { return nil })
	for _, err := range []error{noEnsure, noLoan, noBorrow, in.SetTrace(ctx, calls(nil, ""))} {
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
	_, err := loan.Reclaim(ctx)
	assert.NoError(t, err)

	for want, cfg := range map[string]pyhost.InterpreterConfig{
		"not Process":  {Process: pyhost.ProcessConfig{MemoryLimit: 1}},
		"share a GIL":  {Placement: pyhost.Process, SharedGIL: true},
		"negative":     {Placement: pyhost.Process, Process: pyhost.ProcessConfig{KillAfter: -1}},
		"no such file": {Placement: pyhost.Process, Process: pyhost.ProcessConfig{Worker: "/nowhere/pyhost"}},
		"with status":  {Placement: pyhost.Process, Process: pyhost.ProcessConfig{Worker: "false"}},
		"signal 11":    {Placement: pyhost.Process, Setup: "import ctypes; ctypes.string_at(0)"},
	} {
		_, err := rt.NewInterpreter(ctx, cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestChildsEndIsAnError(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const doomed = "import ctypes, subprocess\ndef doomed(how):\n    exec(how)\nsleeper = subprocess.Popen(['sleep', '1000'])"
	for how, check := range map[string]func(*pyhost.CrashError){
		"ctypes.string_at(0)": func(c *pyhost.CrashError) {
			assert.Equal(t, syscall.SIGSEGV, c.Signal)
			assert.Contains(t, c.Stack, "line 4 in doomed")
		},
		"os.abort()":              func(c *pyhost.CrashError) { assert.Equal(t, syscall.SIGABRT, c.Signal) },
		"os.kill(os.getpid(), 9)": func(c *pyhost.CrashError) { assert.Equal(t, syscall.SIGKILL, c.Signal) },
		"os._exit(3)":             func(c *pyhost.CrashError) { assert.Equal(t, 3, c.ExitCode) },
		"os._exit(0)":             func(c *pyhost.CrashError) { assert.EqualError(t, c, "pyhost: the child process exited with status 0") },
		"l = []\nwhile True: l.append(b'x' * 100_000)": func(c *pyhost.CrashError) { assert.ErrorIs(t, c, pyhost.ErrMemoryLimit) },
	} {
		in, exited := child(t, rt, pyhost.ProcessConfig{MemoryLimit: 300 << 20}, doomed)
		orphanExited := watchProcess(t, eval[int](t, in, "sleeper.pid"))
		_, err := pyhost.Call[any](ctx, in, "doomed", how)
		assert.ErrorIs(t, err, pyhost.ErrMayHaveRun, how)
		check(errorAs[*pyhost.CrashError](t, err))
		exited()
		orphanExited()

		err = in.Exec(ctx, "pass")
		assert.ErrorIs(t, err, pyhost.ErrNotRun)
		check(errorAs[*pyhost.CrashError](t, err))
		check(errorAs[*pyhost.CrashError](t, in.Close(ctx)))
	}
}

func TestDeadlineInterruptsAndThenKills(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const stuck = "import re\ndef stuck(): re.fullmatch(r'(x+)+y', 'x' * 60)\nasync def stuck_later(): stuck()"
	for _, function := range []string{"stuck", "stuck_later"} {
		in, exited := child(t, rt, pyhost.ProcessConfig{KillAfter: 500 * time.Millisecond}, stuck)
		assert.ErrorIs(t, in.Exec(briefly(t), "while True: pass"), context.DeadlineExceeded)
		eval[any](t, in, "__import__('asyncio').sleep(0)") // it is alive

		running, cancel := context.WithCancel(ctx)
		done := async(func() error { _, err := pyhost.Call[any](running, in, function); return err })
		awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool {
			for _, thread := range s.Interpreters[0].Threads {
				if n := len(thread.Frames); n > 0 && thread.Frames[n-1].Function == "fullmatch" {
					return true
				}
			}
			return false
		})
		cancel()
		assert.ErrorIs(t, <-done, context.Canceled)
		exited()
		err := in.Close(ctx)
		assert.ErrorIs(t, err, pyhost.ErrStuck)
		assert.Contains(t, errorAs[*pyhost.CrashError](t, err).Stack, "line 3, in stuck")
	}
}

func TestCloseEndsAChildWhateverItDoes(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for _, setup := range []string{
		"import threading; threading.Thread(target=threading.Event().wait).start()",
		"import atexit, signal; atexit.register(os.kill, os.getpid(), signal.SIGSTOP)",
	} {
		in, exited := child(t, rt, pyhost.ProcessConfig{KillAfter: 50 * time.Millisecond}, setup)
		assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
		assert.ErrorIs(t, in.Close(ctx), pyhost.ErrStuck)
		exited()
	}
}

func TestPauseStopsAChildsOwnThreads(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, _ := child(t, rt, pyhost.ProcessConfig{}, `
import threading
def spin():
    while True: pass
threading.Thread(target=spin, daemon=True).start()`)
	resume, err := rt.Pause(ctx)
	require.NoError(t, err)
	for range 20 {
		threads, err := in.Threads(ctx)
		require.NoError(t, err)
		for _, thread := range threads {
			require.False(t, thread.HoldsGIL)
		}
		runtime.Gosched()
	}
	assert.ErrorIs(t, in.Exec(briefly(t), "pass"), pyhost.ErrNotRun)
	resume()
	assert.NoError(t, in.Exec(ctx, "pass"))
}

func TestChildrenLeaveNothingBehind(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
	cycle := func() int {
		in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Process, Threads: 3, Modules: []pyhost.Module{{Name: "host", Members: library}}, Setup: `
import host, threading
t = threading.Thread(target=host.nothing); t.start(); t.join()`})
		require.NoError(t, errors.Join(in.Collect(ctx), in.Close(ctx)))
		descriptors, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(descriptors)
	}
	assert.Equal(t, cycle(), cycle())
	_, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	assert.ErrorIs(t, err, syscall.ECHILD)
}

func TestChildrenDieWithAHostThatIsKilled(t *testing.T) {
	dir := t.TempDir()
	build := func(name, pkg, cgo string) string {
		cmd := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(dir, name), pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return filepath.Join(dir, name)
	}
	build("pyhost", "../cmd/pyhost", "1")
	for cgo, path := range map[string]string{"1": os.Getenv("PATH"), "0": dir + ":" + os.Getenv("PATH")} {
		cmd := exec.CommandContext(t.Context(), build("host"+cgo, "./testdata/host", cgo))
		cmd.Env, cmd.Stderr = append(os.Environ(), "PATH="+path), os.Stderr
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		var pids [2]int
		_, err = fmt.Fscanf(bufio.NewReader(out), "init\nmain\n%d %d\n", &pids[0], &pids[1])
		require.NoError(t, err, "the child runs neither init nor main")
		exited := []func(){watchProcess(t, pids[0]), watchProcess(t, pids[1])}
		if cgo == "1" {
			require.NoError(t, syscall.Kill(pids[0], syscall.SIGSTOP))
		}
		require.NoError(t, cmd.Process.Kill())
		_ = cmd.Wait()
		for _, wait := range exited {
			wait()
		}
	}
}
