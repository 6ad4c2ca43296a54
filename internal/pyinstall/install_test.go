package pyinstall

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost/internal/pyfind"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// Pieces of a fake package manager. Conda and uv both get the directory as $5.
const (
	record = `echo "${0##*/} $*" >>"$HOME/runs"; test ! -e "$5" || exit 9; prefix=$5` + "\n"
	asUV   = `prefix=$5/cpython-3.14.1-linux-x86_64-gnu` + "\n"
	unpack = `mkdir -p "$prefix/bin" && ln -s "$HOME/python" "$prefix/bin/python3.14"` + "\n"
	pause  = `echo paused; read x <"$HOME/resume"` + "\n"

	fakePython = `test -z "$PYTHONHOME" && printf '%s\0' implementation=cpython version=3.14.1 library=/fake/libpython3.14.so`
)

// machine is a home directory with no Python and no package manager.
type machine struct {
	*testing.T
	home, link string
}

func newMachine(t *testing.T) machine {
	t.Helper()
	m := machine{T: t, home: filepath.Join(t.TempDir(), "Zoë [home]")}
	require.NoError(t, os.MkdirAll(m.home+"/bin", 0o755))
	for _, name := range []string{"mkdir", "ln"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, m.home+"/bin/"+name))
	}
	require.NoError(t, syscall.Mkfifo(m.home+"/resume", 0o600))
	m.script("python", fakePython)
	for _, name := range []string{"XDG_CACHE_HOME", "PYTHONHOME", pyfind.SourceEnv, pyfind.SourceVenv, pyfind.SourceConda} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", m.home)
	t.Setenv("PATH", m.home+"/bin")
	var err error
	m.link, err = pyfind.InstallDir()
	require.NoError(t, err)
	return m
}

func (m machine) script(name, body string) {
	m.Helper()
	require.NoError(m, os.WriteFile(filepath.Join(m.home, name), []byte("#!/bin/sh\n"+body), 0o755))
}

func (m machine) runs() []string {
	m.Helper()
	log, err := os.ReadFile(m.home + "/runs")
	require.NoError(m, err)
	return strings.Split(strings.TrimSpace(string(log)), "\n")
}

func (m machine) install() {
	m.Helper()
	python, err := Install(m.Context(), io.Discard)
	require.NoError(m, err)
	require.Equal(m, m.link+"/bin/python3.14", python.Executable)
}

// watcher is a log that calls do when it sees text.
type watcher struct {
	text string
	do   func()
}

func (w *watcher) Write(p []byte) (int, error) {
	if strings.Contains(string(p), w.text) {
		w.do()
	}
	return len(p), nil
}

func TestEachToolInstallsWhereFindLooks(t *testing.T) {
	const conda = " create --yes --quiet --prefix DIR --override-channels --channel conda-forge python=3.14 libpython"
	for _, c := range []struct{ name, body, args string }{
		{"micromamba", record + unpack, conda},
		{"mamba", record + unpack, conda},
		{"conda", record + unpack, conda},
		{"uv", record + asUV + unpack, " python install --no-bin --install-dir DIR cpython@3.14"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t)
			m.script("bin/uv", "exit 1")
			m.script("bin/"+c.name, c.body)
			m.install()
			assert.Equal(t, []string{c.name + strings.Replace(c.args, "DIR", m.link+".store", 1)}, m.runs())

			python, err := pyfind.Find(t.Context(), "")
			require.NoError(t, err)
			assert.Equal(t, pyfind.SourceSetup, python.Source)
		})
	}
}

func TestWorkingInstallationIsKept(t *testing.T) {
	m := newMachine(t)
	m.script("bin/conda", record+unpack)
	m.install()
	require.NoError(t, os.Remove(m.home+"/bin/conda"))
	t.Setenv("PYTHONHOME", "/broken")
	m.install()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Install(ctx, io.Discard)
	require.ErrorIs(t, err, context.Canceled)
	assert.FileExists(t, m.link+"/bin/python3.14")
}

func TestBrokenInstallationIsReplaced(t *testing.T) {
	m := newMachine(t)
	m.script("bin/conda", record+unpack)
	m.install()
	require.NoError(t, os.Remove(m.link+"/bin/python3.14"))
	m.install()
	assert.Len(t, m.runs(), 2)
}

func TestNoTool(t *testing.T) {
	newMachine(t)
	_, err := Install(t.Context(), io.Discard)
	require.ErrorIs(t, err, ErrNoTool)
}

func TestFailureIsNotPublished(t *testing.T) {
	for name, c := range map[string]struct{ tool, body, want string }{
		"tool fails":       {"conda", record + unpack + "exit 1", "with conda: exit status 1"},
		"conda does none":  {"conda", "", "checking what conda installed"},
		"uv does not work": {"uv", "", "left no Python"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.script("bin/"+c.tool, c.body)
			_, err := Install(t.Context(), io.Discard)
			require.ErrorContains(t, err, c.want)
			assert.NoFileExists(t, m.link)
		})
	}
}

func TestInterruptedInstallationIsHiddenAndRedone(t *testing.T) {
	m := newMachine(t)
	m.script("bin/conda", record+unpack+pause)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Install(ctx, &watcher{"paused", cancel})
	require.ErrorIs(t, err, context.Canceled)

	_, err = pyfind.Find(t.Context(), "")
	require.ErrorIs(t, err, pyfind.ErrNotFound)

	m.script("bin/conda", record+unpack)
	m.install()
}

func TestSecondInstallerWaitsForTheFirst(t *testing.T) {
	m := newMachine(t)
	m.script("bin/conda", record+pause+unpack)
	var g errgroup.Group
	begin := func(until string) {
		reached := make(chan struct{})
		g.Go(func() error {
			_, err := Install(t.Context(), &watcher{until, func() { close(reached) }})
			return err
		})
		<-reached
	}
	begin("paused")
	begin("Waiting")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Install(ctx, &watcher{"Waiting", cancel})
	require.ErrorIs(t, err, context.Canceled, "a waiter can leave")

	require.NoError(t, os.WriteFile(m.home+"/resume", []byte("\n"), 0o600))
	require.NoError(t, g.Wait())
	assert.Len(t, m.runs(), 1)
}
