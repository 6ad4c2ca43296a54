// Package pyfind finds a CPython 3.14 whose shared library can be loaded.
//
// It never downloads anything and never searches the working directory.
// Everything it exports may be used from any goroutine.
package pyfind

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Series is the only Python release series that pyhost can host.
const Series = "3.14"

// ErrNotFound matches every discovery failure under [errors.Is].
var ErrNotFound = errors.New("no usable Python " + Series)

// Python is an installation that pyhost can host.
type Python struct {
	// Executable is the absolute sys.executable. Symbolic links are not
	// resolved, because a venv is recognised by the path of its link.
	Executable string
	// Library is the absolute path of the shared libpython.
	Library string
	// Prefix is sys.prefix. It differs from BasePrefix in a venv.
	Prefix string
	// BasePrefix is sys.base_prefix.
	BasePrefix string
	// Version is major.minor.micro.
	Version string
	// FreeThreaded is set for a build without the GIL.
	FreeThreaded bool
	// Source is the Source constant that says where it came from.
	Source string
}

// Name is that of the build's directories under lib and include: python3.14 or python3.14t.
func (p Python) Name() string {
	if p.FreeThreaded {
		return "python" + Series + "t"
	}
	return "python" + Series
}

// Find returns the first usable Python among [Candidates].
//
// If ctx ends first, the error matches the context's as well as [ErrNotFound].
func Find(ctx context.Context, explicit string) (Python, error) {
	return Choose(ctx, Candidates(ctx, explicit))
}

// Choose applies the rule of [Find] to candidates that were checked under ctx:
// the first usable one wins, unless a required one is rejected before it.
func Choose(ctx context.Context, candidates iter.Seq[Candidate]) (Python, error) {
	var rejections strings.Builder
	for c := range candidates {
		if c.Err == nil {
			return c.Python, nil
		}
		if c.Required {
			return Python{}, fmt.Errorf("%w: %s: %w\nCorrect %s, or leave it unset to use another Python, such as the one `pyhost setup` installs",
				ErrNotFound, c.Source, c.Err, c.Source)
		}
		fmt.Fprintf(&rejections, "\n  %s: %v", c.Source, c.Err)
	}
	if err := ctx.Err(); err != nil {
		return Python{}, fmt.Errorf("%w: search interrupted: %w", ErrNotFound, err)
	}
	return Python{}, fmt.Errorf("%w:%s\nRun `pyhost setup` to install one, or name one with PYHOST_PYTHON", ErrNotFound, &rejections)
}

// Verify checks the installation at prefix by itself: unlike [Find], it is not
// swayed by the caller's environment. The result has no Source.
func Verify(ctx context.Context, prefix string) (Python, error) {
	path, err := locate(prefix)
	if err != nil {
		return Python{}, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	python, err := probe(ctx, path, NeutralEnviron())
	if err != nil {
		return Python{}, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return python, nil
}

// NeutralEnviron returns the environment without the variables that would
// point a Python at another installation's modules.
func NeutralEnviron() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(pathVariables, name)
	})
}

// InstallDir returns the prefix at which `pyhost setup` publishes its Python.
// It does not exist until an installation has completed.
func InstallDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache directory: %w", err)
	}
	return filepath.Join(cache, "pyhost", "python"+Series), nil
}
