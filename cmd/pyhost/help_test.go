package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// typeExample gives a line to a shell, in a directory that has the scripts which examples name.
// PATH has pyhost and a go that does nothing, so no Python is found or installed unless it is named.
func typeExample(t *testing.T, line string, env ...string) outcome {
	dir := t.TempDir()
	cmd := command(t, dir, "-ec", line)
	require.NoError(t, os.Symlink(cmd.Path, filepath.Join(dir, "pyhost")))
	for _, name := range []string{"go", "script.py", "job.py"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"), 0o755))
	}
	cmd.Path, cmd.Args[0] = "/bin/sh", "sh"
	cmd.Env = append(cmd.Env, "PATH="+dir, "HOME="+dir, "XDG_CACHE_HOME=", "VIRTUAL_ENV=", "CONDA_PREFIX=")
	cmd.Env = append(cmd.Env, env...)
	return outcomeOf(t, cmd, "")
}

func TestEveryCommandHasExamplesThatWork(t *testing.T) {
	// These take long, install, serve, or need a venv or packages. They must get past their
	// command line, and then stop for want of Python or of credentials.
	demanding := regexp.MustCompile(`pyhost (setup|node|load --[^e]|doctor .)|-m pytest`)
	root := newRootCommand()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Hidden {
			continue
		}
		t.Run(cmd.Name(), func(t *testing.T) {
			t.Parallel()
			assert.NotEmpty(t, cmd.Long)
			require.Contains(t, cmd.Example, "pyhost ")
			assert.Contains(t, typeExample(t, cmd.CommandPath()+" --help").stdout, "Examples:\n"+cmd.Example)
			for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
				if demanding.MatchString(line) {
					got := typeExample(t, line, "PYHOST_PYTHON=")
					assert.Equal(t, "exit status 1", got.status, line)
					assert.Regexp(t, `no usable Python|none of micromamba|certs/node`, got.stderr, line)
				} else {
					got := typeExample(t, line)
					assert.Equal(t, "exit status 0", got.status, "%s\n%s", line, got.stderr)
				}
			}
		})
	}
}

func TestWrongArgumentsAreUsageErrors(t *testing.T) {
	for _, words := range []string{"load extra", "setup extra", "node extra", "worker extra", "certs", "doctor a-b"} {
		got := outcomeOf(t, command(t, t.TempDir(), strings.Fields(words)...), "")
		assert.Equal(t, "exit status 2", got.status, words)
		assert.Contains(t, got.stderr, "see --help", words)
	}
}
