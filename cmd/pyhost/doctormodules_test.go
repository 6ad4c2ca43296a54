package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyfind"
)

func examined(t *testing.T, modules map[string]string, args ...string) outcome {
	dir := t.TempDir()
	for name, source := range modules {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".py"), []byte(source), 0o644))
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	cmd := command(t, dir, append([]string{"doctor"}, args...)...)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+dir+":"+cache+"/pyhost/packages/pandas"+map[bool]string{true: "t"}[python.FreeThreaded])
	return outcomeOf(t, cmd, "")
}

func TestDoctorSaysWhereModulesLoad(t *testing.T) {
	got := examined(t, map[string]string{"noisy": `print('{"Problem": "noise"}')`}, "noisy", "numpy")
	assert.Equal(t, "exit status 0", got.status, got.stderr)
	assert.Contains(t, got.stdout, `
noisy
  subinterpreter  loads
  process         loads
  main            loads
  shared GIL      loads
  Nothing to configure.

numpy
  subinterpreter  no: numpy does not load in a subinterpreter
  process         loads
  main            loads
  shared GIL      no: numpy does not load in a subinterpreter
  Set Placement: pyhost.Process.
`)
}

func TestDoctorSurvivesModulesThatLoadNowhere(t *testing.T) {
	got := examined(t, map[string]string{"crash": "import ctypes; ctypes.CDLL(None)['raise'](9)", "needy": "import absent"}, "crash", "absent.part", "needy")
	assert.Equal(t, "exit status 1", got.status)
	assert.Contains(t, got.stderr, "no placement loads crash, absent.part, needy")
	for _, want := range []string{
		"shared GIL      no: ends the host (signal: killed)\n  It loads nowhere.",
		"process         no: the child process died of signal 9",
		"absent.part\n  Not found.",
		"no: ModuleNotFoundError: No module named 'absent'",
	} {
		assert.Contains(t, got.stdout, want)
	}
}

func TestDoctorGivesUpOnAnImportThatHangs(t *testing.T) {
	got := examined(t, map[string]string{"slow": "import threading; threading.Event().wait()"}, "--timeout", "200ms", "slow")
	assert.Equal(t, "exit status 1", got.status)
	assert.Contains(t, got.stdout, "main            no: hangs: no answer within 200ms")
}

func TestDoctorTakesOnlyNamesOfModules(t *testing.T) {
	for _, name := range []string{"", "os; print(1)", "scikit-learn", ".os", "a/b.py", "os\n"} {
		got := examined(t, nil, "json", name)
		assert.Equal(t, "exit status 2", got.status, name)
		assert.Contains(t, got.stderr, "is not a module's name")
		assert.Empty(t, got.stdout)
	}
}
