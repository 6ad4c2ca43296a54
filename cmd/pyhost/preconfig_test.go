package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runPreconfig runs the command with only the given variables, and no Python to find.
func runPreconfig(t *testing.T, env []string, words ...string) outcome {
	cmd := command(t, t.TempDir(), append([]string{"preconfig"}, words...)...)
	cmd.Env = append([]string{asCommand + "=1", "PYHOST_PYTHON=missing", "GORACE=atexit_sleep_ms=0"}, env...)
	return outcomeOf(t, cmd, "")
}

func TestPreconfigMatchesRecordedCases(t *testing.T) {
	data, err := os.ReadFile("../../preconfig/testdata/cases.jsonl")
	require.NoError(t, err)
	refused := 0
	for sample := range slices.Chunk(slices.Collect(bytes.Lines(data)), 20) {
		line := sample[0]
		var c struct {
			Init, Error string
			Set         map[string]int
			Env         map[string]string
			Argv        []string
			Want        map[string]any
		}
		require.NoError(t, json.Unmarshal(line, &c))
		words, env := []string{"--json", "--init", c.Init}, []string{}
		for name, value := range c.Set {
			words = append(words, "--set", fmt.Sprintf("%s=%d", name, value))
		}
		for name, value := range c.Env {
			env = append(env, name+"="+value)
		}
		got := runPreconfig(t, env, slices.Concat(words, []string{"--"}, c.Argv)...)
		if c.Error != "" {
			refused++
			assert.Equal(t, "exit status 1", got.status, "%s", line)
			assert.Contains(t, got.stderr, c.Error, "%s", line)
			assert.Empty(t, got.stdout, "%s", line)
			continue
		}
		require.Equal(t, "exit status 0", got.status, "%s%s", line, got.stderr)
		var object map[string]any
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &object))
		assert.Subset(t, object, c.Want, "%s", line)
	}
	assert.Positive(t, refused, "the sample has no invalid setting")
}

func TestPreconfigPrintsTheManualsTable(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/preconfig.md")
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(manual), "$ LANG=C PYTHONUTF8=1 pyhost preconfig -- python -X dev -X utf8=0 app.py\n")
	require.True(t, found)
	table, _, _ := strings.Cut(rest, "```")
	got := runPreconfig(t, []string{"LANG=C", "PYTHONUTF8=1"}, "--", "python", "-X", "dev", "-X", "utf8=0", "app.py")
	assert.Equal(t, outcome{table, "", "exit status 0"}, got)
}

func TestPreconfigReportsReasonsAndTheWarning(t *testing.T) {
	env := []string{"PYTHONCOERCECLOCALE=warn"}
	var object struct {
		LCCType string `json:"lc_ctype"`
		Warning string
		Reasons map[string]map[string]string
	}
	require.NoError(t, json.Unmarshal([]byte(runPreconfig(t, env, "--json", "python", "-Xutf8").stdout), &object))
	assert.Equal(t, "C.UTF-8", object.LCCType)
	assert.Equal(t, map[string]string{"source": "argument", "detail": "-X utf8"}, object.Reasons["utf8_mode"])
	assert.Contains(t, object.Warning, "coerced to C.UTF-8")
	assert.Contains(t, runPreconfig(t, env).stdout, object.Warning)
}

func TestPreconfigExplainsMistakes(t *testing.T) {
	for _, c := range []struct{ words, status, stderr string }{
		{"--init embedded", "exit status 2", `--init is "embedded"`},
		{"--set utf8_mode", "exit status 2", "want FIELD=N"},
		{"--set utf8_mode=on", "exit status 2", `"utf8_mode=on"`},
		{"--set utf8=1", "exit status 2", `unknown field "utf8"`},
		{"--set dev_mode=4294967296", "exit status 1", "dev_mode=4294967296"},
		{"-- python -X utf8=on", "exit status 1", `-X utf8 option value "on"`},
		{"-- -I", "exit status 0", `"-I" is taken as the program's name`},
	} {
		got := runPreconfig(t, nil, strings.Fields(c.words)...)
		assert.Equal(t, c.status, got.status, c.words)
		assert.Contains(t, got.stderr, c.stderr, c.words)
	}
}
