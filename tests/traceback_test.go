package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const failingSource = `
import sys, traceback
def plain(): raise KeyError('k')
def caused():
    try: plain()
    except KeyError as e: raise ValueError('v') from e
def during():
    try: plain()
    except KeyError: 1 / 0
def suppressed():
    try: plain()
    except KeyError: raise ValueError from None
def caught(f):
    try: f()
    except Exception as e: return e
def group(): raise ExceptionGroup('g', [caught(caused), ValueError(), ExceptionGroup('h', [caught(plain)] * 20)])
def cycle():
    a, b = caught(plain), caught(during)
    a.__cause__, b.__cause__ = b, a
    raise a
def noted():
    e = caught(plain)
    e.add_note('one\ntwo')
    raise e
def syntax(): compile('whille x: pass', 'f', 'exec')
def misspelt(): return plian
def deep(n=20): return deep(n - 1) if n else plain()
def endless(): endless()
def limited():
    sys.tracebacklimit = 1
    caused()
def unhashable():
    def f(): raise KeyError('k')
    f.__code__ = f.__code__.replace(co_consts=f.__code__.co_consts + ([],))
    f()

def fail(name):
    global last
    vars(sys).pop('tracebacklimit', None)
    try: globals()[name]()
    except Exception as e:
        last = e
        raise
def expected(): return ''.join(traceback.format_exception(last))
`

// The second time, the stacks are ones that have been formatted before.
func TestTracebackIsPythonsOwnEachTime(t *testing.T) {
	ctx, in := host(t, failingSource)
	for range 2 {
		for _, name := range []string{
			"plain", "caused", "limited", "during", "suppressed", "group", "cycle", "noted", "syntax", "misspelt", "deep", "endless", "unhashable",
		} {
			_, err := pyhost.Call[any](ctx, in, "fail", name)
			assert.Equal(t, eval[string](t, in, "expected()"), exception(t, err).Traceback, name)
		}
	}
}

func TestTracebackHasTheSourceOfAReloadedModule(t *testing.T) {
	dir := t.TempDir()
	ctx, in := host(t, fmt.Sprintf("import sys, importlib\nsys.path.append(%q)\nsys.dont_write_bytecode = True", dir))
	for _, line := range []string{"raise KeyError  # old", "raise KeyError  # the same code"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "edited.py"), []byte("def fail():\n    "+line), 0o600))
		require.NoError(t, in.Exec(ctx, "import edited\nimportlib.reload(edited)"))
		_, err := pyhost.Call[any](ctx, in, "edited:fail")
		assert.Contains(t, exception(t, err).Traceback, line)
	}
}
