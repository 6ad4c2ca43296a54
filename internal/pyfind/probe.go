package pyfind

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed gate.py
	gateSource string
	//go:embed probe.py
	probeSource string
)

// probeTimeout leaves room for a cold disk or a loaded machine. Tests shorten it.
var probeTimeout = 15 * time.Second

// pipeGrace bounds the wait for a wrapper's children that keep its output open.
const pipeGrace = 250 * time.Millisecond

// pathVariables tell Python where its modules are, and can stop it from starting.
var pathVariables = []string{"PYTHONHOME", "PYTHONPATH", "PYTHONPLATLIBDIR"}

// probe runs the executable at path once, in env, and judges its answer.
func probe(ctx context.Context, path string, env []string) (Python, error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	var stdout, stderr tail
	// -S saves time and keeps .pth files from running. A venv is still
	// recognised, since 3.14 sets sys.prefix without the site module.
	cmd := exec.CommandContext(bounded, path, "-S", "-c", gateSource, Series, probeSource)
	cmd.Env = withoutWorkingDirectory(env)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = pipeGrace

	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return judge(path, parseFields(string(stdout)))
	case ctx.Err() != nil:
		return Python{}, fmt.Errorf("checking %s: %w", path, ctx.Err())
	case bounded.Err() != nil:
		return Python{}, fmt.Errorf("%s did not answer within %v; check that it starts from a shell", path, probeTimeout)
	default:
		return Python{}, fmt.Errorf("%s does not start (%s); %s", path,
			cmp.Or(complaint(string(stderr)), err.Error()), startRemedy(env))
	}
}

// withoutWorkingDirectory keeps the working directory off sys.path. The probe
// still runs there, because a pyenv shim picks its version by directory.
func withoutWorkingDirectory(env []string) []string {
	kept := strings.Join(absoluteEntries(lookup(env, "PYTHONPATH")), string(os.PathListSeparator))
	// The variable, unlike -P, is harmless to Pythons before 3.11.
	return slices.Concat(env, []string{"PYTHONSAFEPATH=1", "PYTHONPATH=" + kept})
}

func lookup(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func parseFields(output string) map[string]string {
	fields := make(map[string]string)
	for field := range strings.SplitSeq(output, "\x00") {
		if key, value, ok := strings.Cut(field, "="); ok {
			fields[key] = value
		}
	}
	return fields
}

func judge(path string, fields map[string]string) (Python, error) {
	implementation, version := fields["implementation"], fields["version"]
	switch {
	case implementation == "":
		return Python{}, fmt.Errorf("%s does not answer like Python; name a CPython %s executable", path, Series)
	case implementation != "cpython":
		return Python{}, fmt.Errorf("%s is %s, not CPython; use CPython %s", path, implementation, Series)
	case !strings.HasPrefix(version, Series+"."):
		return Python{}, fmt.Errorf("%s is Python %s; use Python %s", path, version, Series)
	case fields["library"] == "":
		return Python{}, fmt.Errorf("%s has no shared library under %s; %s", path, fields["base_prefix"], libraryRemedy(fields["base_prefix"]))
	}
	return Python{
		// A shim is not the interpreter, so Python's own answer is preferred.
		Executable:   cmp.Or(fields["executable"], path),
		Library:      fields["library"],
		Prefix:       fields["prefix"],
		BasePrefix:   fields["base_prefix"],
		Version:      version,
		FreeThreaded: strings.Contains(fields["abiflags"], "t"),
	}, nil
}

func libraryRemedy(prefix string) string {
	if exists(filepath.Join(prefix, "conda-meta")) {
		return "install conda-forge's libpython package there"
	}
	return "install it (libpython" + Series + " on Debian and Ubuntu), or build Python with --enable-shared"
}

func startRemedy(env []string) string {
	var suspects []string
	for _, name := range pathVariables {
		if value := lookup(env, name); value != "" {
			suspects = append(suspects, name+"="+value)
		}
	}
	if len(suspects) == 0 {
		return "check that it starts from a shell, or reinstall it"
	}
	return "correct or unset " + strings.Join(suspects, " and ")
}
