//go:build adoption

// Package adoption uses pyhost as a newcomer does, from outside the checkout.
package adoption

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost/internal/pyfind"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const module = "github.com/pyhost/pyhost"

// newcomer has a home, a module cache and a clone of the working tree, and no settings.
// Only Python and the build cache are shared with the user.
type newcomer struct {
	home, clone, version string
	env                  []string
}

func arrive(t *testing.T) newcomer {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	user := newcomer{env: os.Environ()}
	user.sh(t, checkout, "go mod download")
	setting := func(name string) string { return strings.TrimSpace(user.sh(t, checkout, "go env "+name)) }
	fileURL := func(path ...string) string { return (&url.URL{Scheme: "file", Path: filepath.Join(path...)}).String() }

	home := emptyHome(t)
	n := newcomer{home: home, clone: filepath.Join(home, "pyhost")}
	n.env = []string{
		"HOME=" + home, "PYHOST_PYTHON=" + python.Executable, "TMPDIR=" + os.TempDir(),
		"PATH=" + filepath.Join(home, "go", "bin") + ":" + filepath.Join(setting("GOROOT"), "bin") + ":" + os.Getenv("PATH"),
		"GOCACHE=" + setting("GOCACHE"), "GOTOOLCHAIN=local",
		// Nothing can reach a network: other modules come from the user's cache, and this one from the clone.
		"GOPROXY=" + fileURL(setting("GOMODCACHE"), "cache", "download"), "GOSUMDB=off", "GOPRIVATE=" + module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url." + fileURL(n.clone) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	n.sh(t, home, `go telemetry off
		git init --quiet pyhost && cd pyhost
		git -C "$1" --git-dir="$PWD/.git" --work-tree=. add --all
		git -c user.name=test -c user.email=test@example.invalid commit --quiet --message "The working tree"
		git reset --quiet --hard`, checkout)
	// The build cache takes a version's files never to change, so each tree has its own.
	n.version = "v0.0.1-tree" + n.sh(t, n.clone, "git rev-parse HEAD^{tree}")[:12]
	n.sh(t, n.clone, "git tag "+n.version)
	return n
}

// emptyHome has the same path each time, because paths are part of the build cache's keys.
func emptyHome(t *testing.T) string {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	home := filepath.Join(cache, "pyhost", "adoption", "chez Zoé")
	require.NoError(t, os.MkdirAll(filepath.Dir(home), 0o755))
	lock, err := os.Open(filepath.Dir(home))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lock.Close()) })
	require.NoError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	remove := func() {
		_ = exec.Command("chmod", "-R", "u+w", home).Run() // a module cache is read-only, if there is one
		require.NoError(t, os.RemoveAll(home))
	}
	remove()
	t.Cleanup(remove)
	require.NoError(t, os.Mkdir(home, 0o755))
	return home
}

// sh runs a script that must succeed, and returns its standard output.
func (n newcomer) sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", slices.Concat([]string{"-ec", script, "sh"}, args)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, n.env, &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", script, stdout, &stderr)
	return string(stdout)
}

func (n newcomer) mkdir(t *testing.T, name string) string {
	dir := filepath.Join(n.home, name)
	require.NoError(t, os.Mkdir(dir, 0o755))
	return dir
}

func read(t *testing.T, files fs.FS, name string) string {
	content, err := fs.ReadFile(files, name)
	require.NoError(t, err)
	return string(content)
}
