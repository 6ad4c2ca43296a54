package pydebug_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pydebug"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T) (*pyhost.Runtime, http.Handler) {
	rt, err := pyhost.Start(t.Context(), pyhost.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close(context.Background())) })
	return rt, pydebug.Handler(rt)
}

func get(ctx context.Context, h http.Handler, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, target, nil))
	return response
}

type node struct {
	Name     string
	Children []node
}

type report struct {
	Phase, Error string
	Pools        []struct {
		ID, Serving, Queued int
		Interpreters        []int64
	}
	Interpreters []struct {
		Placement string
		Pool      int
		Threads   []pyhost.ThreadState
	}
	Actors []node
}

func reportOf(t *testing.T, h http.Handler) (r report) {
	require.NoError(t, json.Unmarshal(get(t.Context(), h, "/any/prefix/json").Body.Bytes(), &r))
	return r
}

func TestAPoolThatIsStuckInCIsShown(t *testing.T) {
	rt, h := serve(t)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	pool, err := rt.NewPool(t.Context(), pyhost.PoolConfig{Size: 1, Interpreter: pyhost.InterpreterConfig{
		Setup: "import ctypes\nread, byte = ctypes.PyDLL(None).read, ctypes.create_string_buffer(1)\ndef stuck(fd): read(fd, byte, 1)",
	}})
	require.NoError(t, err)
	_, err = rt.NewInterpreter(t.Context(), pyhost.InterpreterConfig{Placement: pyhost.Process})
	require.NoError(t, err)
	var calls sync.WaitGroup
	defer func() {
		assert.NoError(t, w.Close())
		calls.Wait()
		assert.NoError(t, r.Close())
	}()
	for fd, n := int(r.Fd()), 0; n < 3; n++ {
		calls.Go(func() {
			_, err := pyhost.Call[any](t.Context(), pool, "stuck", fd)
			assert.NoError(t, err)
		})
	}
	var got report
	var holder pyhost.ThreadState
	require.Eventually(t, func() bool {
		got = reportOf(t, h)
		for _, thread := range got.Interpreters[1].Threads {
			if thread.HoldsGIL {
				holder = thread
			}
		}
		return len(holder.Frames) == 1 && got.Pools[0].Queued == 2
	}, time.Minute, time.Millisecond)

	assert.Equal(t, "stuck", holder.Frames[0].Function)
	assert.Equal(t, []int64{holder.Interpreter}, got.Pools[0].Interpreters)
	var placed []string
	for _, in := range got.Interpreters {
		placed = append(placed, fmt.Sprint(in.Placement, " ", in.Pool))
	}
	assert.Equal(t, []string{"main 0", "subinterpreter 1", "process 0"}, placed)
	require.Len(t, got.Actors, 1)
	children := map[string][]node{}
	for _, child := range got.Actors[0].Children {
		children[child.Name] = child.Children
	}
	assert.Contains(t, children, "pool 1")
	assert.Contains(t, children[fmt.Sprint("interpreter ", holder.Interpreter)], node{Name: "worker"})
	assert.Contains(t, get(t.Context(), h, "/").Body.String(), "<b>stuck</b>")
}

func TestARuntimeThatIsNotRunningIsShown(t *testing.T) {
	rt, err := pyhost.New(t.Context(), pyhost.Config{})
	require.NoError(t, err)
	h := pydebug.Handler(rt)
	for _, why := range []error{pyhost.ErrNotInitialized, pyhost.ErrClosed} {
		assert.Equal(t, rt.Phase().String(), reportOf(t, h).Phase)
		assert.Contains(t, get(t.Context(), h, "/").Body.String(), "</html>")
		refusal := get(t.Context(), h, "/profile")
		assert.Equal(t, http.StatusServiceUnavailable, refusal.Code)
		assert.Contains(t, refusal.Body.String(), why.Error())
		require.NoError(t, rt.Close(t.Context()))
	}
	assert.Contains(t, reportOf(t, h).Error, pyhost.ErrClosed.Error())
}

func TestBadRequestsAreRefused(t *testing.T) {
	_, h := serve(t)
	for _, seconds := range []string{"", "0", "-1", "NaN", "Inf", "3601", "1s"} {
		response := get(t.Context(), h, "/profile?seconds="+seconds)
		assert.Equal(t, http.StatusBadRequest, response.Code)
		assert.Contains(t, response.Body.String(), fmt.Sprintf("seconds is %q", seconds))
	}
	assert.Contains(t, get(t.Context(), h, "/?view=xml").Body.String(), `view is "xml"`)
	assert.Contains(t, get(t.Context(), h, "/json?view=xml").Body.String(), `view is "xml"`)
	for _, query := range []string{"seconds=1;", "seconds=%zz"} {
		assert.Contains(t, get(t.Context(), h, "/profile?"+query).Body.String(), "the query is malformed")
	}
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", nil))
	assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
}

func TestAPrefixMayEndInTheNameOfAView(t *testing.T) {
	_, h := serve(t)
	assert.Contains(t, get(t.Context(), h, "/profile?view=page").Body.String(), "</html>")
	assert.True(t, json.Valid(get(t.Context(), h, "/profile?view=json").Body.Bytes()))
}

func TestHeadWaitsForNoProfile(t *testing.T) {
	_, h := serve(t)
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodHead, "/profile?seconds=3600", nil))
	assert.Equal(t, "application/octet-stream", response.Header().Get("Content-Type"))
}

func TestARecursionIsFolded(t *testing.T) {
	rt, h := serve(t)
	in, err := rt.NewInterpreter(t.Context(), pyhost.InterpreterConfig{Setup: "import time\ndef deep(n): deep(n - 1) if n else time.sleep(1000)"})
	require.NoError(t, err)
	var caller sync.WaitGroup
	t.Cleanup(caller.Wait)
	caller.Go(func() { assert.ErrorIs(t, in.Exec(t.Context(), "deep(499)"), context.Canceled) })
	var text string
	require.Eventually(t, func() bool {
		text = get(t.Context(), h, "/").Body.String()
		return strings.Contains(text, "500 times")
	}, time.Minute, time.Millisecond)
	assert.Equal(t, 1, strings.Count(text, "<b>deep</b>"))
}

func TestAStoppedChildIsShownHoweverOftenItIsAsked(t *testing.T) {
	rt, h := serve(t)
	pid := stoppedChild(t, rt)
	defer func() {
		assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
		assert.Eventually(t, func() bool { return len(reportOf(t, h).Interpreters[1].Threads) > 0 }, time.Minute, time.Millisecond)
	}()
	var askers sync.WaitGroup
	for range 4000 { // more questions than its socket holds
		askers.Go(func() {
			_, err := rt.Snapshot(t.Context())
			assert.NoError(t, err)
		})
	}
	askers.Wait()
	askers.Go(func() { assert.Equal(t, http.StatusOK, get(t.Context(), h, "/profile?seconds=0.01").Code) })
	assert.Contains(t, get(t.Context(), h, "/").Body.String(), "no answer")
	askers.Wait()
}

func TestAProfileEndsWithItsRequest(t *testing.T) {
	_, h := serve(t)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	get(ctx, h, "/?view=profile&seconds=3600")
	assert.Error(t, ctx.Err())
}

func TestPprofOpensTheURLAndTheFile(t *testing.T) {
	rt, h := serve(t)
	in, err := rt.NewInterpreter(t.Context(), pyhost.InterpreterConfig{})
	require.NoError(t, err)
	var spinner sync.WaitGroup
	t.Cleanup(spinner.Wait)
	spinner.Go(func() {
		assert.ErrorIs(t, in.Exec(t.Context(), "def outer():\n def spin():\n  while True: pass\n spin()\nouter()"), context.Canceled)
	})
	server := httptest.NewUnstartedServer(http.StripPrefix("/debug/python/", h))
	server.Config.WriteTimeout = 900 * time.Millisecond // shorter than the profile
	server.Start()
	defer server.Close()

	dir := t.TempDir()
	file := filepath.Join(dir, "python.pprof")
	require.NoError(t, os.WriteFile(file, get(t.Context(), h, "/profile?seconds=0.5").Body.Bytes(), 0o600))
	for _, source := range []string{server.URL + "/debug/python/profile?seconds=1", file} {
		pprof := exec.CommandContext(t.Context(), "go", "tool", "pprof", "-top", "-lines", source)
		pprof.Env = append(os.Environ(), "PPROF_TMPDIR="+dir)
		out, err := pprof.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), "Type: cpu")
		assert.Regexp(t, `outer\.<locals>\.spin <exec-\d+>:3`, string(out))
		assert.NotContains(t, string(out), "ymboliz")
	}
}
