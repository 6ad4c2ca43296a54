package ordinary

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestWhatIsWrittenToFilenoReachesTheWriterInOrder(t *testing.T) {
	inEachPlacement(t, func(t *testing.T, ctx context.Context, _ *pyhost.Runtime, open opener) {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		var out, errs strings.Builder
		in := open(pyhost.InterpreterConfig{Stdout: &out, Stderr: &errs})
		require.NoError(t, in.Exec(ctx, `
import os, subprocess, sys
subprocess.run("echo child; echo complaint >&2", shell=True, stdout=sys.stdout, stderr=sys.stderr)
for _ in range(200):
    os.write(sys.stdout.buffer.fileno(), b"raw\n")
    print("printed")
subprocess.run(["head", "-c", "300000", "/dev/zero"], stdout=sys.stdout)
sys.stdout.flush()
print(os.isatty(sys.stdout.fileno()))
os.write(sys.stdout.fileno(), b"unfinished")`))
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		assert.Empty(t, left)
		require.NoError(t, in.Close(ctx))
		assert.Equal(t, "child\n"+strings.Repeat("raw\nprinted\n", 200)+strings.Repeat("\x00", 300000)+"False\nunfinished", out.String())
		assert.Equal(t, "complaint\n", errs.String())
	})
}

func TestFilenoNeedsNoFlushAndNeverHoldsUpClose(t *testing.T) {
	inEachPlacement(t, func(t *testing.T, ctx context.Context, _ *pyhost.Runtime, open opener) {
		r, w := io.Pipe()
		in := open(pyhost.InterpreterConfig{Stdout: w, Setup: "import subprocess, sys; endless = subprocess.Popen('yes', stdout=sys.stdout)"})
		first := make([]byte, 2)
		_, err := io.ReadFull(r, first)
		require.NoError(t, err)
		assert.Equal(t, "y\n", string(first))
		go func() { _, _ = io.Copy(io.Discard, r) }()
		assert.NoError(t, in.Close(ctx))
		require.NoError(t, w.Close())
	})
}

func TestCloseReportsOutputThatThePipeLost(t *testing.T) {
	ctx, rt := start(t)
	r, w := io.Pipe()
	full := errors.New("the disk is full")
	require.NoError(t, r.CloseWithError(full))
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Stdout: w, Setup: `import os, sys; os.write(sys.stdout.fileno(), b"lost\n")`})
	require.NoError(t, err)
	assert.ErrorIs(t, in.Close(ctx), full)
}

func TestFilenoIsClosedWithTheInterpreterUnlessTheProgramDidThat(t *testing.T) {
	ctx, rt := start(t)
	for _, programCloses := range []bool{false, true} {
		in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Stdout: io.Discard, Setup: "import os, sys"})
		require.NoError(t, err)
		fd, err := pyhost.Eval[int](ctx, in, "sys.stdout.fileno()")
		require.NoError(t, err)
		if programCloses {
			_, err := pyhost.Call[any](ctx, in, "os:dup2", 2, fd)
			require.NoError(t, err)
		}
		require.NoError(t, in.Close(ctx))
		assert.Equal(t, programCloses, os.NewFile(uintptr(fd), "fileno").Close() == nil)
	}
}

func TestFilenoWithoutATemporaryDirectory(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	ctx, rt := start(t)
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Stdout: io.Discard, Setup: "import sys; sys.stdout.fileno()"})
	assert.ErrorContains(t, err, "io.UnsupportedOperation: <stdout> has no fileno: mkfifo")
}

func TestAKeptFilenoFollowsTheHolderOfMain(t *testing.T) {
	ctx, rt := start(t)
	for _, setup := range []string{"kept = sys.stdout.fileno()", "assert sys.stdout.fileno() == kept"} {
		var out strings.Builder
		in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
			Placement: pyhost.Main, Stdout: &out, Setup: "import os, sys; " + setup + "; os.write(kept, b'text')",
		})
		require.NoError(t, err)
		require.NoError(t, in.Close(ctx))
		assert.Equal(t, "text", out.String())
	}
}

func TestAForkPrintsToTheWriter(t *testing.T) {
	ctx, rt := start(t)
	var out strings.Builder
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: pyhost.Process, Stdout: &out, Stderr: io.Discard, Setup: `
import multiprocessing
def greet(): print("from the fork: é")
child = multiprocessing.get_context("fork").Process(target=greet)
child.start()
child.join()
print(child.exitcode)`})
	require.NoError(t, err)
	require.NoError(t, in.Close(ctx))
	assert.Equal(t, "from the fork: é\n0\n", out.String())
}
