//go:build suites

package ordinary

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyinstall"
)

const pinnedPytest = "pytest==9.1.1"

// A suite is tests that a package ships, which reach no further than loopback.
type suite struct {
	packages []string // the first has the tests
	paths    string
	notInSub bool // CPython does not load numpy there
}

var suites = map[string]suite{
	"toolz":    {packages: []string{"toolz==1.2.0"}, paths: "tests sandbox"},
	"networkx": {packages: []string{"networkx==3.7"}, paths: "classes utils readwrite"},
	"tornado": {packages: []string{"tornado==6.5.10"}, paths: `
		test/asyncio_test.py test/autoreload_test.py test/concurrent_test.py test/gen_test.py test/httpserver_test.py
		test/ioloop_test.py test/iostream_test.py test/locks_test.py test/log_test.py test/process_test.py
		test/queues_test.py test/tcpserver_test.py test/testing_test.py test/web_test.py test/websocket_test.py test/wsgi_test.py`},
	"joblib": {packages: []string{"joblib==1.6.0"}, paths: `
		test/test_memory.py test/test_config.py test/test_parallel.py::test_simple_parallel
		test/test_parallel.py::test_error_capture test/test_parallel.py::test_parallel_timeout_fail
		test/test_parallel.py::test_dispatch_multiprocessing test/test_parallel.py::test_nested_exception_dispatch`},
	"numpy": {packages: []string{"numpy==2.5.5", "hypothesis==6.170.1"}, notInSub: true, paths: `
		_core/tests/test_multithreading.py _core/tests/test_memmap.py _core/tests/test_errstate.py _core/tests/test_numeric.py
		tests/test_ctypeslib.py tests/test_reloading.py fft testing`},
}

// An excuse allows a difference in one placement, if the test's report has a certain text.
type excuse struct{ in, report, reason string }

var excuses = []excuse{
	{"sub", "tornado.speedups module not present", "CPython does not load that extension in a subinterpreter"},
	{"sub", "os.fork would crash while this process has a subinterpreter", "CPython does not fork a subinterpreter"},
	{"sub", "only works in main thread of the main interpreter", "CPython gives signals to the main interpreter"},
}

type result struct{ Test, Outcome, Why string }

func TestSuitesHaveTheSameOutcomes(t *testing.T) {
	for name, s := range suites {
		t.Run(name, func(t *testing.T) {
			want, passed := s.run(t, name, plain), 0
			for _, r := range want {
				if r.Outcome == "passed" {
					passed++
				}
			}
			t.Logf("under python, %d of %d tests pass", passed, len(want))
			require.Greater(t, passed, len(want)/2)
			for in := range placements {
				if in != "sub" || !s.notInSub {
					t.Run(in, func(t *testing.T) { compare(t, in, want, s.run(t, name, in)) })
				}
			}
		})
	}
}

func compare(t *testing.T, in string, want, got map[string]result) {
	require.Equal(t, len(want), len(got), "the number of tests that ran")
	same, excused := 0, map[string]int{}
	for test, r := range got {
		i := slices.IndexFunc(excuses, func(e excuse) bool { return e.in == in && strings.Contains(r.Why, e.report) })
		switch {
		case r.Outcome == want[test].Outcome:
			same++
		case i >= 0:
			excused[excuses[i].reason]++
		default:
			assert.Equal(t, want[test], r)
		}
	}
	t.Logf("%d of %d outcomes are the same; excused: %v", same, len(want), excused)
}

func (s suite) run(t *testing.T, name, in string) map[string]result {
	var path []string
	for _, requirement := range append(s.packages, pinnedPytest) {
		dir, err := pyinstall.Package(t.Context(), requirement, t.Output())
		require.NoError(t, err)
		dir, err = filepath.EvalSymlinks(dir)
		require.NoError(t, err)
		path = append(path, dir)
	}
	plugins, err := filepath.Abs("testdata")
	require.NoError(t, err)
	root := filepath.Join(path[0], name)
	args := []string{"-m", "pytest", "-qq", "--tb=short", "-pno:cacheprovider", "-precord_outcomes", "-c", os.DevNull, "--rootdir", root}
	for _, tests := range strings.Fields(s.paths) {
		args = append(args, filepath.Join(root, tests))
	}
	cmd := runIn(t, in, args...)
	outcomes := filepath.Join(t.TempDir(), "outcomes")
	cmd.Env = append(cmd.Env, "OUTCOMES="+outcomes, "NO_NETWORK=1", "PYTHONPATH="+strings.Join(append(path, plugins), ":"))
	output, _ := cmd.CombinedOutput()
	require.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "pytest did not finish: %s\n%s", cmd.ProcessState, output)

	lines, err := os.ReadFile(outcomes)
	require.NoError(t, err, "%s", output)
	results := map[string]result{}
	for line := range bytes.Lines(lines) {
		var r result
		require.NoError(t, json.Unmarshal(line, &r))
		if results[r.Test].Outcome != "failed" { // a subtest's failure stands
			results[r.Test] = r
		}
	}
	return results
}
