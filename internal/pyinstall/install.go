// Package pyinstall installs CPython 3.14 and its shared library where pyfind
// looks last, using a package manager that the user already has.
//
// [Install] may be called from any number of goroutines and processes at once.
package pyinstall

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/pyhost/pyhost/internal/pyfind"
)

// Install makes [pyfind.InstallDir] hold a working Python, and returns it.
// One that already works is left alone; a broken or unfinished one is replaced.
// Progress, including the package manager's output, goes to log.
//
// A conda prefix cannot be renamed, so Python is installed at its final path
// and published, once verified, by a symbolic link. Discovery follows only the
// link, and so never sees half an installation.
func Install(ctx context.Context, log io.Writer) (pyfind.Python, error) {
	link, err := pyfind.InstallDir()
	if err != nil {
		return pyfind.Python{}, err
	}
	held, err := acquire(ctx, link+".lock", log)
	if err != nil {
		return pyfind.Python{}, err
	}
	defer held.release()

	python, err := pyfind.Verify(ctx, link)
	// A check that was cut short is no reason to delete anything.
	if err == nil || ctx.Err() != nil {
		return python, err
	}
	if err := replace(ctx, link, held, log); err != nil {
		return pyfind.Python{}, err
	}
	return pyfind.Verify(ctx, link)
}

func replace(ctx context.Context, link string, held lock, log io.Writer) error {
	t, err := findTool()
	if err != nil {
		return err
	}
	store, err := emptyStore(link)
	if err != nil {
		return err
	}
	prefix, err := t.install(ctx, store, held, log)
	if err != nil {
		return err
	}
	if _, err := pyfind.Verify(ctx, prefix); err != nil {
		return fmt.Errorf("checking what %s installed: %w", t.name, err)
	}
	return os.Symlink(prefix, link)
}

// emptyStore removes link and what is behind it, and returns where to install anew.
func emptyStore(link string) (string, error) {
	store := link + ".store"
	if err := os.RemoveAll(link); err != nil {
		return "", err
	}
	return store, os.RemoveAll(store)
}
