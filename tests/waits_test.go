package tests

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const waitsSetup = `
import asyncio, concurrent.futures, os, queue, select, socket, subprocess, threading, time
held, theirs, never = threading.Lock(), threading.RLock(), threading.Event()
held.acquire()
def keep():
    with theirs: started.set(); never.wait()
started, keeper = threading.Event(), threading.Thread(target=keep)
keeper.start(); started.wait()
(near, far), (timed, silent) = socket.socketpair(), socket.socketpair()
timed.settimeout(0.06)
server = socket.create_server(('127.0.0.1', 0))
`

func TestCancellationEndsCommonWaits(t *testing.T) {
	ctx, in := host(t, waitsSetup)
	thread := eval[uint64](t, in, "threading.get_ident()")
	for _, wait := range []string{
		"held.acquire()", "held.acquire(timeout=1000)", "with held: pass", "with theirs: pass", "never.wait()", "keeper.join()",
		"queue.Queue().get()", "queue.SimpleQueue().get()", "concurrent.futures.Future().result(1000)", "threading.Semaphore(0).acquire()",
		"near.recv(1)", "timed.settimeout(1000); timed.recv(1)", "near.makefile().readline()", "server.accept()", "select.select([near], [], [])", "asyncio.run(asyncio.sleep(1000))",
		"subprocess.run(['sleep', '1000'])", "subprocess.check_output(['sleep', '1000'])", "subprocess.run(['sleep', '1000'], capture_output=True)",
		"select.poll().poll(2_000_000)", "select.poll().poll(-5)", "select.epoll().poll(2e6)", "held.acquire(timeout=threading.TIMEOUT_MAX)", "subprocess.run(['sleep', '1000'], capture_output=True, timeout=3600)",
	} {
		err := in.Exec(briefly(t), "cleaned = False\ntry:\n  "+wait+"\nfinally: cleaned = True")
		require.ErrorIs(t, err, context.DeadlineExceeded, wait)
		if errors.Is(err, pyhost.ErrMayHaveRun) {
			assert.Equal(t, []any{true, int64(thread)}, eval[[]any](t, in, "[cleaned, threading.get_ident()]"), wait)
		}
	}
	require.NoError(t, in.Exec(ctx, "never.set(); near.close(); far.close(); server.close()"))
}

func TestWaitsInSlicesAreStillTheSameWaits(t *testing.T) {
	const program = waitsSetup + `
def outcome(wait, least=0):
    start = time.monotonic()
    try: result = wait()
    except Exception as e: result = type(e).__name__
    return result, time.monotonic() - start >= least
def soon(act, wait):
    timer = threading.Timer(0.06, act); timer.start()
    return outcome(wait), timer.join()
items, poller = queue.SimpleQueue(), select.epoll()
poller.register(near, select.EPOLLIN)
results = [outcome(wait, 0.06) for wait in [
    lambda: held.acquire(timeout=0.06), lambda: theirs.acquire(True, 0.06), lambda: keeper.join(0.06),
    lambda: items.get(timeout=0.06), lambda: select.select([near], [], [], 0.06), lambda: poller.poll(0.06), lambda: timed.recv(1), lambda: select.poll().poll(60),
    lambda: subprocess.check_output("sleep 0.06; echo late", shell=True), lambda: subprocess.call("sleep 0.06; exit 3", shell=True),
]] + [outcome(wait) for wait in [
    lambda: held.acquire(False), lambda: held.acquire(False, 1), lambda: held.acquire(timeout=None), lambda: held.acquire(timeout=-2),
    lambda: select.poll().poll(2**31), lambda: select.poll().poll(-2**32), lambda: poller.poll(3e6), lambda: select.poll().poll(float("nan")),
    lambda: held.acquire(wait=1), lambda: held.acquire(timeout=1e30), lambda: items.get(False), lambda: items.get(timeout=-1),
    lambda: select.select(iter([near]), [], [], 0), lambda: select.select([1.5], [], []), lambda: poller.poll(maxevents=0),
    lambda: poller.poll(maxevents='1'), lambda: near.recv(0), lambda: near.recv(-1), lambda: near.recv(1, socket.MSG_DONTWAIT),
    lambda: server.recv(1), lambda: near.accept(), lambda: near.recv_into(b'x'), lambda: socket.socket().recv(1),
    lambda: os.waitpid(1, 0), lambda: open(os.pipe()[1], "wb", 0).read(), lambda: open(os.pipe()[0], "rb", 0).readinto(bytearray()),
]] + [
    soon(held.release, held.acquire), soon(lambda: items.put(None), items.get), soon(never.set, keeper.join),
    soon(lambda: far.send(b'a'), lambda: near.recv(9)), soon(far.close, lambda: near.recv(9)),
]
near.close(); server.close()`
	_, in := host(t, "import warnings; warnings.simplefilter('ignore')\n"+program)
	assert.Equal(t, plainPython(t, program+"\nprint(results)"), eval[string](t, in, "str(results)"))
}

func TestLaterCallsGetPastABlockedOne(t *testing.T) {
	ctx, in := host(t, "import threading")
	first := eval[uint64](t, in, "threading.get_ident()")
	blocker := newPipe(t)
	for range 2 { // the stand-in is blocked in its turn
		started := newPipe(t)
		require.ErrorIs(t, in.Exec(started.cancelOnEvent(ctx), started.pySendThenWait(blocker)), context.Canceled)
		assert.NotEqual(t, first, eval[uint64](t, in, "threading.get_ident()"))
	}
	assert.ErrorIs(t, in.Exec(briefly(t), "while True: pass"), context.DeadlineExceeded)
	blocker.send()
	blocker.send()
	for eval[uint64](t, in, "threading.get_ident()") != first {
		continue
	}
}

func TestWorkerThatIsBackWaitsForItsStandIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
		in := open(t, rt, pyhost.InterpreterConfig{})
		block := func(ctx context.Context, until chan struct{}) error {
			return pyhost.Do(ctx, in, func(th *pyhost.Thread) error {
				return th.AllowThreads(context.Background(), func() error { <-until; return nil })
			})
		}
		first, second := make(chan struct{}), make(chan struct{})
		require.ErrorIs(t, block(briefly(t), first), pyhost.ErrMayHaveRun)
		onStandIn := async(func() error { return block(ctx, second) })
		time.Sleep(2 * time.Second)
		close(first)
		next := async(func() error { return pyhost.Do(ctx, in, func(*pyhost.Thread) error { return nil }) })
		synctest.Wait()
		assert.Empty(t, next, "one thread runs one call at a time")
		close(second)
		assert.NoError(t, errors.Join(<-onStandIn, <-next))
	})
}

func TestQuarantineLastsWhileTheGILIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
		in, free := open(t, rt, pyhost.InterpreterConfig{}), make(chan struct{})
		require.ErrorIs(t, pyhost.Do(briefly(t), in, func(*pyhost.Thread) error { <-free; return nil }), pyhost.ErrMayHaveRun)
		for _, wait := range []time.Duration{6 * time.Second, 0} {
			began := time.Now()
			err := pyhost.Do(ctx, in, nothing)
			assert.ErrorIs(t, err, pyhost.ErrStuck)
			assert.ErrorIs(t, err, pyhost.ErrNotRun)
			assert.Equal(t, wait, time.Since(began))
		}
		close(free)
		synctest.Wait()
		assert.NoError(t, pyhost.Do(ctx, in, nothing))
	})
}

func TestEndlessRegularExpression(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := startUnclosed(t, pyhost.Config{})
	stuck, neighbour := open(t, rt, pyhost.InterpreterConfig{Setup: "import re; pattern = re.compile(r'(x+)+y')"}), open(t, rt, pyhost.InterpreterConfig{})
	done := async(func() error { return stuck.Exec(ctx, "pattern.fullmatch('x' * 60)") })
	awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool { return strings.Contains(s.String(), "<exec-2>") })
	assert.ErrorIs(t, stuck.Exec(briefly(t), "pass"), pyhost.ErrNotRun)
	assert.Equal(t, 1, eval[int](t, neighbour, "1"))
	assert.ErrorIs(t, stuck.Close(briefly(t)), context.DeadlineExceeded)
	assert.ErrorIs(t, <-done, pyhost.ErrMayHaveRun)
	// Without a GIL, CPython cannot end the neighbour until all threads of the process stand still.
	assert.ErrorIs(t, rt.Close(perBuild(ctx, briefly(t))), perBuild(pyhost.ErrStuck, context.DeadlineExceeded))
	if !t.Failed() {
		syscall.Exit(0) // the thread is there for good
	}
}

func TestDeadlinesLeaveNoLockHeld(t *testing.T) {
	ctx, in := host(t, `
import queue, threading
items, lock = queue.Queue(), threading.Lock()
def work():
    while True:
        items.put(0); items.get()
        with lock: pass
        lock.acquire()
        try: len('')
        finally: lock.release()`)
	for range 150 {
		short, cancel := context.WithTimeout(ctx, time.Millisecond)
		_, err := pyhost.Call[any](short, in, "work")
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, []bool{false, false}, eval[[]bool](t, in, "[items.mutex.locked(), lock.locked()]"))
	}
	assert.ErrorIs(t, in.Exec(briefly(t), "class Endless:\n  def __enter__(self):\n    while True: pass\n  __exit__ = None\nwith Endless(): pass"), context.DeadlineExceeded)
	assert.Equal(t, 1, eval[int](t, in, "1"))
}
