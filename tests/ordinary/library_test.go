package ordinary

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

type opener func(pyhost.InterpreterConfig) *pyhost.Interpreter

// inEachPlacement gives test a runtime of its own each time.
func inEachPlacement(t *testing.T, test func(t *testing.T, ctx context.Context, rt *pyhost.Runtime, open opener)) {
	for name, placement := range placements {
		t.Run(name, func(t *testing.T) {
			ctx, rt := start(t)
			test(t, ctx, rt, func(cfg pyhost.InterpreterConfig) *pyhost.Interpreter {
				cfg.Placement = placement
				in, err := rt.NewInterpreter(ctx, cfg)
				require.NoError(t, err)
				return in
			})
		})
	}
}

func start(t *testing.T) (context.Context, *pyhost.Runtime) {
	ctx := patiently(t)
	rt, err := pyhost.Start(ctx, pyhost.Config{Python: python.Executable})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close(ctx)) })
	return ctx, rt
}

func TestAPoolLastsFromCallToCallAndEndsWithTheInterpreter(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "on_disk.py"), []byte("def square(n): return n * n"), 0o644))
	inEachPlacement(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime, open opener) {
		in := open(pyhost.InterpreterConfig{Stderr: io.Discard, Setup: `
import multiprocessing, os, sys
def begin(directory):
    global pool, square
    sys.path.append(directory)
    from on_disk import square
    pool = multiprocessing.Pool(1)
    return pool.apply(os.getpid), pool.apply(os.getppid)
def squares(numbers): return pool.map(square, numbers)`})
		workerAndServer, err := pyhost.Call[[2]int](ctx, in, "begin", dir)
		require.NoError(t, err)
		squares, err := pyhost.Call[[]int](ctx, in, "squares", []int{2, 3})
		require.NoError(t, err)
		assert.Equal(t, []int{4, 9}, squares)

		require.NoError(t, rt.Close(ctx))
		for _, pid := range workerAndServer {
			assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
		}
	})
}

func TestAThreadMayWaitForTheMainThreadToEnd(t *testing.T) {
	ctx, rt := start(t)
	var out strings.Builder
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Stdout: &out, Setup: `
import threading
threading.Thread(target=lambda: print(threading.main_thread().join())).start()`})
	require.NoError(t, err)
	require.NoError(t, in.Close(ctx))
	assert.Equal(t, "None\n", out.String())
}

func TestPytestRunsInACall(t *testing.T) {
	tests, err := filepath.Abs("testdata/programs/under_pytest.py")
	require.NoError(t, err)
	inEachPlacement(t, func(t *testing.T, ctx context.Context, _ *pyhost.Runtime, open opener) {
		var out strings.Builder
		in := open(pyhost.InterpreterConfig{Stdout: &out, Stderr: &out})
		_, err := pyhost.Call[any](ctx, in, "sys:path.append", findPytest(t))
		require.NoError(t, err)
		args := []string{tests, "-pno:cacheprovider", "--capture=sys", "-k", "capsys or passes"}
		if strings.HasSuffix(t.Name(), "/sub") {
			_, err = pyhost.Call[int](ctx, in, "pytest:main", args)
			require.ErrorAs(t, err, new(*pyhost.PlacementError))
			args = append(args, "-pno:faulthandler")
		}
		status, err := pyhost.Call[int](ctx, in, "pytest:main", args)
		require.NoError(t, err)
		require.NoError(t, in.Close(ctx))
		assert.Equal(t, 1, status)
		assert.Contains(t, out.String(), "1 failed, 2 passed")
	})
}
