package pyinstall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/pyhost/pyhost/internal/pyfind"
)

// stopGrace is how long an interrupted package manager has to tidy its cache.
const stopGrace = 5 * time.Second

// ErrNoTool is returned when Python must be installed and nothing on PATH can do it.
var ErrNoTool = errors.New("none of micromamba, mamba, conda or uv is on PATH; install one of them, or install Python " +
	pyfind.Series + " with its shared library yourself and name it with PYHOST_PYTHON")

// A tool is a package manager that can install Python into a directory.
type tool struct {
	name   string
	args   func(dir string) []string
	prefix func(dir string) (string, error) // where in dir it put Python
	// packages returns the arguments that install name into dir, and where it is then imported from.
	packages func(dir string, python pyfind.Python, name string) (args []string, site string)
}

// tools is in order of preference.
var tools = []tool{
	{"micromamba", condaArgs, condaPrefix, condaPackage},
	{"mamba", condaArgs, condaPrefix, condaPackage},
	{"conda", condaArgs, condaPrefix, condaPackage},
	{"uv", uvArgs, uvPrefix, uvPackage},
}

func findTool() (tool, error) {
	for _, t := range tools {
		if _, err := exec.LookPath(t.name); err == nil {
			return t, nil
		}
	}
	return tool{}, ErrNoTool
}

// install fills dir, which must not exist, and returns the new Python's prefix.
func (t tool) install(ctx context.Context, dir string, held lock, log io.Writer) (string, error) {
	if err := t.run(ctx, dir, t.args(dir), held, log); err != nil {
		return "", fmt.Errorf("installing Python %s with %s: %w", pyfind.Series, t.name, err)
	}
	return t.prefix(dir)
}

func (t tool) run(ctx context.Context, dir string, args []string, held lock, log io.Writer) error {
	cmd := exec.CommandContext(ctx, t.name, args...)
	// The caller's project settings and Python paths are not meant for this.
	cmd.Dir = filepath.Dir(dir)
	cmd.Env = pyfind.NeutralEnviron()
	cmd.Stdout, cmd.Stderr = log, log
	// If this process is killed, the tool goes on writing to dir, so it must
	// go on holding the lock.
	cmd.ExtraFiles = []*os.File{held.file}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopGrace

	_, _ = fmt.Fprintf(log, "Running %s\n", cmd)
	err := cmd.Run()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func condaArgs(dir string) []string {
	// conda-forge ships the shared library apart from the interpreter.
	return []string{
		"create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge",
		"python=" + pyfind.Series, "libpython",
	}
}

func condaPrefix(dir string) (string, error) { return dir, nil }

// condaPackage makes a whole environment, so that the package is built for the right Python.
func condaPackage(dir string, python pyfind.Python, name string) ([]string, string) {
	args := condaArgs(dir)
	if python.FreeThreaded {
		args = append(args, "python-freethreading")
	}
	return append(args, name), filepath.Join(dir, "lib", python.Name(), "site-packages")
}

func uvPackage(dir string, python pyfind.Python, name string) ([]string, string) {
	return []string{"pip", "install", "--quiet", "--target", dir, "--python", python.Executable, name}, dir
}

func uvArgs(dir string) []string {
	// Without --no-bin, uv also puts a python3.14 on the user's PATH.
	return []string{"python", "install", "--no-bin", "--install-dir", dir, "cpython@" + pyfind.Series}
}

// uvPrefix finds the directory that uv names after the version and platform.
func uvPrefix(dir string) (string, error) {
	names, err := fs.Glob(os.DirFS(dir), "cpython-"+pyfind.Series+".*")
	if err != nil {
		return "", err
	}
	if len(names) == 0 {
		return "", fmt.Errorf("uv reported success but left no Python %s in %s", pyfind.Series, dir)
	}
	return filepath.Join(dir, names[0]), nil
}
