package tests

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func assertRefusedBy(t *testing.T, module string, err error) {
	t.Helper()
	refusal := errorAs[*pyhost.PlacementError](t, err)
	assert.Equal(t, module, refusal.Module)
	assert.Equal(t, pyhost.Process, refusal.Placement)
	assert.ErrorContains(t, err, "pyhost.Process")
	assert.NotContains(t, err.Error(), "\n")
	assert.Contains(t, exception(t, err).Traceback, "ImportError")
}

func TestNumpyRefusesSubinterpretersAndStillLoadsInMain(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, rt := startUnclosed(t, pyhost.Config{})
	refuses := func() {
		for _, shared := range []bool{false, true} {
			_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{SharedGIL: shared, Setup: findPandas(t) + "import pandas"})
			assertRefusedBy(t, "numpy", err)
		}
		_, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, Interpreter: pyhost.InterpreterConfig{Setup: findPandas(t) + "import numpy"}})
		assertRefusedBy(t, "numpy", err)
		in := open(t, rt, pyhost.InterpreterConfig{Setup: findPandas(t)})
		_, err = pyhost.Call[any](ctx, in, "numpy:zeros", 1)
		assertRefusedBy(t, "numpy", err)
		_, err = pyhost.Call[any](ctx, in, "builtins:len", pyhost.Array[int]{})
		assertRefusedBy(t, "numpy", err)
		assertRefusedBy(t, "numpy", in.Exec(ctx, "try: import numpy\nexcept ImportError as e: raise RuntimeError from e"))
		err = in.Exec(ctx, "try: import numpy\nexcept ImportError: 1 / 0")
		assert.IsType(t, new(pyhost.Error), err, "the refusal was handled")
	}
	refuses()
	main := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: findPandas(t) + "import pandas"})
	refuses()
	assert.Equal(t, 3, eval[int](t, main, "pandas.Series([1, 2]).sum()"))
	require.NoError(t, rt.Close(ctx))

	ctx, rt = start(t, pyhost.Config{})
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: findPandas(t) + "import numpy"})
	assertRefusedBy(t, "numpy", err)
	assert.ErrorContains(t, err, "only once")
}

const refuserSource = `
extern void *PyExc_ImportError;
void PyErr_SetString(void *, const char *);
void *PyInit_native(void) { return PyErr_SetString(PyExc_ImportError, %q), (void *)0; }
`

// These messages do not name their module.
func TestRefusalIsTracedToItsPackage(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, dir := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Process}), t.TempDir()
	for pkg, message := range map[string]string{
		"cythonic": "Interpreter change detected - this module can only be loaded into one interpreter per process.",
		"rusty":    "PyO3 modules do not yet support subinterpreters",
	} {
		require.NoError(t, os.Mkdir(dir+"/"+pkg, 0o755))
		require.NoError(t, os.WriteFile(dir+"/"+pkg+"/api.py", []byte("from .native import f"), 0o644))
		require.NoError(t, os.WriteFile(dir+"/native.c", fmt.Appendf(nil, refuserSource, message), 0o644))
		out, err := exec.CommandContext(ctx, "cc", "-shared", "-fPIC", "-o", dir+"/"+pkg+"/native.so", dir+"/native.c").CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.NoError(t, in.Exec(ctx, fmt.Sprintf("import importlib, sys; sys.path.append(%q); importlib.invalidate_caches()", dir)))
		for _, source := range []string{"import %s.native", "import %s.api", "from %s import native", "importlib.import_module('%s.native')"} {
			assertRefusedBy(t, pkg, in.Exec(ctx, fmt.Sprintf(source, pkg)))
		}
	}
	assert.IsType(t, new(pyhost.Error), in.Exec(ctx, "from os import nothing"))
}
