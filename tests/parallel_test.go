package tests

// Threads of one interpreter that share objects. In the free-threaded build they really overlap.

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestThreadsOverlapOnlyWithoutAGIL(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	// A PyDLL's functions keep the GIL, so this ends in time only if the writer runs during the wait.
	in := open(t, rt, pyhost.InterpreterConfig{Threads: 2, Setup: `
import ctypes, operator, os, struct, sys
libc, byte = ctypes.PyDLL(None), ctypes.create_string_buffer(1)
def wait(started, fd, milliseconds):
    watched = ctypes.create_string_buffer(struct.pack('ihh', fd, 1, 0))
    return list(map(operator.call, [libc.write, libc.poll], [started, watched], [byte, 1], [1, milliseconds]))[1]`})
	assert.Equal(t, !python.FreeThreaded, eval[bool](t, in, "sys._is_gil_enabled()"))
	for name, run := range map[string]func(context.Context, *pyhost.Interpreter, func(*pyhost.Thread) error) error{
		"workers": func(ctx context.Context, in *pyhost.Interpreter, fn func(*pyhost.Thread) error) error {
			return pyhost.Do(ctx, in, fn)
		},
		"guests": holding,
	} {
		started, meeting := newPipe(t), newPipe(t)
		written := async(func() error {
			started.wait()
			return run(ctx, in, func(th *pyhost.Thread) error { return th.Exec(ctx, meeting.pySend(".")) })
		})
		require.NoError(t, run(ctx, in, func(th *pyhost.Thread) error {
			ready, err := pyhost.Call[int](ctx, th, "wait", started.w.Fd(), meeting.r.Fd(), perBuild(100, 30_000))
			assert.Equal(t, perBuild(0, 1), ready, name)
			return err
		}))
		require.NoError(t, <-written)
	}
}

func TestValuesAreConvertedWhileOtherThreadsChangeThem(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Threads: 4, Setup: `
import threading
shared, over = {'list': [], 'dict': {}, 'bytes': bytearray(), 'set': set()}, threading.Event()
def change():
    while not over.is_set():
        for n in range(50):
            shared['list'].append([str(n) * 20]); shared['dict'][str(n)] = n * 0.5; shared['bytes'] += b'x' * 100; shared['set'].add(str(n))
        for part in shared.values(): part.clear()
def get(**names): return shared
def fail(): raise KeyError
threading.Thread(target=change).start()`})
	var group errgroup.Group
	for caller := range 4 {
		group.Go(func() error {
			for i := range 200 {
				got, err := pyhost.Call[map[string]any](ctx, in, "get", pyhost.Kw(fmt.Sprint("name", caller, i), i))
				if err != nil {
					return err
				}
				assert.Len(t, got, 4)
				assert.Contains(t, exception(t, in.Exec(ctx, fmt.Sprintf("def f%d(): fail()\nf%[1]d()", caller))).Traceback, "(): fail()")
			}
			return nil
		})
	}
	assert.NoError(t, group.Wait())
	require.NoError(t, in.Exec(ctx, "over.set()"))
}

func TestNewThreadHearsADoorbellThatIsStillRinging(t *testing.T) {
	ctx, in := host(t, "def spin(fd):\n    __import__('os').write(fd, b'.')\n    while True: pass")
	require.NoError(t, pyhost.Do(ctx, in.Pending(), nothing)) // no Python code has answered its bell
	started := newPipe(t)
	assert.ErrorIs(t, holding(ctx, in, func(th *pyhost.Thread) error {
		_, err := pyhost.Call[any](started.cancelOnEvent(ctx), th, "spin", started.w.Fd())
		return err
	}), context.Canceled)
}
