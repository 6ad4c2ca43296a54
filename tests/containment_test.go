package tests

// Python that would end or change the host. Each test has a process of its own, in case it does.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// inProcess runs test in a subinterpreter and in the main interpreter.
func inProcess(t *testing.T, setup string, test func(t *testing.T, in *pyhost.Interpreter)) {
	_, rt := start(t, pyhost.Config{})
	for name, where := range map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "main": pyhost.Main} {
		t.Run(name, func(t *testing.T) { test(t, open(t, rt, pyhost.InterpreterConfig{Placement: where, Setup: setup})) })
	}
}

func TestExitIsAnErrorWithTheCode(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	inProcess(t, "import os, posix, signal, sys, threading\nasync def later(): os._exit(3)", func(t *testing.T, in *pyhost.Interpreter) {
		for source, want := range map[string]int{
			"sys.exit(3)": 3, "os._exit(3)": 3, "posix._exit(status=3)": 3, "exit(3)": 3, "os._exit(0)": 0,
			"try: os._exit(3)\nexcept BaseException: pass":           3,
			"try: os._exit(3)\nfinally: 1/0":                         3,
			"del sys.modules['posix']; __import__('posix')._exit(3)": 3,
			"os.kill(threading.get_native_id(), signal.SIGTERM)":     143,
			"os.abort()":                                                 134,
			"os.kill(os.getpid(), signal.SIGKILL)":                       137,
			"signal.raise_signal(signal.SIGTERM)":                        143,
			"signal.pthread_kill(threading.get_ident(), signal.SIGSEGV)": 139,
		} {
			raised := exception(t, in.Exec(patiently(t), source))
			assert.Equal(t, "SystemExit", raised.Type, source)
			assert.Equal(t, want, raised.ExitCode, source)
			assert.Equal(t, 1, eval[int](t, in, "1"))
		}
		_, err := pyhost.Call[any](patiently(t), in, "later")
		assert.Equal(t, 3, exception(t, err).ExitCode)
		assert.Equal(t, "KeyboardInterrupt", exception(t, in.Exec(patiently(t), "os.kill(os.getpid(), signal.SIGINT)")).Type)
		assert.Equal(t, "TypeError", exception(t, in.Exec(patiently(t), "os._exit('3')")).Type)
		require.NoError(t, in.Exec(patiently(t), `
thread = threading.Thread(target=os._exit, args=[3]); thread.start(); thread.join()
signal.raise_signal(signal.SIGPIPE)
for number in signal.SIGUSR1, signal.SIGRTMAX:
    thread = threading.Thread(target=signal.raise_signal, args=[number]); thread.start(); thread.join()
from concurrent import interpreters
own = interpreters.create()
try: own.exec('import os; os._exit(3)')
except interpreters.ExecutionFailed: pass
own.close()`))
	})
}

func TestExitInAPendingCallIsNotTheInterruptedCalls(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "import os"})
	busy := keepBusy(t, rt, in)
	assert.Equal(t, 3, exception(t, rt.Pending().Exec(ctx, "os._exit(3)")).ExitCode)
	busy.stop(t)
}

func TestPythonCannotChangeTheHost(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	require.NoError(t, syscall.Setpgid(0, 0)) // so that a signal to the group is for this process alone
	home, elsewhere := t.TempDir(), t.TempDir()
	t.Chdir(home)
	setup := fmt.Sprintf("import contextlib, os, pathlib, resource, signal, sys\nelsewhere = %q", elsewhere)
	inProcess(t, setup, func(t *testing.T, in *pyhost.Interpreter) {
		for _, source := range []string{
			"os.chdir(elsewhere)", "os.chdir(path=pathlib.Path('..'))", "with contextlib.chdir(elsewhere): pass",
			"os.fchdir(os.open(elsewhere, os.O_RDONLY))", "os.chdir(os.open(elsewhere, os.O_RDONLY))",
			"os.chroot(elsewhere)", "os.setuid(os.getuid())", "os.setsid()", "os.closerange(3, 1000)",
			"os.killpg(0, signal.SIGTERM)", "os.kill(0, signal.SIGTERM)", "os.kill(os.getpid(), signal.SIGSTOP)",
			"resource.setrlimit(resource.RLIMIT_AS, (1 << 20, -1))", "resource.prlimit(0, resource.RLIMIT_NOFILE, (5, 5))",
			"os.execv(sys.executable, ['python', '-c', 'exit(9)'])",
		} {
			err := in.Exec(patiently(t), source)
			assert.ErrorIs(t, err, errors.ErrUnsupported, source)
			assert.ErrorContains(t, err, "pyhost.Process", source)
		}
		assert.Equal(t, "FileNotFoundError", exception(t, in.Exec(patiently(t), "os.chdir('missing')")).Type)
		require.NoError(t, in.Exec(patiently(t), `
os.chdir('.'); os.chdir(os.getcwd())
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 64
assert __import__('subprocess').check_output('pwd', cwd=elsewhere, text=True).strip() == elsewhere`))
		here, err := os.Getwd()
		require.NoError(t, err)
		assert.Equal(t, []string{home, home}, []string{here, eval[string](t, in, "os.getcwd()")})
	})
}

func TestUmaskLastsOnlyAsLongAsItsCall(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	inProcess(t, fmt.Sprintf("import os, tempfile\nfolder = %q", t.TempDir())+`
def mode_under(mask):
    last = os.umask(mask)
    path = tempfile.mktemp(dir=folder); os.mkdir(path)
    return last, os.stat(path).st_mode & 0o777, os.umask(last)`, func(t *testing.T, in *pyhost.Interpreter) {
		assert.Equal(t, []int{0o027, 0o700, 0o077}, eval[[]int](t, in, "mode_under(0o077)"))
		assert.Equal(t, []int{0o027, 0o750, 0}, eval[[]int](t, in, "mode_under(0)"), "the host's is never loosened")
		assert.ErrorIs(t, in.Exec(patiently(t), "os.umask(0o777)"), errors.ErrUnsupported)
		require.NoError(t, in.Exec(patiently(t), "import threading; thread = threading.Thread(target=os.umask, args=[0o777]); thread.start(); thread.join()"))
		assert.Equal(t, 0o027, syscall.Umask(0o027))
	})
}

func TestDedicatedProcessIsPythons(t *testing.T) {
	t.Chdir(".")
	ctx, rt := start(t, pyhost.Config{Dedicated: true})
	elsewhere := t.TempDir()
	_, err := pyhost.Call[any](ctx, open(t, rt, pyhost.InterpreterConfig{}), "os:chdir", elsewhere)
	require.NoError(t, err)
	here, err := syscall.Getwd()
	require.NoError(t, err)
	assert.Equal(t, elsewhere, here)
}

func TestWhatNeedsTheOnlyInterpreter(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	main := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: `
import multiprocessing, os, pty, subprocess, tracemalloc, warnings
warnings.simplefilter('ignore')
def fork():
    if (pid := os.fork()) == 0: os._exit(7)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
def worker():
    process = multiprocessing.get_context('fork').Process(target=int); process.start(); process.join()
    assert process.exitcode == 0`})
	sources := []string{"fork()", "worker()", "subprocess.run('true', preexec_fn=int, check=True)", "tracemalloc.start(); tracemalloc.stop()"}
	allowed := func() {
		for _, source := range sources {
			assert.NoError(t, main.Exec(ctx, source), source)
		}
	}
	allowed()
	sub := open(t, rt, pyhost.InterpreterConfig{Setup: "import os, subprocess"})
	for _, source := range append(sources, "pty.fork()") {
		err := main.Exec(ctx, source)
		assert.ErrorIs(t, err, errors.ErrUnsupported, source)
		assert.ErrorContains(t, err, "subinterpreter", source)
	}
	assert.ErrorIs(t, sub.Exec(ctx, "os.fork()"), errors.ErrUnsupported)
	assert.ErrorContains(t, sub.Exec(ctx, sources[2]), "preexec_fn")
	for _, in := range []*pyhost.Interpreter{main, sub} {
		assert.Equal(t, 3, eval[int](t, in, "subprocess.run(['sh', '-c', 'exit 3']).returncode"))
	}
	require.NoError(t, sub.Close(ctx))
	allowed()
	assert.ErrorContains(t, main.Exec(ctx, "tracemalloc.start(); from concurrent import interpreters; interpreters.create()"), "tracemalloc")
	require.NoError(t, main.Exec(ctx, "tracemalloc.stop()"))

	churned := async(func() (err error) {
		for i := 0; i < 20 && err == nil; i++ {
			if sub, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{}); err == nil {
				err = sub.Close(ctx)
			}
		}
		return err
	})
	for len(churned) == 0 {
		if err := main.Exec(ctx, "fork()"); err != nil {
			require.ErrorIs(t, err, errors.ErrUnsupported)
		}
	}
	require.NoError(t, <-churned)
}

func TestPythonCannotCloseTheHostsDescriptors(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	inProcess(t, "import os, sys", func(t *testing.T, in *pyhost.Interpreter) {
		for _, source := range []string{"os.close(1)", "for fd in range(3, 64):\n  try: os.close(fd)\n  except OSError: pass"} {
			assert.ErrorIs(t, in.Exec(patiently(t), source), errors.ErrUnsupported, source)
		}
		require.NoError(t, in.Exec(patiently(t), `
with open(1, 'w'), open(1, mode='wb', closefd=True), os.fdopen(sys.stdout.fileno(), 'wb', 0), open(0, 'r', -1, None, None, None, True): pass
os.fstat(0), os.fstat(1)
for fd in os.pipe(): os.close(fd)`))
	})
}

func TestInterpretersTakeTurnsAtTheEnvironmentAndLocale(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	changing, stop := context.WithCancel(ctx)
	const setup = "import locale, os, subprocess\ndef relocate(): return [locale.setlocale(locale.LC_ALL, name) for name in ('C.UTF-8', 'C')]"
	changer := open(t, rt, pyhost.InterpreterConfig{Setup: setup})
	changed := async(func() error {
		return changer.Exec(changing, `
while True:
    for i in range(300): os.environ[f'K{i}'] = 'x'; relocate()
    for i in range(300): del os.environ[f'K{i}']`)
	})
	assert.NoError(t, open(t, rt, pyhost.InterpreterConfig{Setup: setup}).Exec(ctx, `
for _ in range(100):
    subprocess.run('true', check=True)
    for _ in range(20): assert relocate() == ['C.UTF-8', 'C']`))
	stop()
	assert.ErrorIs(t, <-changed, context.Canceled)
}

func TestCloseWithAThreadInAnInterpreterThatPythonMade(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := startUnclosed(t, pyhost.Config{})
	started := newPipe(t)
	open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: fmt.Sprintf(`
import threading
from concurrent import interpreters
own = interpreters.create()
threading.Thread(target=own.exec, args=[%q], daemon=True).start()`, "import time;"+started.pySend(".")+"\nwhile True: time.sleep(0.001)")})
	started.wait()
	assert.ErrorContains(t, rt.Close(ctx), "which Python code made")
}

func TestCloseWithDaemonThreadsInsideFiles(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := startUnclosed(t, pyhost.Config{})
	for _, where := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
		open(t, rt, pyhost.InterpreterConfig{Placement: where, Setup: `
import os, threading
silent, unread = open(os.pipe()[0]), open(os.pipe()[1], 'w')
threading.Thread(target=silent.buffer.readline, daemon=True).start()
threading.Thread(target=unread.buffer.write, args=[b'x' * 10**6], daemon=True).start()`})
	}
	assert.ErrorIs(t, rt.Close(ctx), pyhost.ErrStuck)
}

func TestDaemonThreadWakesAfterItsInterpreterHasEnded(t *testing.T) {
	t.Setenv("MALLOC_PERTURB_", "165") // so that freed memory does not pass for sound
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	started, blocker := newPipe(t), newPipe(t)
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import threading; thread = threading.Thread(target=lambda: " + started.pySendThenWait(blocker) + ", daemon=True); thread.start()"})
	started.wait()
	waitsIn := fmt.Sprintf("/proc/self/task/%d/syscall", eval[int](t, in, "thread.native_id"))
	require.ErrorIs(t, in.Close(ctx), pyhost.ErrStuck)
	neighbour := open(t, rt, pyhost.InterpreterConfig{})
	blocker.send()
	require.Eventually(t, func() bool {
		call, _ := os.ReadFile(waitsIn)
		return !strings.HasPrefix(string(call), fmt.Sprint(syscall.SYS_READ, " ")) && !strings.HasPrefix(string(call), "running")
	}, time.Minute, time.Millisecond, "CPython parks it")
	assert.Equal(t, 1, eval[int](t, neighbour, "1"))
}
