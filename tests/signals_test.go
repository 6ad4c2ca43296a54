package tests

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// buildCareless returns the Python that imports testdata's extension.
func buildCareless(t *testing.T) string {
	dir, headers := t.TempDir(), plainPython(t, "import sysconfig; print(sysconfig.get_path('include'))")
	out, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-I"+headers,
		"-o", filepath.Join(dir, "careless.so"), "testdata/extension/careless.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return fmt.Sprintf("import sys; sys.path.append(%q); import careless\n", dir)
}

// notified returns a function that sends the process a signal and waits until Go has it.
func notified(t *testing.T, signals ...os.Signal) func(syscall.Signal) {
	got := make(chan os.Signal, 1)
	signal.Notify(got, signals...)
	t.Cleanup(func() { signal.Stop(got) })
	return func(sig syscall.Signal) {
		t.Helper()
		require.NoError(t, syscall.Kill(os.Getpid(), sig))
		select {
		case arrived := <-got:
			assert.Equal(t, sig, arrived)
		case <-patiently(t).Done():
			t.Fatalf("Go has lost %v", sig)
		}
	}
}

func assertGoHasItsSignals(t *testing.T, send func(syscall.Signal)) {
	t.Helper()
	var missing *int
	assert.Panics(t, func() { *missing = 1 })
	send(syscall.SIGINT)
	send(syscall.SIGTERM)
	runtime.GC() // which preempts goroutines by a signal
	assert.NoError(t, exec.CommandContext(t.Context(), "true").Run())
}

func TestGoKeepsItsSignals(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	send := notified(t, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR2)
	ctx, rt := startUnclosed(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	for _, source := range []string{
		"import asyncio, faulthandler, readline, signal; asyncio.run(asyncio.sleep(0))",
		"for n in signal.SIGINT, signal.SIGTERM, signal.SIGSEGV, signal.SIGURG: signal.signal(n, print)",
		"for n in signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGSEGV: signal.signal(n, signal.SIG_DFL)",
		"for n in signal.SIGINT, signal.SIGCHLD: signal.signal(n, signal.SIG_IGN)",
		"signal.signal(signal.SIGHUP, signal.signal(signal.SIGHUP, print))",
		"async def main(): asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, print)\nasyncio.run(main())",
		"faulthandler.enable(); faulthandler.register(signal.SIGTERM)",
		"import ctypes; libc = ctypes.CDLL('libc.so.6')\nfor n in 2, 11, 15: libc.signal(n, libc.getpid)",
		buildCareless(t),
	} {
		require.NoError(t, in.Exec(ctx, source), source)
		assertGoHasItsSignals(t, send)
	}
	_, err := pyhost.Call[any](ctx, in, "careless.take_signals")
	require.NoError(t, err)
	assertGoHasItsSignals(t, send)
	before := eval[int](t, in, "careless.seen()")
	send(syscall.SIGUSR2)
	require.NoError(t, in.Exec(ctx, fmt.Sprintf("while careless.seen() == %d: pass", before)), "a signal that Go does not act on reaches both")

	require.NoError(t, in.Exec(ctx, "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())"))
	assert.ErrorContains(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error {
		var missing *error
		return *missing
	}), "nil pointer")
	require.NoError(t, rt.Close(ctx))
	assertGoHasItsSignals(t, send)
	send(syscall.SIGUSR2)
}

func TestHostMayChangeItsOwnSignals(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, in := host(t, "import ctypes, subprocess")
	signal.Ignore(syscall.SIGHUP)
	require.NoError(t, in.Exec(ctx, "pass"))
	assert.NoError(t, exec.CommandContext(ctx, "sh", "-c", "kill -HUP $$").Run(), "it is still ignored, so the shell inherits that")
	notified(t, syscall.SIGHUP)(syscall.SIGHUP)
}

func TestCtrlCIsHeardDuringOsSystem(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	got := make(chan os.Signal, 1)
	signal.Notify(got, os.Interrupt)
	defer signal.Stop(got)
	ctx, in := host(t, "import os; os.environ['STATUS'] = '3'")
	assert.Equal(t, 3<<8, eval[int](t, in, "os.system('kill -INT $PPID; exit $STATUS')"))
	select {
	case <-got:
	case <-ctx.Done():
		t.Error("the signal was lost")
	}
}

func TestPythonsOwnSignalsStillWork(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	for _, where := range []pyhost.Placement{pyhost.Main, pyhost.Process} {
		require.NoError(t, open(t, rt, pyhost.InterpreterConfig{Placement: where}).Exec(ctx, `
import multiprocessing, os, signal, time, warnings
def expire(number, frame): raise TimeoutError
signal.signal(signal.SIGALRM, expire)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    os.read(os.pipe()[0], 1)
except TimeoutError: pass

seen = []
signal.signal(signal.SIGTERM, lambda number, frame: seen.append(number))
signal.raise_signal(signal.SIGTERM)
assert seen == [signal.SIGTERM]
signal.signal(signal.SIGTERM, signal.SIG_DFL)

warnings.simplefilter('ignore')
for number in signal.SIGTERM, signal.SIGUSR1:
    fork = multiprocessing.get_context('fork').Process(target=time.sleep, args=[1000])
    fork.start(); os.kill(fork.pid, number); fork.join()
    assert fork.exitcode == -number`))
	}
}

func TestHandlerRunsWhileTheMainThreadIsIdle(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	handled := newPipe(t)
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "import signal; signal.signal(signal.SIGUSR1, lambda *_: " + handled.pySend(".") + " / 0)"})
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	handled.wait()
	assert.NoError(t, in.Exec(ctx, "pass"))
}

func TestNativeThreadsCallBack(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := start(t, pyhost.Config{})
	called := newPipe(t)
	main := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: buildCareless(t)})
	require.NoError(t, main.Exec(ctx, "careless.call_later(lambda: "+called.pySend(".")+")"))
	called.wait() // with the main interpreter idle

	for _, in := range []*pyhost.Interpreter{main, open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{})} {
		assert.Equal(t, []int64{in.ID(), in.ID()}, eval[[]int64](t, in, `exec('''
import _interpreters, ctypes
libc, where, thread = ctypes.CDLL(None), [], ctypes.c_ulong()
body = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: where.append(_interpreters.get_current()[0]))
libc.pthread_create(ctypes.byref(thread), None, body, None)
libc.pthread_join(thread, None)
body(None)''') or where`))
	}
}

func TestSecondRuntimeHasTheStandardLibrary(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	careless := buildCareless(t)
	for round := range 3 {
		ctx, rt := startUnclosed(t, pyhost.Config{})
		const setup = `
import asyncio, ctypes, datetime, decimal, hashlib, json, lzma, pickle, re, sqlite3, ssl, uuid, xml.etree.ElementTree, zoneinfo
pickle.loads(pickle.dumps([datetime.datetime.strptime('2020-02-03', '%Y-%m-%d'), decimal.Decimal(1) / 3, uuid.uuid4()]))
sqlite3.connect(':memory:').close(); ssl.create_default_context(); asyncio.run(asyncio.sleep(0)); hashlib.sha256(data=b'')`
		open(t, rt, pyhost.InterpreterConfig{Setup: setup})
		err := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: setup}).Exec(ctx, careless+"careless.call_later")
		if round == 0 {
			require.NoError(t, err)
		} else {
			assertRefusedBy(t, "careless", err)
		}
		require.NoError(t, rt.Close(ctx))
	}
}
