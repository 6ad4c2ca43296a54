package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPandasRunsInChildProcesses(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Equal(t, `pyhost: numpy does not load in a subinterpreter; use Placement: pyhost.Process, or pyhost.Main
14 days: Harbour leads with a median of 100; weekly [2 3] starts [700 210 560]
28 days: Market leads with a median of 135; weekly [4 3] starts [700 210 560]
`, out.String())
}
