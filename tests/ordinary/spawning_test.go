package ordinary

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const definitions = `
import concurrent.futures, embedded, multiprocessing, store
def square(n): return n * n
class Point: pass
`

var onlyHere = pyhost.InterpreterConfig{
	Setup:   definitions,
	FS:      fstest.MapFS{"embedded.py": {Data: []byte("def cube(n): return n ** 3")}},
	Modules: []pyhost.Module{{Name: "store", Members: map[string]any{"half": func(n int) int { return n / 2 }}}},
}

func TestMultiprocessingRefusesWhatItsProcessesCannotImport(t *testing.T) {
	inEachPlacement(t, func(t *testing.T, ctx context.Context, _ *pyhost.Runtime, open opener) {
		in := open(onlyHere)
		require.NoError(t, in.Exec(ctx, "pool = multiprocessing.Pool(1)"))
		for source, name := range map[string]string{
			"pool.map(square, [1])":                                                             "__main__.square",
			"pool.map(repr, [Point()])":                                                         "__main__.Point",
			"pool.map(embedded.cube, [1])":                                                      "embedded.cube",
			"pool.map(store.half, [1])":                                                         "store.half",
			"multiprocessing.Process(target=square).start()":                                    "__main__.square",
			"multiprocessing.get_context('spawn').Pool(1, square, [1])":                         "__main__.square",
			"with concurrent.futures.ProcessPoolExecutor(1) as e: e.submit(square, 1).result()": "__main__.square",
		} {
			assert.ErrorContains(t, in.Exec(ctx, source), "PicklingError: a process that multiprocessing starts cannot import "+name, source)
		}
		assert.NoError(t, in.Exec(ctx, "with pool: assert pool.map(abs, [-1]) == [1]"))
		// With no such process left, the reader of a queue is this one.
		assert.NoError(t, in.Exec(ctx, "pool.join(); q = multiprocessing.SimpleQueue(); q.put(square); assert q.get() is square"))
	})
}

func TestATaskFailsIfItsModuleNeedsGo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "on_disk.py"), []byte("import store\ndef half(n): return store.half(n)"), 0o644))
	ctx, rt := start(t)
	in, err := rt.NewInterpreter(ctx, onlyHere)
	require.NoError(t, err)
	_, err = pyhost.Call[any](ctx, in, "sys:path.append", dir)
	require.NoError(t, err)
	require.NoError(t, in.Exec(ctx, "import on_disk; pool = multiprocessing.Pool(1)"))
	assert.ErrorContains(t, in.Exec(ctx, "pool.map(on_disk.half, [2])"), "ModuleNotFoundError: No module named 'store'")
	assert.ErrorContains(t, in.Exec(ctx, "list(pool.imap(abs, (1 // n for n in [1, 0])))"), "ZeroDivisionError")
	assert.NoError(t, in.Exec(ctx, `
with pool, multiprocessing.pool.ThreadPool(1) as threads:
    assert pool.apply(int, ["11"], {"base": 2}) == 3
    assert threads.map(lambda n: on_disk.half(n), [2]) == [1]`))
}

func TestAForkHasWhatSetupDefined(t *testing.T) {
	ctx, rt := start(t)
	cfg := onlyHere
	cfg.Placement = pyhost.Process
	in, err := rt.NewInterpreter(ctx, cfg)
	require.NoError(t, err)
	assert.NoError(t, in.Exec(ctx, `
with multiprocessing.Pool(1), multiprocessing.get_context("fork").Pool(1) as forks:
    assert forks.map(square, [2]) + forks.map(embedded.cube, [2]) == [4, 8]`))
}
