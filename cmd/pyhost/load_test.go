package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadPrintsJSONWithoutPython(t *testing.T) {
	cmd := command(t, "", "load", "--engine", "bare", "--producers", "7", "--calls", "1000", "--json")
	cmd.Env = append(cmd.Env, "PYHOST_PYTHON=/no/python")
	got := outcomeOf(t, cmd, "")
	var report map[string]any
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report), got.stderr)
	assert.Equal(t, []any{1000.0, 1000.0, 0.0}, []any{report["accepted"], report["executed"], report["lost"]})
	assert.Equal(t, outcome{got.stdout, "", "exit status 0"}, got, "no progress outside a terminal")
}

func TestLoadComparesSweepsAndPlots(t *testing.T) {
	dir := t.TempDir()
	const script = "<b>tâche.py"
	require.NoError(t, os.WriteFile(filepath.Join(dir, script), []byte("\ufeffsum(range(1000))\r\n"), 0o644))
	got := outcomeOf(t, command(t, dir, "load", "--script", script, "--payload", "100us", "--capacity", "50", "--duration", "100ms",
		"--compare", "--sweep", "--html", "report.html"), "")
	assert.Equal(t, "exit status 0", got.status, got.stderr)
	assert.Regexp(t, `(?s)Queue +pyhost +cpython\n.*Lost +0 +0\n.*Highest sustained`, got.stdout)

	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(page), `src="data:image/svg`))
	assert.Contains(t, string(page), "&lt;b&gt;tâche.py")
	assert.NotContains(t, string(page), "http", "it needs nothing from outside")
}

func TestLoadFailsOnABrokenLimit(t *testing.T) {
	got := outcomeOf(t, command(t, "", "load", "--payload", "python", "--calls", "100", "--max-p99", "1ns"), "")
	assert.Regexp(t, `Executed +100\n`, got.stdout)
	assert.Regexp(t, "p99 is .*, over 1ns", got.stderr)
	assert.Equal(t, "exit status 1", got.status)
}

func TestLoadRefusesNonsense(t *testing.T) {
	for complaint, words := range map[string]string{
		"want cpython or bare": "--engine jython",
		"at least 1":           "--producers 0",
		"producers must be":    "--producers -3",
		"invalid argument":     "--calls many",
		"--payload is":         "--payload rocks",
		"--compare needs":      "--compare --engine bare",
		"--sweep chooses":      "--sweep --rate 5",
		"no such file":         "--script missing.py",
		"limits must not be":   "--max-p99 -1s",
	} {
		got := outcomeOf(t, command(t, t.TempDir(), append([]string{"load"}, strings.Fields(words)...)...), "")
		assert.Contains(t, got.stderr, complaint)
		assert.Equal(t, "exit status 2", got.status, words)
	}
}

func TestLoadPrintsWhatItMeasuredOnCtrlC(t *testing.T) {
	ctx, ctrlC := context.WithCancel(t.Context())
	defer time.AfterFunc(time.Second, ctrlC).Stop() // any moment will do
	var out bytes.Buffer
	cmd := newRootCommand()
	cmd.SetArgs([]string{"load", "--engine", "bare", "--duration", "1h"})
	cmd.SetOut(&out)
	assert.Equal(t, interrupted, cmd.ExecuteContext(ctx))
	assert.Regexp(t, `(?s)Lost +0\n.*Ended +interrupted`, out.String())
}
