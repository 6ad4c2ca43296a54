package tests

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

// hostWith is host with members as the module "host", which is imported.
func hostWith(t *testing.T, members map[string]any, setup string) (context.Context, *pyhost.Interpreter) {
	t.Helper()
	ctx, rt := start(t, pyhost.Config{})
	return ctx, open(t, rt, pyhost.InterpreterConfig{Modules: []pyhost.Module{{Name: "host", Members: members}}, Setup: "import host, pyhost\n" + setup})
}

type user struct {
	Name string `py:"name"`
	Age  int    `py:"age,omitzero"`
}

type greeting struct {
	Who      user
	SignOff  string `py:",omitzero"`
	Shouting bool   `py:"loud,omitzero"`
}

var errNobody = errors.New("nobody")

func greet(_ context.Context, g greeting) (string, error) {
	if g.Who.Name == "" {
		return "", fmt.Errorf("greeting: %w", errNobody)
	}
	return fmt.Sprint(g), nil
}

var library = map[string]any{
	"upper": strings.ToUpper, "join": func(sep string, parts ...string) string { return strings.Join(parts, sep) },
	"greet": pyhost.Func(greet), "later": pyhost.Async(pyhost.Func(greet)), "nothing": func() {}, "limit": 7, "boom": func() { panic("boom") },
	"adder": func(a int) func(int) int { return func(b int) int { return a + b } },
	"words": strings.FieldsSeq, "inbox": pyhost.NewChannel[user](1), "odd": func(time.Duration) (*user, error) { return nil, (*os.PathError)(nil) },
}

func TestGoFunctions(t *testing.T) {
	ctx, in := hostWith(t, library, "")
	for expression, want := range map[string]any{
		"host.upper('é')": "É", "host.join('-', 'a', 'b')": "a-b", "host.join('-')": "", "host.nothing()": nil, "host.limit": int64(7),
		"host.greet({'name': 'Ada'})": "{{Ada 0}  false}", "host.greet(loud=True, who={'name': 'A', 'age': 3}, sign_off='x')": "{{A 3} x true}",
		"host.adder(2)(3)": int64(5), "len(host.upper('x' * 3_000_000))": int64(3_000_000),
		"host.upper.__module__ + '.' + host.upper.__name__": "host.upper",
	} {
		assert.Equal(t, want, eval[any](t, in, expression), expression)
	}
	for source, want := range map[string]string{
		"host.upper()":                                 "TypeError: upper(): cannot convert args[0]: it is missing",
		"host.upper('a', 'b')":                         "got 2, want at most 1",
		"host.upper(s='a')":                            `there is no parameter "s"`,
		"host.join('', 'a', 2)":                        "args[2]: got Python int, want string",
		"host.greet({'name': 1})":                      "who.name: got Python int, want string",
		"host.greet({}, who={})":                       "who: it is given twice",
		"host.boom()":                                  "pyhost.GoError: pyhost: Go function panicked: boom",
		"host.odd(__import__('datetime').timedelta())": "pyhost.GoError",
	} {
		assert.ErrorContains(t, in.Exec(ctx, source), want)
	}
	assert.ErrorIs(t, in.Exec(ctx, "host.greet({})"), errNobody)
	require.NoError(t, in.Exec(ctx, "import pickle\ntry: host.greet({})\nexcept pyhost.GoError as e: said = str(pickle.loads(pickle.dumps(e)))"))
	assert.Equal(t, "greeting: nobody", eval[string](t, in, "said"))
}

func TestBadModulesAreRefused(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for want, m := range map[string]pyhost.Module{
		"name of a module":            {Name: "a b; import os"},
		"name of a member":            {Name: "m", Members: map[string]any{"class": 1}},
		"m.f: the function is nil":    {Name: "m", Members: map[string]any{"f": (func())(nil)}},
		"more than a value":           {Name: "m", Members: map[string]any{"f": func() (a, b int) { return }}},
		"not a struct of parameters":  {Name: "m", Members: map[string]any{"f": pyhost.Func(func(context.Context, int) (int, error) { return 0, nil })}},
		"int is not a function":       {Name: "m", Members: map[string]any{"f": pyhost.Async(1)}},
		"m.f: pyhost: cannot convert": {Name: "m", Members: map[string]any{"f": func(fmt.Stringer) {}}},
	} {
		_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Modules: []pyhost.Module{m}})
		assert.ErrorContains(t, err, want)
	}
}

func TestDottedModulesInEveryPlacement(t *testing.T) {
	_, rt := start(t, pyhost.Config{})
	modules := []pyhost.Module{
		{Name: "app.db.users", Doc: "Users.", Members: map[string]any{"where": func(ctx context.Context) int64 { return pyhost.Caller(ctx).ID() }}},
		{Name: "json.extra", Members: map[string]any{"n": 1}},
	}
	for _, cfg := range []pyhost.InterpreterConfig{{}, {SharedGIL: true}, {Placement: pyhost.Main}} {
		cfg.Modules, cfg.Setup = modules, "import app.db.users, json.extra; assert json.loads('1') == json.extra.n and app.db.users.__doc__ == 'Users.'"
		in := open(t, rt, cfg)
		assert.Equal(t, in.ID(), eval[int64](t, in, "app.db.users.where()"))
	}
	assert.Nil(t, pyhost.Caller(t.Context()))
}

type requestKey struct{}

func TestGoFunctionGetsTheRequestsContext(t *testing.T) {
	waiting := make(chan struct{}, 1)
	ctx, in := hostWith(t, map[string]any{
		"who":  func(ctx context.Context) any { return ctx.Value(requestKey{}) },
		"wait": func(ctx context.Context) error { waiting <- struct{}{}; <-ctx.Done(); return ctx.Err() },
	}, "")
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		for _, id := range []string{"one", "two"} {
			got, err := pyhost.Eval[string](context.WithValue(ctx, requestKey{}, id), target, "host.who()")
			require.NoError(t, err)
			assert.Equal(t, id, got)
		}
		running, cancel := context.WithCancel(ctx)
		go func() { <-waiting; cancel() }()
		err := target.Exec(running, "swallowed = False\ntry: host.wait()\nexcept Exception: swallowed = True")
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, pyhost.ErrMayHaveRun)
		assert.False(t, eval[bool](t, target, "swallowed"))
	})

	// Close ends the contexts of a call that it gives up, and of a daemon thread.
	require.NoError(t, in.Exec(ctx, "import threading; threading.Thread(target=host.wait, daemon=True).start()"))
	<-waiting
	done := async(func() error { return in.Exec(ctx, "host.wait()") })
	<-waiting
	assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
	assert.ErrorIs(t, <-done, pyhost.ErrClosed)
	assert.NoError(t, in.Close(ctx))
}

func TestBlockedGoFunctionsOverlap(t *testing.T) {
	const threads = 8
	var all sync.WaitGroup
	all.Add(threads)
	ctx, in := hostWith(t, map[string]any{"meet": func(int) { all.Done(); all.Wait() }}, "from concurrent.futures import ThreadPoolExecutor")
	require.NoError(t, in.Exec(ctx, fmt.Sprintf("with ThreadPoolExecutor(%d) as pool: list(pool.map(host.meet, range(%[1]d)))", threads)))
}

func TestGoAndPythonCallEachOther(t *testing.T) {
	ctx, in := hostWith(t, map[string]any{
		"down": func(ctx context.Context, n int) (int, error) {
			return pyhost.Call[int](ctx, pyhost.Caller(ctx), "down", n)
		},
		"apply": func(ctx context.Context, f *pyhost.Object, n int) (int, error) {
			defer func() { _ = f.Close() }()
			return pyhost.Invoke[int](ctx, f, n)
		},
	}, `
from concurrent.futures import ThreadPoolExecutor
def down(n): return host.apply(lambda m: host.down(m) + 1, n - 1) if n else 0
def everywhere():
    with ThreadPoolExecutor(3) as pool: return [down(20), *pool.map(down, [5, 6, 7])]
`)
	var group errgroup.Group
	check := func(target pyhost.Target) error {
		got, err := pyhost.Call[[]int](ctx, target, "everywhere")
		assert.Equal(t, []int{20, 5, 6, 7}, got)
		return err
	}
	for range 4 {
		group.Go(func() error { return check(in) })
		group.Go(func() error { return asThread(ctx, in, func(th *pyhost.Thread) error { return check(th) }) })
	}
	require.NoError(t, group.Wait())

	require.NoError(t, in.Exec(ctx, "try: host.apply(lambda n: 1 // n, 0)\nexcept ZeroDivisionError: pass"))
	_, err := pyhost.Call[int](ctx, in, "down", -1)
	assert.Equal(t, "RecursionError", exception(t, err).Type)
}

func TestGoFunctionInFinalizersAndAtexit(t *testing.T) {
	var j journal
	ctx, in := hostWith(t, map[string]any{"say": func(s string) { j.add("%s", s) }}, `
import atexit
class Last:
    def __del__(self, say=host.say): say('del')
last = Last()
atexit.register(host.say, 'atexit')`)
	require.NoError(t, in.Close(ctx))
	assert.Equal(t, []string{"atexit", "del"}, j.take())
}

func TestStubsDescribeTheModule(t *testing.T) {
	files, err := pyhost.Stubs(pyhost.Module{Name: "app", Doc: `Say "hi".`, Members: library}, pyhost.Module{Name: "app.empty"})
	require.NoError(t, err)
	for _, want := range []string{
		"def upper(arg0: str, /) -> str: ...", "def join(arg0: str, /, *args: str) -> str: ...", "limit: int", "inbox: pyhost.Channel[user]",
		"async def later(who: user, sign_off: str = ..., loud: bool = ...) -> str: ...", "def words(arg0: str, /) -> pyhost.Iterator[str]: ...",
		"def odd(arg0: datetime.timedelta, /) -> user | None: ...", `"age": typing.NotRequired[int],`,
	} {
		assert.Contains(t, files["app/__init__.pyi"], want)
	}
	// Python runs them, and works out every annotation.
	dir := t.TempDir()
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, strings.TrimSuffix(path, "i")), []byte(text), 0o644))
	}
	cmd := exec.CommandContext(t.Context(), python.Executable, "-Bc",
		"import app.empty, typing; print(app.__doc__, len([typing.get_type_hints(m) for m in [app, app.user, app.later, app.adder, app.words]]))")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "Say \"hi\". 5\n", string(out))
}
