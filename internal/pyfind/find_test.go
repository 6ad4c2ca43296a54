package pyfind

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestCandidatesComeInOrder(t *testing.T) {
	dir := isolate(t)
	installed, err := InstallDir()
	require.NoError(t, err)
	t.Setenv(SourceEnv, dir+"/env")
	t.Setenv(SourceVenv, dir+"/venv")
	t.Setenv(SourceConda, dir+"/conda")
	t.Setenv("PATH", dir+"/a:"+dir+"/b")
	want := [][2]string{
		{SourceExplicit, dir + "/explicit"},
		{SourceEnv, dir + "/env/bin/python3"},
		{SourceVenv, dir + "/venv/bin/python"},
		{SourceConda, dir + "/conda/bin/python3.14"},
		{SourcePath, dir + "/b/python3.14"},
		{SourcePath, dir + "/a/python3"},
		{SourcePath, dir + "/b/python3"},
		{SourcePath, dir + "/a/python"},
		{SourceSetup, installed + "/bin/python3.14"},
	}
	for _, w := range want {
		script(t, w[1], answer(""))
	}

	var got [][2]string
	for c := range Candidates(t.Context(), dir+"/explicit") {
		require.NoError(t, c.Err)
		got = append(got, [2]string{c.Python.Source, c.Python.Executable})
	}
	assert.Equal(t, want, got)
}

func TestOnlyAnImplicitCandidateFallsThrough(t *testing.T) {
	dir := isolate(t)
	good := script(t, dir+"/bin/python3", answer(""))
	script(t, dir+"/old/bin/python", answer("version=3.9.1"))
	t.Setenv("PATH", dir+"/bin")
	t.Setenv(SourceVenv, dir+"/old")
	t.Setenv(SourceConda, dir+"/gone")

	python, err := Find(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, good, python.Executable)

	_, err = Find(t.Context(), dir+"/old")
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, SourceExplicit)

	t.Setenv(SourceEnv, dir+"/old")
	_, err = Find(t.Context(), "")
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, SourceEnv)
}

func TestFormsOfAChoice(t *testing.T) {
	dir := isolate(t)
	exe := script(t, dir+"/.venv/bin/python", answer(""))
	t.Setenv("PATH", filepath.Dir(exe))
	t.Chdir(dir)
	for _, choice := range []string{exe, "python", dir + "/.venv/", ".venv", "./.venv/bin/python"} {
		python, err := Find(t.Context(), choice)
		require.NoError(t, err, choice)
		assert.Equal(t, exe, python.Executable, choice)
	}
}

func TestRejectionsNameThePathAndTheRemedy(t *testing.T) {
	dir := isolate(t)
	plain := script(t, dir+"/plain", answer(""))
	require.NoError(t, os.Chmod(plain, 0o644))
	write(t, dir+"/conda/conda-meta/history", "")

	for _, c := range []struct{ path, want string }{
		{dir + "/missing", "does not exist; check the path"},
		{"nosuch", "not a command on PATH"},
		{dir, "has no bin/python; name a Python executable"},
		{link(t, dir+"/missing", dir+"/dangling"), "create the environment again"},
		{plain, "is not executable (permission denied)"},
		{write(t, dir+"/garbage", "\x00\x01"), "does not start"},
		{script(t, dir+"/shim", "echo 'pyenv: no such version' >&2; echo more >&2; exit 1"), "does not start (pyenv: no such version)"},
		{script(t, dir+"/silent", "exit 3"), "does not start (exit status 3)"},
		{script(t, dir+"/other", "echo hello"), "does not answer like Python"},
		{script(t, dir+"/pypy", answer("implementation=pypy")), "is pypy, not CPython"},
		{script(t, dir+"/old", answer("version=3.1.4")), "is Python 3.1.4; use Python 3.14"},
		{script(t, dir+"/new", answer("version=3.140.0")), "is Python 3.140.0"},
		{script(t, dir+"/static", answer("library=")), "--enable-shared"},
		{script(t, dir+"/conda/python", answer(`library= base_prefix="${0%/*}"`)), "conda-forge's libpython"},
	} {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			_, err := Find(t.Context(), c.path)
			require.ErrorIs(t, err, ErrNotFound)
			require.ErrorContains(t, err, c.path)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestNotFoundListsEveryRejection(t *testing.T) {
	dir := isolate(t)
	t.Setenv("PATH", dir)
	old := script(t, dir+"/python3", answer("version=3.9.1"))
	static := script(t, dir+"/python", answer("library="))

	_, err := Find(t.Context(), "")
	require.ErrorIs(t, err, ErrNotFound)
	for _, want := range []string{old + " is Python 3.9.1", static + " has no shared library", "Run `pyhost setup`"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestWorkingDirectoryIsNotSearched(t *testing.T) {
	dir := isolate(t)
	script(t, dir+"/python3", answer(""))
	script(t, dir+"/bin/python3", answer(""))
	t.Chdir(dir)
	t.Setenv("PATH", ":.:bin")
	t.Setenv(SourceVenv, ".")
	for _, choice := range []string{"", "python3"} {
		_, err := Find(t.Context(), choice)
		require.ErrorIs(t, err, ErrNotFound)
	}
}

func TestEachPythonRunsOnceAndOnlyWhenReached(t *testing.T) {
	dir := isolate(t)
	base := script(t, dir+"/usr/bin/python3.14", `echo "$0" >>"$HOME/runs"; `+answer(""))
	link(t, base, dir+"/usr/bin/python3")
	link(t, dir+"/usr/bin", dir+"/bin")
	venv := link(t, base, dir+"/venv/bin/python")
	write(t, dir+"/venv/pyvenv.cfg", "")
	t.Setenv("PATH", dir+"/usr/bin:"+dir+"/bin:"+dir+"/venv/bin")
	runs := func() []string {
		log, err := os.ReadFile(dir + "/runs")
		require.NoError(t, err)
		require.NoError(t, os.Remove(dir+"/runs"))
		return strings.Split(strings.TrimSpace(string(log)), "\n")
	}

	_ = slices.Collect(Candidates(t.Context(), ""))
	assert.Equal(t, []string{base, venv}, runs())

	_, err := Find(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{base}, runs())
}

// hanging makes a candidate that writes to a FIFO once started, and never ends.
func hanging(t *testing.T, dir string) (exe, started string) {
	t.Helper()
	require.NoError(t, syscall.Mkfifo(dir+"/started", 0o600))
	require.NoError(t, syscall.Mkfifo(dir+"/never", 0o600))
	return script(t, dir+"/python", `echo >"$HOME/started"; read x <"$HOME/never"`), dir + "/started"
}

func TestCancellationEndsAProbe(t *testing.T) {
	exe, started := hanging(t, isolate(t))
	ctx, cancel := context.WithCancel(t.Context())
	var g errgroup.Group
	g.Go(func() error {
		defer cancel()
		_, err := os.ReadFile(started)
		return err
	})
	_, err := Find(ctx, exe)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, ErrNotFound)
	require.NoError(t, g.Wait())
}

func TestSilentCandidateTimesOut(t *testing.T) {
	exe, _ := hanging(t, isolate(t))
	defer func(d time.Duration) { probeTimeout = d }(probeTimeout)
	probeTimeout = 20 * time.Millisecond

	_, err := Find(t.Context(), exe)
	require.ErrorContains(t, err, exe+" did not answer")
	assert.NotErrorIs(t, err, context.DeadlineExceeded, "the caller's deadline did not pass")
}

func TestOutputIsBounded(t *testing.T) {
	var out tail
	_, err := out.Write([]byte(strings.Repeat("x", 2*maxOutput) + "end"))
	require.NoError(t, err)
	assert.Len(t, out, maxOutput)
	assert.True(t, strings.HasSuffix(string(out), "end"))
}
