package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyfind"
)

var findPython = sync.OnceValues(func() (pyfind.Python, error) { return pyfind.Find(context.Background(), "") })

// command runs pyhost if the first word is one of its commands, and Python if it is "python".
func command(t *testing.T, dir string, words ...string) *exec.Cmd {
	python, err := findPython()
	require.NoError(t, err)
	program, err := os.Executable()
	require.NoError(t, err)
	if words[0] == "python" {
		program, words = python.Executable, words[1:]
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, words...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), asCommand+"=1", "PYHOST_PYTHON="+python.Executable, "PYTHONUNBUFFERED=", "PYTHONUTF8=1",
		"GORACE=atexit_sleep_ms=0")
	return cmd
}

type outcome struct{ stdout, stderr, status string }

func outcomeOf(t *testing.T, cmd *exec.Cmd, stdin string) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, err)
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.String()}
}

func TestRunMatchesPython(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes scripts é")
	for name, source := range map[string]string{
		"show.py":         "import sys, sibling\nprint(sys.argv, __name__, __file__, sys.path[0], sibling.x, sorted(globals()))\n",
		"sibling.py":      "x = 7\n",
		"fail.py":         "def inner():\n    return {}['k']\n\ntry:\n    inner()\nexcept KeyError as e:\n    raise ValueError('bad é') from e\n",
		"syntax.py":       "x = 1\ndef f(:\n",
		"windows.py":      "\xef\xbb\xbfs = '''a\r\nb'''\r\nprint(repr(s))\r\n1/0\r\n",
		"latin.py":        "# coding: latin-1\nprint('\xe9')\n",
		"app/__main__.py": "import sys\nprint(sys.argv, __name__)\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o644))
	}
	require.NoError(t, command(t, dir, "python", "-c", "import py_compile; py_compile.compile('show.py', 'compiled.pyc')").Run())
	const stdin = "print('from stdin')\n"
	for name, words := range map[string][]string{
		"file and arguments": {"show.py", "a b", "--timeout", "-c", "\xff"},
		"traceback":          {"fail.py"},
		"syntax error":       {"syntax.py"},
		"BOM and CRLF":       {"windows.py"},
		"coding line":        {"latin.py"},
		"directory":          {"app", "x"},
		"module":             {"-m", "show", "-x"},
		"failing module":     {"-mfail"},
		"program on stdin":   {"-", "x"},
		"code":               {"-c", "import sys; print(sys.argv, repr(sys.path[0]))", "-m", "--in"},
		"indented code":      {"-c", "\n    x = 1\n    print(x)\n"},
		"failing code":       {"-c", "print('before'); 1/0"},
		"stdin":              {"-c", "import sys; print(input().upper(), repr(sys.stdin.read()), end='')"},
		"exit code":          {"-c", "raise SystemExit(259)"},
		"exit message":       {"-c", "import sys; sys.exit('why')"},
		"keyboard interrupt": {"-c", "raise KeyboardInterrupt"},
		"flags":              {"-OOB", "-Werror", "-X", "k=v", "-c", "import sys; print(sys.flags.optimize, sys.dont_write_bytecode, sys.warnoptions, sys._xoptions)"},
		"isolated":           {"-Ic", "import sys; print(sys.flags.isolated, '' in sys.path)"},
		"excepthook":         {"-c", "import sys; sys.excepthook = lambda *e: print(e[1]); raise OSError('hooked')"},
		"failing excepthook": {"-c", "import sys; sys.excepthook = lambda *e: 1/0; raise OSError('first')"},
		"exiting excepthook": {"-c", "import sys; sys.excepthook = lambda *e: sys.exit(9); raise OSError"},
		"GeneratorExit":      {"-c", "raise GeneratorExit"},
		"bytecode":           {"compiled.pyc"},
		"faulthandler":       {"-X", "faulthandler", "-c", "import faulthandler as f; print(f.is_enabled()); f.enable(); f.disable()"},
		"threads, then atexit": {"-c", `import atexit, threading, time
atexit.register(print, 'atexit')
print(threading.current_thread().name)
threading.Thread(target=lambda: (time.sleep(0.1), print('thread'))).start()
threading.Thread(target=time.sleep, args=[1000], daemon=True).start()`},
		"blocked daemon and an open file": {"-c", `import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
f = open('/dev/stderr', 'w'); f.write('kept')`},
		"-E":         {"-E", "-X", "utf8=0", "-c", "import sys; print(sys.flags, sys.getfilesystemencoding())"},
		"-I":         {"-I", "-Xdev", "-Xint_max_str_digits=999", "-c", "import sys; print(sys.flags, sys._xoptions, sys.warnoptions)"},
		"subprocess": {"-c", "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import sys; print(sys.version)'])"},
		"asyncio":    {"-c", "import asyncio; print(asyncio.run(asyncio.sleep(0.01, 'done')))"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := outcomeOf(t, command(t, dir, append([]string{"python"}, words...)...), stdin)
			for _, in := range []string{"sub", "main", "process"} {
				assert.Equal(t, want, outcomeOf(t, command(t, dir, append([]string{"run", "--in", in}, words...)...), stdin), in)
			}
		})
	}
}

func TestRunIsTheMainThreadEvenIfSiteImportedThreading(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sitecustomize.py"), []byte("import threading"), 0o644))
	cmd := command(t, "", "run", "-c", "import threading as t; print(t.enumerate() == [t.main_thread()] == [t.current_thread()])")
	cmd.Env = append(cmd.Env, "PYTHONPATH="+dir)
	assert.Equal(t, outcome{stdout: "True\n", status: "exit status 0"}, outcomeOf(t, cmd, ""))
}

func TestRunInSeveralInterpreters(t *testing.T) {
	got := outcomeOf(t, command(t, "", "run", "--interpreters", "3", "-c", `
from concurrent import interpreters
me = interpreters.get_current().id
for _ in range(200): print('from', me)
raise SystemExit(5 if me == 2 else 0)`), "")
	lines := map[string]int{}
	for line := range strings.Lines(got.stdout) {
		lines[line]++
	}
	assert.Equal(t, map[string]int{"from 1\n": 200, "from 2\n": 200, "from 3\n": 200}, lines)
	assert.Equal(t, "exit status 5", got.status)
}

func TestRunLetsOneOfSeveralInterpretersExit(t *testing.T) {
	got := outcomeOf(t, command(t, "", "run", "--interpreters", "2", "-c", `
import os
from concurrent import interpreters
if interpreters.get_current().id == 1: os._exit(4)
print('the other')`), "")
	assert.Equal(t, outcome{stdout: "the other\n", status: "exit status 4"}, got)
}

func TestRunRefusesBadInput(t *testing.T) {
	for complaint, words := range map[string][]string{
		"nothing to run":            {},
		"can't open file":           {"missing.py"},
		"needs an argument":         {"-c"},
		"unknown flag":              {"--fast", "x.py"},
		"want sub, main or process": {"--in", "moon", "x.py"},
		"want 1 to 1024":            {"--interpreters=0", "x.py"},
		"one main interpreter":      {"--in=main", "--interpreters=2", "x.py"},
	} {
		got := outcomeOf(t, command(t, t.TempDir(), append([]string{"run"}, words...)...), "")
		assert.Contains(t, got.stderr, complaint)
		assert.Equal(t, "exit status 2", got.status, complaint)
	}
}

func TestRunReportsOutputThatWasLost(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer func() { require.NoError(t, readOnly.Close()) }()
	cmd := command(t, "", "run", "-c", "print('lost')")
	cmd.Stdout = readOnly
	require.EqualError(t, cmd.Run(), "exit status 120")
}

func TestRunTimesOut(t *testing.T) {
	for name, code := range map[string]string{
		"busy":    "while True: pass",
		"blocked": "import threading; threading.Event().wait()",
		"thread":  "import threading; threading.Thread(target=lambda: exec('while True: pass')).start()",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := outcomeOf(t, command(t, "", "run", "--timeout", "2s", "-c", "print('started')\n"+code), "")
			assert.Equal(t, "started\n", got.stdout)
			assert.Contains(t, got.stderr, "timed out after 2s")
			assert.Regexp(t, `File "<string>", line 2, in <(module|lambda)>`, got.stderr)
			assert.NotContains(t, got.stderr, "<pyhost")
			assert.Equal(t, "exit status 124", got.status)
		})
	}
}

func TestRunReportsHowAChildEnded(t *testing.T) {
	run := func(code string) outcome {
		return outcomeOf(t, command(t, "", "run", "--in", "process", "-c", "import ctypes, os, sys\n"+code), "")
	}
	assert.Equal(t, outcome{status: "exit status 5"}, run("os._exit(5)"))
	assert.Equal(t, outcome{stdout: "fork\n7\n", status: "exit status 0"}, run(`
__import__('warnings').simplefilter('ignore')
if not os.fork(): print('fork'); sys.exit(7)
print(os.wait()[1] >> 8)`))
	got := run("ctypes.string_at(0)")
	assert.Equal(t, "exit status 139", got.status)
	assert.Equal(t, 1, strings.Count(got.stderr, "in string_at"), got.stderr)
}

func TestRunCtrlC(t *testing.T) {
	const prelude = "import atexit, os, time\natexit.register(print, 'atexit')\nprint('buffered')\nready = lambda: os.write(2, b'ready\\n')\n"
	for name, c := range map[string]struct{ code, stdout, status string }{
		"busy":    {"ready()\nwhile True: pass", "buffered\natexit\n", "signal: interrupt"},
		"asleep":  {"ready(); time.sleep(1000)", "buffered\natexit\n", "signal: interrupt"},
		"blocked": {"r, w = os.pipe(); ready(); os.read(r, 1)", "buffered\natexit\n", "signal: interrupt"},
		"caught": {
			"try:\n    ready(); time.sleep(1000)\nexcept KeyboardInterrupt:\n    time.sleep(1.5); print('caught')",
			"buffered\ncaught\natexit\n", "exit status 0",
		},
	} {
		for _, in := range []string{"sub", "main", "process"} {
			t.Run(name+" in "+in, func(t *testing.T) {
				t.Parallel()
				cmd := command(t, "", "run", "--in", in, "-c", prelude+c.code)
				var stdout bytes.Buffer
				cmd.Stdout = &stdout
				pipe, err := cmd.StderrPipe()
				require.NoError(t, err)
				require.NoError(t, cmd.Start())
				stderr := bufio.NewReader(pipe)
				line, _ := stderr.ReadString('\n')
				require.Equal(t, "ready\n", line)
				require.NoError(t, cmd.Process.Signal(os.Interrupt))
				rest, _ := io.ReadAll(stderr)
				_ = cmd.Wait()
				assert.Equal(t, c.status, cmd.ProcessState.String())
				assert.Equal(t, c.stdout, stdout.String())
				assert.Equal(t, name != "caught", bytes.HasSuffix(rest, []byte("KeyboardInterrupt\n")), "%s", rest)
			})
		}
	}
}

func TestDoctorRunsRealPython(t *testing.T) {
	got := outcomeOf(t, command(t, "", "doctor"), "")
	assert.Contains(t, got.stdout, "OK: the library loads")
	assert.Equal(t, "exit status 0", got.status)
}
