package tests

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/pyhost/pyhost"
)

const meteredSource = `
def add(a, b): return a + b
def fail(): raise KeyError('lost')
def spin():
    while True: pass
`

// readings has one collection, by "name label=value ...". A histogram has its
// count there, and with "seconds " in front its sum.
type readings map[string]float64

func metered(t *testing.T, cfg pyhost.Config) (context.Context, *pyhost.Runtime, func() readings) {
	reader := sdkmetric.NewManualReader()
	cfg.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	ctx, rt := start(t, cfg)
	return ctx, rt, func() readings {
		var all metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(ctx, &all))
		found := readings{}
		for _, scope := range all.ScopeMetrics {
			for _, m := range scope.Metrics {
				found.add(m)
			}
		}
		return found
	}
}

func (r readings) add(m metricdata.Metrics) {
	key := func(labels attribute.Set) string {
		return strings.ReplaceAll(m.Name+" "+strings.ReplaceAll(labels.Encoded(attribute.DefaultEncoder()), ",", " "), "pyhost.", "")
	}
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		for _, p := range data.DataPoints {
			r[key(p.Attributes)] = float64(p.Value)
		}
	case metricdata.Histogram[float64]:
		for _, p := range data.DataPoints {
			r[key(p.Attributes)], r["seconds "+key(p.Attributes)] = float64(p.Count), p.Sum
		}
	}
}

func (r readings) has(t *testing.T, want readings) {
	t.Helper()
	for key, value := range want {
		if assert.Contains(t, r, key) {
			assert.Equal(t, value, r[key], key)
		}
	}
}

func awaitReading(t *testing.T, collect func() readings, key string, want float64) {
	t.Helper()
	for ctx := patiently(t); collect()[key] != want; runtime.Gosched() {
		require.NoError(t, ctx.Err(), key)
	}
}

func TestMetricsCountCallsAndErrors(t *testing.T) {
	for name, where := range map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "child": pyhost.Process} {
		t.Run(name, func(t *testing.T) {
			ctx, rt, collect := metered(t, pyhost.Config{})
			in := open(t, rt, pyhost.InterpreterConfig{Name: "shop", Setup: meteredSource, Placement: where})
			for range 10 {
				_, err := pyhost.Call[int](ctx, in, "add", 1, 2)
				require.NoError(t, err)
			}
			collect().has(t, readings{"calls interpreter=shop": 10, "call.duration interpreter=shop": 10, "queue.wait interpreter=shop": 10})

			_, raised := pyhost.Call[int](ctx, in, "fail")
			_, late := pyhost.Call[int](briefly(t), in, "spin")
			_, badResult := pyhost.Call[string](ctx, in, "add", 1, 2)
			_, badArgument := pyhost.Call[int](ctx, in, "add", 1, make(chan<- int))
			require.NoError(t, in.Close(ctx))
			collect()
			_, closed := pyhost.Call[int](ctx, in, "add", 1, 2)
			require.NotContains(t, []error{raised, late, badResult, badArgument, closed}, nil)
			after := collect()
			after.has(t, readings{
				"calls interpreter=shop":                               15,
				"errors error.type=KeyError interpreter=shop":          1,
				"errors error.type=deadline_exceeded interpreter=shop": 1,
				"errors error.type=conversion interpreter=shop":        2,
				"errors error.type=closed interpreter=shop":            1,
			})
			assert.GreaterOrEqual(t, after["seconds call.duration interpreter=shop"], 0.02)
			assert.NotContains(t, after, "queue.depth interpreter=shop")
		})
	}
}

func TestMetricsCountEveryWayToCall(t *testing.T) {
	ctx, rt, collect := metered(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: meteredSource})
	add, err := pyhost.Bind[func(context.Context, int, int) (int, error)](ctx, in, "add")
	require.NoError(t, err)
	text := eval[*pyhost.Object](t, in, "'a'")
	for name, way := range map[string]func() error{
		"Exec":    func() error { return in.Exec(ctx, "pass") },
		"Do":      func() error { return pyhost.Do(ctx, in, func(*pyhost.Thread) error { return nil }) },
		"Bind":    func() error { _, err := add(ctx, 1, 2); return err },
		"Object":  func() error { _, err := pyhost.CallMethod[string](ctx, text, "upper"); return err },
		"Ensure":  func() error { return asThread(ctx, in, func(th *pyhost.Thread) error { return th.Exec(ctx, "pass") }) },
		"Pending": func() error { return in.Pending().Exec(ctx, "pass") },
	} {
		before := collect()["calls interpreter=1"]
		require.NoError(t, way())
		assert.Equal(t, before+1, collect()["calls interpreter=1"], name)
	}
}

func TestMetricsShowWhoWaits(t *testing.T) {
	ctx, rt, collect := metered(t, pyhost.Config{Engine: pyhost.Bare})
	in := open(t, rt, pyhost.InterpreterConfig{})
	th := ensure(t, in)
	var over sync.WaitGroup
	for range 3 {
		over.Go(func() { assert.NoError(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { return nil })) })
	}
	over.Add(5)
	done := func(*pyhost.Thread) error { over.Done(); return nil }
	require.NoError(t, in.AddPendingCall(ctx, done))
	_, err := in.Pending().AddBatch(ctx, done, done, done, done)
	require.NoError(t, err)
	awaitReading(t, collect, "queue.depth interpreter=1", 3)
	awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool { return len(s.Interpreters[0].GILWaiters) == 2 })
	collect().has(t, readings{"pending.depth interpreter=1": 5, "pending.calls interpreter=1": 5})

	<-briefly(t).Done()
	release(t, th)
	over.Wait()
	awaitReading(t, collect, "pending.depth interpreter=1", 0)
	after := collect()
	after.has(t, readings{"queue.depth interpreter=1": 0, "queue.wait interpreter=1": 3, "pending.latency interpreter=1": 2})
	for name, least := range map[string]float64{"gil.hold": 0.03, "gil.wait": 0.06, "queue.wait": 0.09, "pending.latency": 0.06} {
		assert.GreaterOrEqual(t, after["seconds "+name+" interpreter=1"], least, name)
	}
}

func TestMetricsOfAPool(t *testing.T) {
	ctx, rt, collect := metered(t, pyhost.Config{Logger: slog.New(slog.DiscardHandler)})
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Name: "render", Size: 1, MaxCalls: 2, Interpreter: pyhost.InterpreterConfig{
		Setup: meteredSource, Placement: pyhost.Process,
	}})
	require.NoError(t, err)
	collect().has(t, readings{"pool.interpreters interpreter.state=serving pool=render": 1, "queue.depth pool=render": 0})
	assert.Greater(t, collect()["memory.usage interpreter=1 pool=render"], float64(1<<20))
	for range 4 {
		_, err := pyhost.Call[int](ctx, pool, "add", 1, 2)
		require.NoError(t, err)
	}
	_, err = pyhost.Call[int](ctx, pool, "os:abort")
	require.Error(t, err)
	awaitReading(t, collect, "pool.restarts pool=render restart.reason=lost", 1)

	require.NoError(t, pool.Close(ctx))
	require.NoError(t, rt.Close(ctx)) // a provider is usually shut down after this
	collect().has(t, readings{
		"calls pool=render": 5, "errors error.type=crashed pool=render": 1, "pool.restarts pool=render restart.reason=recycled": 2,
	})
}

func TestMetricsDoNotGrowWithTheInterpretersThatHaveBeen(t *testing.T) {
	ctx, rt, collect := metered(t, pyhost.Config{Engine: pyhost.Bare})
	open(t, rt, pyhost.InterpreterConfig{})
	for range 50 {
		in := open(t, rt, pyhost.InterpreterConfig{})
		require.NoError(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { return nil }))
		require.NoError(t, in.Close(ctx))
	}
	collect().has(t, readings{"calls interpreter=1": 0, "calls interpreter=2": 50})
}

func TestMetricsCountAllOfAFlood(t *testing.T) {
	const callers, each = 4, 10_000
	ctx, rt, collect := metered(t, pyhost.Config{Engine: pyhost.Bare})
	in := open(t, rt, pyhost.InterpreterConfig{})
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for i := range each {
				assert.NoError(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { return nil }))
				if i%1000 == 0 {
					collect()
				}
			}
		})
	}
	all.Wait()
	collect().has(t, readings{"calls interpreter=1": callers * each})
}

func TestMetricsFollowEachInterpretersMemory(t *testing.T) {
	const mib = 1 << 20
	ctx, rt, collect := metered(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Name: "grows"})
	open(t, rt, pyhost.InterpreterConfig{Name: "idle"})
	before := collect()
	if python.FreeThreaded {
		assert.NotContains(t, before, "memory.usage interpreter=grows")
		return
	}
	assert.InDelta(t, 2.5*mib, before["memory.usage interpreter=idle"], 1.5*mib)
	assert.InDelta(t, 2.25*mib, before["memory.usage interpreter=main"], 2*mib) // it may have an earlier runtime's arenas
	for source, want := range map[string]float64{
		"kept = b'x' * (40 << 20)": 40 * mib,
		"kept = bytearray()\nwhile len(kept) < 1 << 24: kept += b'x' * 999":                                                   17 * mib,
		"kept = [float(i) for i in range(1 << 20)]":                                                                           40 * mib,
		"import threading\nkept = []\nt = threading.Thread(target=lambda: kept.append(bytes(30 << 20)))\nt.start(); t.join()": 30 * mib,
	} {
		require.NoError(t, in.Exec(ctx, source))
		with := collect()
		assert.InDelta(t, want, with["memory.usage interpreter=grows"]-before["memory.usage interpreter=grows"], 5*mib, source)
		assert.Equal(t, before["memory.usage interpreter=idle"], with["memory.usage interpreter=idle"])
		require.NoError(t, in.Exec(ctx, "del kept"))
		assert.InDelta(t, before["memory.usage interpreter=grows"], collect()["memory.usage interpreter=grows"], 5*mib, source)
	}
	require.NoError(t, in.Exec(ctx, "for _ in range(1000): t = threading.Thread(); t.start(); t.join()"))
	assert.InDelta(t, before["memory.usage interpreter=grows"], collect()["memory.usage interpreter=grows"], 5*mib, "threads that have ended")
}

func TestCountingMemoryLeavesOtherAllocatorsAlone(t *testing.T) {
	for _, flag := range []string{"-Xdev", "-Xtracemalloc"} {
		t.Run(flag, func(t *testing.T) {
			ctx, rt, _ := metered(t, pyhost.Config{Flags: []string{flag}})
			in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
			require.NoError(t, in.Exec(ctx, "import zlib, tracemalloc\npacked = zlib.compress(bytes(1 << 20))\ntracemalloc.stop()"))
			assert.Equal(t, 1<<20, eval[int](t, in, "len(zlib.decompress(packed))"))
		})
	}
}

func TestCallIsASpanUnderItsCallers(t *testing.T) {
	for name, where := range map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "child": pyhost.Process} {
		t.Run(name, func(t *testing.T) {
			recorder := tracetest.NewSpanRecorder()
			provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
			tracer := provider.Tracer("test")
			ctx, rt := start(t, pyhost.Config{TracerProvider: provider})
			pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Name: "shop", Size: 1, Interpreter: pyhost.InterpreterConfig{Setup: meteredSource, Placement: where}})
			require.NoError(t, err)

			request, span := tracer.Start(ctx, "request")
			_, err = pyhost.Call[any](request, pool, "operator:call", pyhost.Pass(func(ctx context.Context) {
				_, span := tracer.Start(ctx, "callback")
				span.End()
			}))
			require.NoError(t, err)
			_, err = pyhost.Eval[int](request, pool, "fail()")
			require.True(t, errors.As(err, new(*pyhost.Error)))
			span.End()

			spans := recorder.Ended()
			var tree []string
			for _, s := range spans {
				if i := slices.IndexFunc(spans, func(p sdktrace.ReadOnlySpan) bool { return p.SpanContext().Equal(s.Parent()) }); i >= 0 {
					tree = append(tree, fmt.Sprint(spans[i].Name(), " > ", s.Name()))
				}
			}
			require.Equal(t, []string{"operator:call > callback", "request > operator:call", "request > pyhost.Eval"}, tree)
			require.Len(t, spans, 4)
			assert.Equal(t, []attribute.KeyValue{attribute.String("pyhost.pool", "shop")}, spans[1].Attributes())
			assert.Equal(t, codes.Unset, spans[1].Status().Code)
			assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "'lost'"}, spans[2].Status())
			assert.Contains(t, spans[2].Attributes(), attribute.String("error.type", "KeyError"))
			assert.Contains(t, fmt.Sprint(spans[2].Events()[0].Attributes), "raise KeyError('lost')")
		})
	}
}
