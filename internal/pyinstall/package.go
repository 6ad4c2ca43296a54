package pyinstall

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pyhost/pyhost/internal/pyfind"
)

// Package returns a directory from which any Python 3.14 can import a package,
// given as name or name==version. That is packages/requirement, beside
// [pyfind.InstallDir]. It changes no Python, and keeps a finished installation.
// Like [Install], any goroutines and processes may call it at once.
func Package(ctx context.Context, requirement string, log io.Writer) (string, error) {
	return packageFor(ctx, false, requirement, log)
}

// NativePackage is [Package] for one with extension modules, which fit one build.
// For the free-threaded build the directory's name ends with its sys.abiflags.
func NativePackage(ctx context.Context, requirement string, log io.Writer) (string, error) {
	python, err := pyfind.Find(ctx, "")
	if err != nil {
		return "", err
	}
	return packageFor(ctx, python.FreeThreaded, requirement, log)
}

func packageFor(ctx context.Context, freeThreaded bool, requirement string, log io.Writer) (string, error) {
	prefix, err := pyfind.InstallDir()
	if err != nil {
		return "", err
	}
	link := filepath.Join(filepath.Dir(prefix), "packages", requirement)
	if freeThreaded {
		link += "t"
	}
	return link, installPackage(ctx, freeThreaded, link, requirement, log)
}

func installPackage(ctx context.Context, freeThreaded bool, link, requirement string, log io.Writer) error {
	name, _, _ := strings.Cut(requirement, "==")
	held, err := acquire(ctx, link+".lock", log)
	if err != nil {
		return err
	}
	defer held.release()
	if _, err := os.Stat(filepath.Join(link, name)); err == nil {
		return nil
	}
	python, err := pyfind.Find(ctx, "")
	if err != nil {
		return err
	}
	t, err := findTool()
	if err != nil {
		return fmt.Errorf("installing %s needs micromamba, mamba, conda or uv on PATH; or run: pip install --target %q %s", name, link, requirement)
	}
	store, err := emptyStore(link)
	if err != nil {
		return err
	}
	python.FreeThreaded = freeThreaded
	args, site := t.packages(store, python, requirement)
	if err = t.run(ctx, store, args, held, log); err == nil {
		_, err = os.Stat(filepath.Join(site, name))
	}
	if err != nil {
		return fmt.Errorf("installing %s with %s: %w", name, t.name, err)
	}
	return os.Symlink(site, link)
}
