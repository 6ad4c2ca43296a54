package tests

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestOneLiveRuntime(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	_, err := pyhost.Start(ctx, pyhost.Config{Python: python.Executable})
	assert.ErrorIs(t, err, pyhost.ErrRuntimeLive)
	assert.Equal(t, 1, eval[int](t, open(t, rt, pyhost.InterpreterConfig{}), "1"), "the first is unharmed")
}

func TestVenvAppliesInEveryInterpreter(t *testing.T) {
	venv := filepath.Join(t.TempDir(), "mon venv é")
	out, err := exec.CommandContext(t.Context(), python.Executable, "-m", "venv", "--without-pip", venv).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, os.WriteFile(filepath.Join(venv, "lib", python.Name(), "site-packages/installed.py"), nil, 0o644))

	for _, cfg := range []pyhost.Config{{Python: venv}, {}} {
		t.Run(filepath.Base(cfg.Python), func(t *testing.T) {
			t.Setenv("PYHOST_PYTHON", "")
			t.Setenv("VIRTUAL_ENV", map[bool]string{true: venv}[cfg.Python == ""])
			rt, err := pyhost.Start(t.Context(), cfg)
			require.NoError(t, err)
			defer func() { require.NoError(t, rt.Close(t.Context())) }()
			for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
				in := open(t, rt, pyhost.InterpreterConfig{Placement: placement, Setup: "import installed, os, subprocess, sys"})
				assert.Equal(t, []string{venv, filepath.Join(venv, "bin"), python.BasePrefix, venv + "\n"}, eval[[]string](t, in,
					"[sys.prefix, os.path.dirname(sys.executable), sys.base_prefix, "+
						"subprocess.check_output([sys.executable, '-Xutf8', '-c', 'import sys; print(sys.prefix)'], text=True)]"))
			}
		})
	}
}

func TestEnvironmentAndFlagsApply(t *testing.T) {
	t.Setenv("PYTHONPATH", "/extra")
	t.Setenv("PYTHONHASHSEED", "0")
	t.Setenv("LC_ALL", "C")
	_, rt := start(t, pyhost.Config{Flags: []string{"-O"}})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import sys"})
	assert.Equal(t, []any{"/extra", "utf-8", false, int64(0), false},
		eval[[]any](t, in, "[sys.path[0], sys.getfilesystemencoding(), __debug__, sys.flags.hash_randomization, '' in sys.path]"))
}

func TestUnusablePython(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "python")
	_, err := pyhost.Start(t.Context(), pyhost.Config{Python: missing})
	assert.ErrorIs(t, err, pyhost.ErrNoPython)
	assert.ErrorContains(t, err, missing)

	t.Setenv("PYTHONHOME", t.TempDir())
	_, err = pyhost.Start(t.Context(), pyhost.Config{Python: python.Executable})
	assert.ErrorContains(t, err, "PYTHONHOME")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = pyhost.Start(ended, pyhost.Config{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestWithoutCgo(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "run", "./testdata/nocgo")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `^cpython: true .*built without cgo \(CGO_ENABLED=0\).*\nbare: <nil>\n$`, string(out))
}

func TestBrokenPipeIsAPythonError(t *testing.T) {
	ctx, in := host(t, `
import os
from concurrent.futures import ThreadPoolExecutor
r, w = os.pipe(); os.close(r)
`)
	assert.Equal(t, "BrokenPipeError", exception(t, in.Exec(ctx, "os.write(w, b'x')")).Type)
	assert.Equal(t, "BrokenPipeError", exception(t, in.Exec(ctx, "ThreadPoolExecutor().submit(os.write, w, b'x').result()")).Type)
	require.NoError(t, in.Exec(ctx, "os.close(w)"))
}

func TestStartWaitsForAnAbandonedRuntime(t *testing.T) {
	ctx, rt := startUnclosed(t, pyhost.Config{})
	open(t, rt, pyhost.InterpreterConfig{Setup: "import atexit, time; atexit.register(time.sleep, 0.2)"})
	ended, cancel := context.WithCancel(ctx)
	cancel()
	assert.ErrorIs(t, rt.Close(ended), context.Canceled)
	start(t, pyhost.Config{})
}
