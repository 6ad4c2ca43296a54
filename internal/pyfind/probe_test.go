package pyfind

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// realPython finds the machine's Python, and then isolates the test.
func realPython(t *testing.T) (Python, string) {
	t.Helper()
	python, err := Find(t.Context(), "")
	require.NoError(t, err)
	return python, isolate(t)
}

func evaluate(t *testing.T, python Python, expression string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), python.Executable, "-c", "import os, sys; print("+expression+")").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

func TestRealPython(t *testing.T) {
	python, _ := realPython(t)
	assert.Regexp(t, `^3\.14\.\d+$`, python.Version)
	assert.FileExists(t, python.Library)
	assert.Equal(t, evaluate(t, python, "sys.prefix"), python.Prefix)
	assert.Equal(t, evaluate(t, python, "sys.base_prefix"), python.BasePrefix)
}

func TestVenvStaysAVenvInAnyLocale(t *testing.T) {
	base, dir := realPython(t)
	venv := dir + "/my venv"
	require.NoError(t, exec.CommandContext(t.Context(), base.Executable, "-m", "venv", "--without-pip", venv).Run())
	t.Setenv("LC_ALL", "C")
	t.Setenv("PYTHONUTF8", "0")

	python, err := Find(t.Context(), venv)
	require.NoError(t, err)
	assert.Equal(t, venv+"/bin/python3.14", python.Executable)
	assert.Equal(t, venv, python.Prefix)
	assert.NotEqual(t, venv, python.BasePrefix)
	assert.FileExists(t, python.Library)
}

func TestShimIsSeenThrough(t *testing.T) {
	base, dir := realPython(t)
	t.Setenv("TARGET", base.Executable)
	python, err := Find(t.Context(), script(t, dir+"/shim", `printf 'version=banner'; exec "$TARGET" "$@"`))
	require.NoError(t, err)
	assert.Equal(t, base.Executable, python.Executable)
}

func TestBrokenHomeIsNamed(t *testing.T) {
	python, dir := realPython(t)
	t.Setenv("PYTHONHOME", dir)

	_, err := Find(t.Context(), python.Executable)
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, "correct or unset PYTHONHOME="+dir)

	_, err = Verify(t.Context(), python.Executable)
	require.NoError(t, err, "the installation itself is sound")
}

func TestProbeImportsNothingFromWorkingDirectory(t *testing.T) {
	python, dir := realPython(t)
	for _, module := range []string{"encodings", "linecache", "sysconfig", "sitecustomize"} {
		write(t, dir+"/"+module+".py", "raise SystemExit(1)")
	}
	t.Chdir(dir)
	t.Setenv("PYTHONPATH", ":.")
	_, err := Find(t.Context(), python.Executable)
	require.NoError(t, err)

	// The same modules do harm where the user really asked for them.
	t.Setenv("PYTHONPATH", dir)
	_, err = Find(t.Context(), python.Executable)
	require.ErrorContains(t, err, "PYTHONPATH="+dir)
}

func TestLibraryLayouts(t *testing.T) {
	base, dir := realPython(t)
	stem := "lib" + base.Name()
	stdlib := evaluate(t, base, "os.path.dirname(os.__file__)")
	platlibdir := evaluate(t, base, "sys.platlibdir")
	multiarch := evaluate(t, base, "getattr(sys.implementation, '_multiarch', '')")

	for _, c := range []struct{ prefix, library string }{
		{"conda", "lib/" + stem + ".so.1.0"},
		{"unversioned", "lib/" + stem + ".so"},
		{"debian", filepath.Join("lib", multiarch, stem+".so.1.0")},
		{"macos", "lib/" + stem + ".dylib"},
		{"Python.framework/Versions/3.14", "Python"},
	} {
		t.Run(c.prefix, func(t *testing.T) {
			prefix := filepath.Join(dir, c.prefix)
			link(t, stdlib, filepath.Join(prefix, platlibdir, base.Name()))
			write(t, prefix+"/lib/"+stem+".a", "")
			library := write(t, filepath.Join(prefix, c.library), "")
			t.Setenv("PYTHONHOME", prefix)

			python, err := Find(t.Context(), base.Executable)
			require.NoError(t, err)
			assert.Equal(t, library, python.Library)
		})
	}

	t.Run("custom libdir", func(t *testing.T) {
		link(t, stdlib, filepath.Join(dir, "custom", platlibdir, base.Name()))
		write(t, dir+"/modules/sysconfig.py", "from os import getenv as get_config_var")
		t.Setenv("PYTHONHOME", dir+"/custom")
		t.Setenv("PYTHONPATH", dir+"/modules")
		t.Setenv("LIBDIR", dir+"/elsewhere")

		_, err := Find(t.Context(), base.Executable)
		require.ErrorContains(t, err, "has no shared library under "+dir+"/custom")

		library := write(t, dir+"/elsewhere/"+stem+".so", "")
		python, err := Find(t.Context(), base.Executable)
		require.NoError(t, err)
		assert.Equal(t, library, python.Library)
	})
}

func BenchmarkFind(b *testing.B) {
	python, err := Find(b.Context(), "")
	require.NoError(b, err)
	for b.Loop() {
		_, err := Find(b.Context(), python.Executable)
		require.NoError(b, err)
	}
}
