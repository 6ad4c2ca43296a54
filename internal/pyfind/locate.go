package pyfind

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// commandNames has the likeliest first, since each wrong guess costs a process.
var commandNames = []string{"python" + Series, "python3", "python", "python" + Series + "t"}

// locateChoice resolves what a user named. As in a shell, a bare word is a
// command and never a file in the working directory. No command starts with a
// dot, so ".venv" is a path.
func locateChoice(choice string) (string, error) {
	if strings.ContainsRune(choice, filepath.Separator) || strings.HasPrefix(choice, ".") {
		return locate(choice)
	}
	paths := onPath(choice)
	if len(paths) == 0 {
		return "", fmt.Errorf("%s is not a command on PATH; for a file or directory, write ./%[1]s or its full path", choice)
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return checkExecutable(path) == nil }); i >= 0 {
		return paths[i], nil
	}
	return "", checkExecutable(paths[0])
}

// locateActive resolves the prefix that an activation script exported.
func locateActive(prefix string) (string, error) {
	if !filepath.IsAbs(prefix) {
		return "", fmt.Errorf("%s is not an absolute path; activate the environment again", prefix)
	}
	return locate(prefix)
}

// locate turns the path of an executable or a prefix into an absolute executable.
func locate(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return abs, checkExecutable(abs)
	}
	for _, name := range commandNames {
		if exe := filepath.Join(abs, "bin", name); exists(exe) {
			return exe, checkExecutable(exe)
		}
	}
	return "", fmt.Errorf("%s has no bin/python; name a Python executable, or the top directory of a venv or installation", abs)
}

// onPath lists every entry called name in the absolute directories of PATH.
func onPath(name string) []string {
	var paths []string
	for _, dir := range absoluteEntries(os.Getenv("PATH")) {
		if path := filepath.Join(dir, name); exists(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// absoluteEntries splits a search path and drops the empty and relative
// entries, which stand for the working directory.
func absoluteEntries(list string) []string {
	return slices.DeleteFunc(filepath.SplitList(list), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// exists counts broken links too, so that they are reported and not overlooked.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func checkExecutable(path string) error {
	_, err := exec.LookPath(path)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist) && exists(path):
		return fmt.Errorf("%s links to a Python that is gone; create the environment again", path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; check the path", path)
	default:
		return fmt.Errorf("%s is not executable (%w); check the path and its permissions", path, errors.Unwrap(err))
	}
}
