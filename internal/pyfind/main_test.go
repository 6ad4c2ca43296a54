package pyfind

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// isolate hides the machine's Pythons and returns a directory with an awkward name.
func isolate(t *testing.T) string {
	t.Helper()
	for _, name := range append([]string{SourceEnv, SourceVenv, SourceConda, "PATH", "XDG_CACHE_HOME"}, pathVariables...) {
		t.Setenv(name, "")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(root, "Zoë's [files]")
	require.NoError(t, os.Mkdir(dir, 0o755))
	t.Setenv("HOME", dir)
	return dir
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func script(t *testing.T, path, body string) string {
	t.Helper()
	return write(t, path, "#!/bin/sh\n"+body+"\n")
}

func link(t *testing.T, target, path string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.Symlink(target, path))
	return path
}

// answer is shell code that replies as a usable Python would, but for overrides.
func answer(overrides string) string {
	return fmt.Sprintf(`printf '\0%%s\0' implementation=cpython version=3.14.1 library=/fake/libpython3.14.so %s`, overrides)
}
