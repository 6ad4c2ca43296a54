//go:build browser

// Package browser opens the debug page in Chromium. `make test-browser` runs it.
package browser

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pydebug"
)

var screenshot = flag.String("screenshot", "", "save a picture of the page as this PNG file")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	function  = `<script>document.title = 'ran'</script>`
	file      = `"></pre><img src=x onerror="document.title = 'ran'">&amp;.py`
	exception = `<i>Failure</i>`
	poolError = `</table><marquee>no start</marquee>`
)

const source = `
import time
def wait(): time.sleep(1000)
def serve(function, file, exception):
    wait.__code__ = wait.__code__.replace(co_qualname=function, co_filename=file)
    try:
        raise type(exception, (Exception,), {})
    except Exception:
        wait()
`

// stage has a pool with an error, a call running and one queued, and a GIL with a holder and a waiter.
func stage(t *testing.T) *pyhost.Runtime {
	ctx := t.Context()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	require.NoError(t, err)
	var busy sync.WaitGroup
	t.Cleanup(func() {
		busy.Wait()
		assert.NoError(t, rt.Close(context.Background()))
	})
	marker := t.TempDir() + "/started"
	once := fmt.Sprintf("import os\nif os.path.exists(%q): raise RuntimeError(%q)\nopen(%[1]q, 'w').close()", marker, poolError)
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 1, MaxRestarts: -1, Interpreter: pyhost.InterpreterConfig{Setup: once + source}})
	require.NoError(t, err)
	require.ErrorContains(t, pool.Resize(ctx, 2), poolError)
	for range 2 {
		busy.Go(func() {
			_, err := pyhost.Call[any](ctx, pool, "serve", function, file, exception)
			assert.ErrorIs(t, err, context.Canceled)
		})
		busy.Go(func() {
			if th, err := rt.Ensure(ctx); err == nil {
				<-ctx.Done()
				assert.NoError(t, th.Release())
			}
		})
	}
	offsets, err := rt.DebugOffsets()
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		s, err := rt.Snapshot(ctx)
		return err == nil && s.Pools[0].Queued == 1 && strings.Contains(s.String(), function) && strings.Contains(s.String(), "guest, holds the GIL") &&
			(offsets.FreeThreaded || len(s.Interpreters[len(s.Interpreters)-1].GILWaiters) == 1)
	}, time.Minute, time.Millisecond)
	return rt
}

func newTab(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(cmp.Or(os.Getenv("PYHOST_CHROMIUM"), "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

func evaluate[T any](t *testing.T, tab context.Context, expression string) T {
	value, err := chromedp.Run(tab, chromedp.Evaluate[T](expression))
	require.NoError(t, err, expression)
	return value
}

func TestPageKeepsMarkupAsText(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/ops/python", pydebug.Handler(stage(t))) // no subtree, so the links must do without
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	tab := newTab(t)
	require.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(1150, 800), chromedp.Navigate(server.URL+"/ops/python")))
	visible := func(id string) string { return evaluate[string](t, tab, "document.getElementById('"+id+"').innerText") }

	for _, text := range []string{function, file, "handling " + exception} {
		assert.Contains(t, visible("stacks"), text)
	}
	assert.Contains(t, visible("pools"), poolError)
	assert.Contains(t, visible("pools"), "1\t1 of 2\t2\t1\t", "serving, in flight and queued")
	assert.Regexp(t, `main\s+guest \d+`, visible("interpreters"))
	assert.Equal(t, "pyhost", evaluate[string](t, tab, "document.title"))
	assert.Zero(t, evaluate[int](t, tab, "document.querySelectorAll('script, img, i, marquee, link, [src]').length"))
	assert.Zero(t, evaluate[int](t, tab, "performance.getEntriesByType('resource').length"))
	assert.Equal(t, "collapse", evaluate[string](t, tab, "getComputedStyle(document.querySelector('table')).borderCollapse"), "the policy lets the style apply")

	assert.Contains(t, visible("actors"), "pool 1")
	assert.NotContains(t, visible("actors"), "worker")
	require.NoError(t, chromedp.Do(tab, chromedp.Click(chromedp.CSS("#actors details details summary"))))
	assert.Contains(t, visible("actors"), "worker")
	if *screenshot != "" {
		png, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(*screenshot, png, 0o644))
	}

	_, err := chromedp.RunResponse(tab, chromedp.Click(chromedp.CSS("#json")))
	require.NoError(t, err)
	assert.Contains(t, evaluate[[]pyhost.Frame](t, tab,
		"JSON.parse(document.querySelector('pre').textContent).Interpreters.flatMap(i => i.Threads).flatMap(t => t.Frames ?? [])"),
		pyhost.Frame{File: file, Line: 5, Function: function})
}
