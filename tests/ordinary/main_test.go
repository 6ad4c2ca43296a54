// Package ordinary checks that ordinary programs behave as they do under the python command.
package ordinary

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/pyfind"
)

var (
	python  pyfind.Python
	command string // pyhost, as built from this tree

	placements = map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "main": pyhost.Main, "process": pyhost.Process}
)

func TestMain(m *testing.M) {
	if in := os.Getenv(asHost); in != "" {
		exitOn(hostProgram(placements[in], os.Args[1]))
		return
	}
	var err error
	python, err = pyfind.Find(context.Background(), "")
	exitOn(err)
	dir, err := os.MkdirTemp("", "ordinary")
	exitOn(err)
	command = filepath.Join(dir, "pyhost")
	if err := build(); err != nil {
		exitOn(errors.Join(err, os.RemoveAll(dir)))
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		exitOn(os.RemoveAll(dir))
		os.Exit(status)
	}))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func build() error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-o", command, "../../cmd/pyhost")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// patiently bounds what should not take long, so that a hang fails its test.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// process returns a command that has a directory of its own.
func process(t *testing.T, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(patiently(t), words[0], words[1:]...)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), 5*time.Second
	cmd.Env = append(cmd.Environ(), "PYHOST_PYTHON="+python.Executable, "PYTHONUNBUFFERED=", "PYTHONUTF8=1", "GORACE=atexit_sleep_ms=0", asHost+"=")
	return cmd
}

// plain stands for the python command, where a placement's name is expected.
const plain = "plain"

// runIn returns the command that gives args to Python, or to `pyhost run`.
func runIn(t *testing.T, in string, args ...string) *exec.Cmd {
	if in == plain {
		return process(t, append([]string{python.Executable}, args...)...)
	}
	return process(t, append([]string{command, "run", "--in", in}, args...)...)
}

type outcome struct{ stdout, status string }

func outcomeOf(t *testing.T, cmd *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("first\nsecond\nthe rest\n"), &stdout, &stderr
	err := cmd.Run()
	t.Logf("the standard error of %s:\n%s", cmd, &stderr)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err) // among others, that a process which it left has its output open
	}
	return outcome{stdout.String(), cmd.ProcessState.String()}
}
