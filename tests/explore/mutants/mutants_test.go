//go:build mutants

// Package mutants confirms that the exploration fails when an invariant is broken.
// The tree is not touched: each mutation is compiled in through an overlay.
package mutants

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../../.."

// verdict finds the first violation. A build failure or a timeout is none.
var verdict = regexp.MustCompile(`(?m)reached: .*\n\s*(\S.*)$`)

func explore(t *testing.T, programs string, buildFlags ...string) (string, error) {
	args := append(append([]string{"test"}, buildFlags...), "./tests/explore", "-count=1", "-vet=off", "-rapid.checks="+programs, "-rapid.shrinktime=0")
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// overlay returns the file that tells the go command of m.
func (m mutation) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join(root, m.file))
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), m.from), "%s has to contain this once: %s", m.file, m.from)

	dir := t.TempDir()
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(mutated, []byte(strings.Replace(string(source), m.from, m.to, 1)), 0o600))
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutated}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, replace, 0o600))
	return overlay
}

func TestMutantsAreKilled(t *testing.T) {
	out, err := explore(t, "2000")
	require.NoError(t, err, "it fails without any mutation:\n%.3000s", out)
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			out, err := explore(t, "10000", "-overlay", m.overlay(t))
			require.Error(t, err, "the exploration still passes")
			violation := verdict.FindStringSubmatch(out)
			require.True(t, violation != nil && strings.Contains(out, "an invariant is broken"), "it failed for another reason:\n%.3000s", out)
			t.Logf("%s: %.100s", regexp.MustCompile(`failed after \d+ tests|flaky`).FindString(out), violation[1])
		})
	}
}
