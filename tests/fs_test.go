package tests

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func files(texts map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range texts {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

var project = files(map[string]string{
	"app/__init__.py":                       "from .sub.deep import value",
	"app/sub/__init__.py":                   "",
	"app/sub/deep.py":                       "from ..util import double\nvalue = double(21)",
	"app/util.py":                           "def double(x):\n    return 2 * x\n",
	"app/util.abi3.so":                      "compiled for speed",
	"app/data/my résumé.txt":                "héllo\r\n",
	"app/data/more/b.bin":                   "\x00\xff",
	"space/one.py":                          "n = 1",
	"colorsys.py":                           "mine = True",
	"bom.py":                                "\ufeffs = 'é'\r\ndef f():\r\n    return s\r\n",
	"latin.py":                              "# coding: latin-1\ndef f(): return '\xe9'",
	"café.py":                               "n = 3",
	"my dir/inner.py":                       "n = 4",
	"faulty.py":                             "import warnings\n\f\ndef fail():\n    raise KeyError('it')  # here\ndef warn():\n    warnings.warn('old')  # there\n",
	"syntax.py":                             "x = (1 +* 2)  # wrong",
	"fast.cpython-314-any.so":               "",
	"My_App-1.2.dist-info/METADATA":         "Name: my-app\nVersion: 1.2\n",
	"My_App-1.2.dist-info/entry_points.txt": "[shop]\ndouble = app.util:double\n",
})

func TestImportFromFS(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	disk := t.TempDir()
	require.NoError(t, os.CopyFS(disk, files(map[string]string{"space/two.py": "n = 2", "faulty.py": strings.Repeat("decoy\n", 9)})))
	for range 2 { // the second has the first one's bytecode
		var stderr strings.Builder
		in := open(t, rt, pyhost.InterpreterConfig{FS: project, Stderr: &stderr, Setup: `
import app, inspect, pkgutil, sys, pathlib
from importlib import import_module as load, resources, metadata
sys.path += [sys.path[0] + "/my dir", "` + disk + `"]
def on_disk(resource, *names):
    with resources.as_file(resource) as path: return path.joinpath(*names).read_bytes()`})
		for expression, want := range map[string]string{
			"app.value": "42", "load('space.one').n, load('space.two').n": "(1, 2)", "load('colorsys').mine": "True",
			"load('bom').f(), load('latin').f(), load('café').n, load('inner').n":       "('é', 'é', 3, 4)",
			"inspect.getsource(load('bom').f)":                                          `'def f():\n    return s\n'`,
			"inspect.getsource(load('latin').f)":                                        `"def f(): return 'é'\n"`,
			"[m.name for m in pkgutil.walk_packages(app.__path__, 'app.')]":             "['app.sub', 'app.sub.deep', 'app.util']",
			"'café' in [m.name for m in pkgutil.iter_modules()]":                        "True",
			"pkgutil.get_data('app', 'data/more/b.bin')":                                `b'\x00\xff'`,
			"(resources.files('app') / 'data' / 'my résumé.txt').read_text()":           `'héllo\n'`,
			"resources.read_text('app.data', 'my résumé.txt')":                          `'héllo\n'`,
			"[(f.name, f.is_dir()) for f in resources.files('app.data').iterdir()]":     "[('more', True), ('my résumé.txt', False)]",
			"sorted(f.name for f in resources.files('space').iterdir() if f.is_file())": "['one.py', 'two.py']",
			"on_disk(resources.files('app') / 'data/more/b.bin')":                       `b'\x00\xff'`,
			"on_disk(resources.files('app') / 'data', 'more', 'b.bin')":                 `b'\x00\xff'`,
			"resources.is_resource('app', 'nothing')":                                   "False",
			"metadata.version('my.app')":                                                "'1.2'",
			"metadata.entry_points(group='shop')['double'].load()(2)":                   "4",
			"pathlib.Path(app.__file__).exists()":                                       "False",
		} {
			assert.Equal(t, want, eval[string](t, in, "repr(("+expression+"))"), expression)
		}
		for source, want := range map[string]string{
			"import faulty; faulty.fail()":         "line 4, in fail\n    raise KeyError('it')  # here\n",
			"import syntax":                        "x = (1 +* 2)  # wrong",
			"import fast":                          "fast.cpython-314-any.so is a C extension",
			"import app.nothing":                   "ModuleNotFoundError",
			"pkgutil.get_data('app', 'nothing')":   "FileNotFoundError",
			"pkgutil.get_data('app', '../../out')": "outside the interpreter's FS",
		} {
			assert.Contains(t, exception(t, in.Exec(ctx, source)).Traceback, want, source)
		}
		require.NoError(t, in.Exec(ctx, "faulty.warn()"))
		assert.Equal(t, "/dev/null/fs/faulty.py:6: UserWarning: old\n  warnings.warn('old')  # there\n", stderr.String())
	}
}

func TestBytecodeIsSharedOnlyForTheSameSource(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	compiled := 0
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		if e.Args[1] == "/dev/null/fs/m.py" {
			compiled++
		}
		return nil
	}, "compile"))
	for _, n := range []string{"1", "2", "1"} {
		in := open(t, rt, pyhost.InterpreterConfig{FS: files(map[string]string{"m.py": "n = '" + n + "'"}), Setup: "import m"})
		assert.Equal(t, n, eval[string](t, in, "m.n"))
	}
	assert.Equal(t, 2, compiled)
}

var (
	//go:embed testdata/embedded
	embeddedInPart embed.FS
	//go:embed all:testdata/embedded
	embeddedWhole embed.FS
)

func TestEmbedWithoutAllIsPointedOut(t *testing.T) {
	_, rt := start(t, pyhost.Config{})
	warnings := func(embedded embed.FS) string {
		code, err := fs.Sub(embedded, "testdata/embedded")
		require.NoError(t, err)
		var stderr strings.Builder
		open(t, rt, pyhost.InterpreterConfig{FS: code, Stderr: &stderr, Setup: "import app.part"})
		return stderr.String()
	}
	assert.Contains(t, warnings(embeddedInPart), "app has no __init__.py: //go:embed leaves out")
	assert.Empty(t, warnings(embeddedWhole))
}

func TestUnreadableFSIsRefused(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{FS: os.DirFS(filepath.Join(t.TempDir(), "missing"))})
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "InterpreterConfig.FS")
}
