package pyfind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// The places that a Python can come from, in the order they are tried.
const (
	SourceExplicit = "Config.Python"
	SourceEnv      = "PYHOST_PYTHON"
	SourceVenv     = "VIRTUAL_ENV"
	SourceConda    = "CONDA_PREFIX"
	SourcePath     = "PATH"
	SourceSetup    = "pyhost setup"
)

// Candidate is a possible Python and the verdict on it.
type Candidate struct {
	// Source is one of the Source constants.
	Source string
	// Required is set when the user asked for this one, so that no other will do.
	Required bool
	// Python is valid when Err is nil.
	Python Python
	// Err is the reason for a rejection. It names the path.
	Err error
}

// Candidates yields every candidate in order of preference, running each only
// when it is reached. Other names for one already yielded are left out. It
// stops early when ctx ends.
//
// Like PYHOST_PYTHON, explicit is the path of an executable, a command on PATH,
// or the directory of a venv or installation. Empty means no choice.
func Candidates(ctx context.Context, explicit string) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		seen := make(map[identity]bool)
		for l := range leads(explicit) {
			c := Candidate{Source: l.source, Required: l.source == SourceExplicit || l.source == SourceEnv, Err: l.err}
			if c.Err == nil {
				id := identify(l.path)
				if seen[id] {
					continue
				}
				seen[id] = true
				c.Python, c.Err = probe(ctx, l.path, os.Environ())
				c.Python.Source = l.source
			}
			if ctx.Err() != nil || !yield(c) {
				return
			}
		}
	}
}

// A lead is an executable worth running, or the reason that a source has none.
type lead struct {
	source string
	path   string
	err    error
}

func leads(explicit string) iter.Seq[lead] {
	return func(yield func(lead) bool) {
		for _, s := range []struct {
			source, value string
			resolve       func(string) (string, error)
		}{
			{SourceExplicit, explicit, locateChoice},
			{SourceEnv, os.Getenv(SourceEnv), locateChoice},
			{SourceVenv, os.Getenv(SourceVenv), locateActive},
			{SourceConda, os.Getenv(SourceConda), locateActive},
		} {
			if s.value == "" {
				continue
			}
			path, err := s.resolve(s.value)
			if !yield(lead{s.source, path, err}) {
				return
			}
		}
		for _, name := range commandNames {
			for _, path := range onPath(name) {
				if !yield(lead{SourcePath, path, checkExecutable(path)}) {
					return
				}
			}
		}
		path, err := locateInstalled()
		yield(lead{SourceSetup, path, err})
	}
}

func locateInstalled() (string, error) {
	dir, err := InstallDir()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("nothing is installed at %s", dir)
	}
	return locate(dir)
}

// identity is equal for two paths that start the same Python. The file alone is
// not enough: a venv links to its base's executable, yet is another Python.
type identity struct{ file, venv string }

func identify(path string) identity {
	var id identity
	// A path that cannot be resolved cannot be run either; the probe reports it.
	if id.file, _ = filepath.EvalSymlinks(path); id.file == "" {
		id.file = path
	}
	id.venv, _ = filepath.EvalSymlinks(filepath.Join(path, "..", "..", "pyvenv.cfg"))
	return id
}
