package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/pyinstall"
)

// hidePythons returns an empty directory that is both HOME and all of PATH.
func hidePythons(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"XDG_CACHE_HOME", pyfind.SourceEnv, pyfind.SourceVenv, pyfind.SourceConda} {
		t.Setenv(name, "")
	}
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir)
	return dir
}

func writeFakePython(t *testing.T, path, version string) string {
	t.Helper()
	body := "#!/bin/sh\nprintf '%s\\0' implementation=cpython library=/fake/libpython3.14.so version=" + version
	require.NoError(t, os.WriteFile(path, []byte(body), 0o755))
	return path
}

// addFakeConda puts a conda in dir, and returns the executable it will install.
func addFakeConda(t *testing.T, dir string) string {
	t.Helper()
	writeFakePython(t, filepath.Join(dir, "package"), "3.14.2")
	body := "#!/bin/sh\nPATH=/usr/bin:/bin\n" + `mkdir -p "$5/bin" && cp "$HOME/package" "$5/bin/python3.14"`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conda"), []byte(body), 0o755))
	prefix, err := pyfind.InstallDir()
	require.NoError(t, err)
	return filepath.Join(prefix, "bin", "python3.14")
}

func stdoutOfCommand(t *testing.T, cmd *cobra.Command, args ...string) (string, error) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	// Never nil, which cobra takes to mean the test binary's own arguments.
	cmd.SetArgs(append([]string{}, args...))
	cmd.SilenceUsage = true
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func TestSetupIfNeededInstallsWhenThereIsNoPython(t *testing.T) {
	installed := addFakeConda(t, hidePythons(t))
	out, err := stdoutOfCommand(t, newSetupCommand(), "--if-needed")
	require.NoError(t, err)
	assert.Equal(t, "Python 3.14.2 is installed at "+installed+"\n", out)
}

func TestSetupBesideAUsablePython(t *testing.T) {
	dir := hidePythons(t)
	installed := addFakeConda(t, dir)
	existing := writeFakePython(t, dir+"/python3", "3.14.1")

	out, err := stdoutOfCommand(t, newSetupCommand(), "--if-needed")
	require.NoError(t, err)
	assert.Empty(t, out)
	assert.NoFileExists(t, installed)

	out, err = stdoutOfCommand(t, newSetupCommand())
	require.NoError(t, err)
	assert.FileExists(t, installed)
	assert.Contains(t, out, "pyhost will use "+existing)
}

func TestSetupFailsWhileTheEnvironmentNamesABadPython(t *testing.T) {
	dir := hidePythons(t)
	addFakeConda(t, dir)
	t.Setenv(pyfind.SourceEnv, dir+"/missing")
	_, err := stdoutOfCommand(t, newSetupCommand())
	require.ErrorContains(t, err, "PYHOST_PYTHON: "+dir+"/missing")
}

func TestSetupWithoutAPackageManager(t *testing.T) {
	hidePythons(t)
	_, err := stdoutOfCommand(t, newSetupCommand())
	require.ErrorIs(t, err, pyinstall.ErrNoTool)
}
