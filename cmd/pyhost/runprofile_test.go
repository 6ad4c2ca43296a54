package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunWritesAProfileHoweverItEnds(t *testing.T) {
	const prelude = `import os, signal, time
def burn():
    end = time.thread_time() + 0.15
    while time.thread_time() < end: sum(range(1000))
os.chdir("/"); burn()
`
	for name, c := range map[string]struct{ code, timeout, status string }{
		"return":    {"", "0", "exit status 0"},
		"exception": {"1/0", "0", "exit status 1"},
		"timeout":   {"time.sleep(1000)", "2s", "exit status 124"},
		"Ctrl-C":    {"os.kill(os.getpid(), signal.SIGINT); time.sleep(1000)", "0", "signal: interrupt"},
	} {
		for in := range placements {
			t.Run(name+" in "+in, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				got := outcomeOf(t, command(t, dir, "run", "--in", in, "--timeout", c.timeout, "--profile", "out.pprof", "-c", prelude+c.code), "")
				assert.Equal(t, c.status, got.status, got.stderr)
				data, err := os.ReadFile(filepath.Join(dir, "out.pprof"))
				require.NoError(t, err)
				parsed, err := profile.ParseData(data)
				require.NoError(t, err)
				assert.Contains(t, parsed.String(), "burn <string>:4")
				assert.NotContains(t, parsed.String(), "<pyhost")
			})
		}
	}
}

func TestRunRefusesABadProfilePathFirst(t *testing.T) {
	for path, want := range map[string]string{"missing/out.pprof": "no such file or directory", "script.py": "would overwrite script.py"} {
		got := outcomeOf(t, command(t, t.TempDir(), "run", "--profile", path, "-c", "print('ran')"), "")
		assert.Equal(t, "exit status 2", got.status)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}
