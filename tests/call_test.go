package tests

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

const addSource = "def add(a, b): return a + b\n"

func roundTrip[T any](t *testing.T, target pyhost.Target, value T, repr string) {
	t.Helper()
	seen, err := pyhost.Call[string](t.Context(), target, "builtins:ascii", value)
	require.NoError(t, err)
	assert.Equal(t, repr, seen)
	back, err := pyhost.Call[T](t.Context(), target, "same", value)
	require.NoError(t, err)
	assert.Equal(t, value, back)
}

func TestValuesCrossBothWays(t *testing.T) {
	ctx, in := host(t, "def same(x): return x\ndef count(*xs): return sum(xs)")
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		roundTrip[any](t, target, nil, "None")
		roundTrip(t, target, true, "True")
		roundTrip(t, target, math.MinInt64, "-9223372036854775808")
		roundTrip(t, target, uint64(math.MaxUint64), "18446744073709551615")
		roundTrip(t, target, new(big.Int).Lsh(big.NewInt(-1), 70), "-1180591620717411303424")
		roundTrip(t, target, float32(1.5), "1.5")
		roundTrip(t, target, math.Inf(-1), "-inf")
		roundTrip(t, target, "", "''")
		roundTrip(t, target, "é\x00😀'", `"\xe9\x00\U0001f600'"`)
		roundTrip(t, target, []byte{0, 255}, `b'\x00\xff'`)
		roundTrip(t, target, [][]int{{1}, {}}, "[[1], []]")
		roundTrip(t, target, map[[2]int]*string{{1, 2}: nil}, "{(1, 2): None}")
		roundTrip[any](t, target, map[string]any{"b": []any{int64(1), 2.5}, "a": map[any]any{int64(3): "x"}}, "{'a': {3: 'x'}, 'b': [1, 2.5]}")

		large := strings.Repeat("é", 3<<20)
		back, err := pyhost.Call[string](ctx, target, "same", large)
		require.NoError(t, err)
		assert.True(t, back == large)

		many := make([]any, 100)
		for i := range many {
			many[i] = i
		}
		sum, err := pyhost.Call[float64](ctx, target, "count", many...)
		require.NoError(t, err)
		assert.Equal(t, 4950.0, sum)
		assert.Equal(t, []byte("ab"), eval[[]byte](t, target, " bytearray(b'ab')"))
		assert.Equal(t, 200, eval[int](t, target, "__import__('http').HTTPStatus.OK"))
	})
}

func TestResultOfTheWrongType(t *testing.T) {
	ctx, in := host(t, "loop = []; loop.append(loop)\nbomb = ['x' * 2**20] * 2**11")
	for want, err := range map[string]error{
		"result: got Python str, want int":          failure(pyhost.Eval[int](ctx, in, "'1'")),
		"got Python None, want string":              failure(pyhost.Eval[string](ctx, in, "None")),
		"got Python float, want int":                failure(pyhost.Eval[int](ctx, in, "1.0")),
		"got Python bool, want int":                 failure(pyhost.Eval[int](ctx, in, "True")),
		`result["k"][1]: 256 does not fit uint8`:    failure(pyhost.Eval[map[string][]uint8](ctx, in, "{'k': [1, 256]}")),
		"9223372036854775808 does not fit int":      failure(pyhost.Eval[int](ctx, in, "2**63")),
		"9007199254740993 does not fit float64":     failure(pyhost.Eval[float64](ctx, in, "2**53 + 1")),
		"result[0]: got Python function":            failure(pyhost.Eval[any](ctx, in, "[lambda: 1]")),
		"lone surrogate":                            failure(pyhost.Eval[string](ctx, in, `'\ud800'`)),
		"cyclic":                                    failure(pyhost.Eval[any](ctx, in, "loop")),
		"larger than 1 GiB":                         failure(pyhost.Eval[any](ctx, in, "bomb")),
		"a key that a Go map":                       failure(pyhost.Eval[map[any]int](ctx, in, "{(1, 2): 3}")),
		"args[1]: Go type chan<- int has no Python": failure(pyhost.Call[any](ctx, in, "f", 1, make(chan<- int))),
	} {
		assert.ErrorIs(t, err, pyhost.ErrConversion, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestExceptionKeepsItsChainAndSource(t *testing.T) {
	ctx, in := host(t, `
class Refused(Exception): pass
def parse(text):
    try:
        return __import__('json').loads(text)
    except ValueError as error:
        raise Refused('not JSON: ' + text) from error
`)
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		_, err := pyhost.Call[any](ctx, target, "parse", "é")
		e := exception(t, err)
		assert.EqualError(t, e, "Refused: not JSON: é")
		assert.Equal(t, []pyhost.Frame{{File: "<exec-1>", Line: 7, Function: "parse"}}, e.Frames)
		assert.Contains(t, e.Traceback, "raise Refused('not JSON: ' + text) from error")
		assert.Contains(t, e.Traceback, "direct cause of the following exception")
		assert.Equal(t, "json.decoder.JSONDecodeError", e.Cause.Type)
		assert.Same(t, e.Cause, e.Context)
		assert.Equal(t, "StopIteration", e.Cause.Context.Type)
	})
}

func TestBadCodeIsAnErrorThatNamesTheCause(t *testing.T) {
	ctx, in := host(t, "import sys\nx = 1\nclass Odd(Exception):\n    def __str__(self): raise self")
	for source, want := range map[string]string{
		"def f(:":                                "SyntaxError: invalid syntax",
		"x = 1\x00":                              "null bytes",
		"x = '\xff'":                             "SyntaxError",
		"# coding: nonsense\n":                   "unknown encoding",
		"raise Odd":                              "Odd: <exception str() failed>",
		"raise OSError('\\udc80')":               `OSError: \udc80`,
		"def f(): f()\nf()":                      "RecursionError",
		"e = OSError(1); raise e from e":         "OSError: 1",
		"raise ExceptionGroup('g', [OSError()])": "ExceptionGroup: g (1 sub-exception)",
	} {
		assert.ErrorContains(t, exception(t, in.Exec(ctx, source)), want)
	}
	for function, want := range map[string]string{
		"missing":        "NameError: name 'missing' is not defined",
		"x":              "TypeError: 'int' object is not callable",
		"x.y":            "AttributeError",
		"nowhere:f":      "ModuleNotFoundError: No module named 'nowhere'",
		"os.path:absent": "has no attribute 'absent'",
		"":               "is not a function name",
		"math:":          "is not a function name",
		"x\x00y":         "is not a function name",
	} {
		_, err := pyhost.Call[any](ctx, in, function)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, 3, exception(t, in.Exec(ctx, "sys.exit(3)")).ExitCode)
	assert.Equal(t, "ZeroDivisionError", exception(t, in.Exec(ctx, "sys.modules['traceback'] = None; 1/0")).Type)
	assert.Equal(t, 1, eval[int](t, in, "x"))
}

func TestSourceAsUsersSaveIt(t *testing.T) {
	ctx, in := host(t, "")
	for _, source := range []string{"s = '''é\n'''", "\ufeffs = '''é\r\n'''\r\n", "# coding: latin-1\ns = '''\xe9\n'''"} {
		require.NoError(t, in.Exec(ctx, source))
		assert.Equal(t, "é\n", eval[string](t, in, "s"))
		assert.Contains(t, exception(t, in.Exec(ctx, source+"\n1/0 # here")).Traceback, "1/0 # here")
	}
}

func TestNamesAreLookedUpForEachCall(t *testing.T) {
	ctx, in := host(t, "")
	// More names than the engine caches, and one that is redefined each time.
	for i := range 4200 {
		require.NoError(t, in.Exec(ctx, fmt.Sprintf("f = f%d = lambda: %[1]d", i)))
		for _, name := range []string{"f", fmt.Sprint("f", i)} {
			n, err := pyhost.Call[int](ctx, in, name)
			require.NoError(t, err)
			require.Equal(t, i, n)
		}
	}
	upper, err := pyhost.Call[string](ctx, in, "builtins:str.upper", "a")
	require.NoError(t, err)
	assert.Equal(t, "A", upper)
}

func TestCallsLeakNoPythonObjects(t *testing.T) {
	ctx, in := host(t, "import gc, sys\ndef same(x): return x\ndef fail(x): raise OSError(x)")
	blocksAfter := func(rounds int) int {
		for range rounds {
			value := map[string]any{"key": []any{1e3, 1 << 40, uint64(1 << 63), "text", []byte("bytes")}}
			_, err := pyhost.Call[any](ctx, in, "same", value)
			require.NoError(t, err)
			_, err = pyhost.Call[any](ctx, in, "fail", value)
			require.Error(t, err)
			_, err = pyhost.Call[any](ctx, in, "same", "text", map[any]int{1000: 1000, 1000.0: 2000})
			require.ErrorContains(t, err, "equal in Python")
			_, err = pyhost.Eval[any](ctx, in, "[object(), 2**99]")
			require.Error(t, err)
		}
		return eval[int](t, in, "sys._clear_internal_caches() or gc.collect() * 0 + sys.getallocatedblocks()")
	}
	before := blocksAfter(100)
	assert.Less(t, blocksAfter(500)-before, 100)
}

func TestThreadBoundStateLastsBetweenCalls(t *testing.T) {
	ctx, in := host(t, "import sqlite3, threading\nlock = threading.RLock()")
	require.NoError(t, <-async(func() error {
		return in.Exec(ctx, "db = sqlite3.connect(':memory:'); db.execute('create table t as select 42'); lock.acquire()")
	}))
	require.NoError(t, <-async(func() error {
		runtime.LockOSThread() // so that it is certainly another OS thread
		return in.Exec(ctx, "assert db.execute('select * from t').fetchall() == [(42,)]; lock.release(); db.close()")
	}))
}

func TestTenThousandGoroutinesShareFewOSThreads(t *testing.T) {
	const goroutines = 10_000
	ctx, in := host(t, addSource)
	for name, add := range map[string]func(i int) (int, error){
		"Call": func(i int) (int, error) { return pyhost.Call[int](ctx, in, "add", i, 1) },
		"Ensure": func(i int) (int, error) {
			th, err := in.Ensure(ctx)
			if err != nil {
				return 0, err
			}
			n, err := pyhost.Call[int](ctx, th, "add", i, 1)
			return n, errors.Join(err, th.Release())
		},
	} {
		// While this holds the GIL, they can only pile up.
		th := ensure(t, in)
		var group errgroup.Group
		started, sums := make(chan struct{}), make([]int, goroutines)
		for i := range goroutines {
			group.Go(func() (err error) {
				started <- struct{}{}
				sums[i], err = add(i)
				return err
			})
		}
		for range goroutines {
			<-started
		}
		threads := pprof.Lookup("threadcreate").Count()
		release(t, th)
		require.NoError(t, group.Wait(), name)
		for i, sum := range sums {
			require.Equal(t, i+1, sum, name)
		}
		assert.Less(t, max(threads, pprof.Lookup("threadcreate").Count()), 300, name)
	}
}

func TestAttachedCallWithScalarsDoesNotAllocate(t *testing.T) {
	ctx, in := host(t, addSource)
	th := ensure(t, in)
	defer release(t, th)
	n, x := 1000, 0.5
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		n, _ = pyhost.Call[int](ctx, th, "add", n, 1000)
		x, _ = pyhost.Call[float64](ctx, th, "add", x, uint16(n&1023))
		_, _ = pyhost.Call[int32](ctx, th, "add", int64(n), true)
	}))
	assert.Equal(t, 102_000, n)
}
