package cpython

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Several distributions' compilers fortify by default.
func TestCountingMemoryPassesTheCompilersBoundsChecks(t *testing.T) {
	program := filepath.Join(t.TempDir(), "fortified")
	out, err := exec.CommandContext(t.Context(), "cc", "-O3", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=3", "-o", program, "testdata/fortified.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = exec.CommandContext(t.Context(), program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, "0", string(out))
}
