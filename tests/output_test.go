package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/lines"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestStreamsBehaveAsText(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	var stdout, stderr strings.Builder
	in := open(t, rt, pyhost.InterpreterConfig{Stdout: &stdout, Stderr: &stderr, Setup: "import array, contextlib, io, sys, traceback; out = sys.stdout"})
	for _, c := range [][2]string{
		{`print("é", 1); print("held", end="")`, "é 1\n"},
		{`out.flush()`, "held"},
		{`out.write("a"); out.buffer.write(array.array("H", [0x6262])); out.writelines(["c", "\n"])`, "abbc\n"},
		{`print(out.encoding, out.errors, out.isatty(), out.writable(), out.readable(), out.name, out is sys.__stdout__)`, "utf-8 surrogateescape False True False <stdout> True\n"},
		{`with contextlib.redirect_stdout(io.StringIO()): print("elsewhere")`, ""},
		{`out.reconfigure(encoding="ascii", errors="replace", write_through=False); print("é")`, "?\n"},
		{`out.write("x" * (1 << 20))`, ""},
		{`out.write("x")`, strings.Repeat("x", lines.MaxLine+1)},
	} {
		require.NoError(t, in.Exec(ctx, c[0]))
		assert.Equal(t, c[1], stdout.String(), c[0])
		stdout.Reset()
	}
	require.ErrorContains(t, in.Exec(ctx, `out.buffer.write("text")`), "TypeError")
	require.NoError(t, in.Exec(ctx, `traceback.print_exception(KeyError("k")); print("\ud800", file=sys.stderr)`))
	assert.Equal(t, "KeyError: 'k'\n\\ud800\n", stderr.String())
}

func TestLinesStayWhole(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	var shared strings.Builder
	for _, w := range []io.Writer{&shared, writerFunc(shared.Write)} {
		shared.Reset()
		want := map[string]int{}
		var group errgroup.Group
		for i := range 3 {
			in := open(t, rt, pyhost.InterpreterConfig{Stdout: w, Stderr: w, Setup: `
import sys, threading
def chatter(i):
    together = threading.Barrier(4)
    def speak(j):
        stream = (sys.stdout, sys.stderr)[j % 2]
        for _ in range(100):
            print(i, j, end=" ", file=stream)
            together.wait()
            print(i, j, file=stream, flush=True)
    threads = [threading.Thread(target=speak, args=[j]) for j in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()`})
			for j := range 4 {
				want[fmt.Sprintln(i, j, i, j)] = 100
			}
			group.Go(func() error { _, err := pyhost.Call[any](ctx, in, "chatter", i); return err })
		}
		require.NoError(t, group.Wait())
		got := map[string]int{}
		for line := range strings.Lines(shared.String()) {
			got[line]++
		}
		assert.Equal(t, want, got)
	}
}

func TestNoOutputIsLostOnClose(t *testing.T) {
	for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
		ctx, rt := startUnclosed(t, pyhost.Config{})
		var out strings.Builder
		open(t, rt, pyhost.InterpreterConfig{Placement: placement, Stdout: &out, Setup: `
import atexit, sys, threading
class Last:
    def __del__(self, write=sys.stdout.write): write("[finalizer]")
last = Last()
atexit.register(print, "[atexit]", end="")
threading.Thread(target=sys.stdout.write, args=["[thread]"]).start()`})
		require.NoError(t, rt.Close(ctx))
		for _, part := range []string{"[finalizer]", "[atexit]", "[thread]"} {
			assert.Equal(t, 1, strings.Count(out.String(), part), "%s in %q", part, out.String())
		}
	}
}

func TestWriterFailures(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	errFull := errors.New("full")
	for want, w := range map[string]writerFunc{
		"OSError: full":                      func([]byte) (int, error) { return 0, errFull },
		"OSError: short write":               func([]byte) (int, error) { return 0, nil },
		"OSError: the Writer panicked: boom": func([]byte) (int, error) { panic("boom") },
		"BrokenPipeError":                    func([]byte) (int, error) { return 0, io.ErrClosedPipe },
	} {
		in := open(t, rt, pyhost.InterpreterConfig{Stdout: w})
		for range 2 {
			require.ErrorContains(t, in.Exec(ctx, "print()"), want)
		}
	}
	in := open(t, rt, pyhost.InterpreterConfig{Stdout: writerFunc(func([]byte) (int, error) { return 0, errFull })})
	require.ErrorIs(t, in.Exec(ctx, "print()"), errFull)
	require.NoError(t, in.Exec(ctx, "import threading; threading.Thread(target=print, args=['x'], kwargs={'end': ''}).start()"))
	require.ErrorIs(t, in.Close(ctx), errFull)
}

func TestCancellationKeepsLinesWhole(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	var out strings.Builder
	cancels := make(chan context.CancelFunc, 1)
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import itertools; count = itertools.count()", Stdout: writerFunc(func(p []byte) (int, error) {
		select {
		case cancel := <-cancels:
			cancel()
		default:
		}
		return out.Write(p)
	})})
	for range 50 {
		call, cancel := context.WithCancel(ctx)
		cancels <- cancel
		require.ErrorIs(t, in.Exec(call, "for n in count: print('line', n)"), context.Canceled)
		require.NoError(t, in.Exec(ctx, "pass")) // the loop has ended
	}
	last := -1
	for line := range strings.Lines(out.String()) {
		var n int
		_, err := fmt.Sscanf(line, "line %d\n", &n)
		require.NoError(t, err, line)
		require.Greater(t, n, last)
		last = n
	}
	assert.GreaterOrEqual(t, last, 49)
}

func TestEachHolderOfMainHasItsOwn(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	hold := func(name string, out, log io.Writer) *pyhost.Interpreter {
		return open(t, rt, pyhost.InterpreterConfig{
			Placement: pyhost.Main, Stdout: out, Logger: slog.New(slog.NewTextHandler(log, nil)),
			FS:    files(map[string]string{"app/ns/who.py": "name = '" + name + "'", name + ".py": ""}),
			Setup: "import logging, sys; from app.ns import who; logging.info(who.name); print(who.name, end='')",
		})
	}
	var out1, log1, out2, log2 strings.Builder
	first := hold("first", &out1, &log1)
	require.NoError(t, first.Exec(ctx, "kept = sys.stdout"))
	require.NoError(t, first.Close(ctx))
	assert.Equal(t, "first", out1.String())

	th, err := rt.Ensure(ctx)
	require.NoError(t, err)
	assert.NoError(t, th.Exec(ctx, "print(); logging.info('between')"))
	assert.ErrorContains(t, th.Exec(ctx, "import first"), "Interpreter is closed")
	release(t, th)

	second := hold("second", &out2, &log2)
	require.NoError(t, second.Exec(ctx, "print('!', file=kept)"))
	require.ErrorContains(t, second.Exec(ctx, "import first"), "ModuleNotFoundError")
	require.NoError(t, second.Close(ctx))

	third := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	assert.Equal(t, "1 [] 30", eval[string](t, third, "f'{sys.stdout.fileno()} {logging.root.handlers} {logging.root.level}'"))
	require.ErrorContains(t, third.Exec(ctx, "import app"), "ModuleNotFoundError")

	assert.Equal(t, []string{"first", "second!\n"}, []string{out1.String(), out2.String()})
	assert.Regexp(t, `^[^\n]*msg=first[^\n]*\n$`, log1.String())
	assert.Regexp(t, `^[^\n]*msg=second[^\n]*\n$`, log2.String())
}
