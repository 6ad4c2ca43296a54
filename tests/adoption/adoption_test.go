//go:build adoption

package adoption

import (
	"archive/zip"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// printed is the output of the README's first example.
const printed = "3 <nil>\ntrue\njson.decoder.JSONDecodeError\n"

var codeBlock = regexp.MustCompile("(?s)```(sh|go)\n(.*?)```")

func TestAdoption(t *testing.T) {
	n := arrive(t)
	t.Run("README", n.followTheReadme)
	t.Run("git URL", n.dependThroughGit)
	t.Run("go install", n.installThroughGit)
	t.Run("make dist", n.unpackTheArchives)
}

func (n newcomer) readme(t *testing.T) string { return read(t, os.DirFS(n.clone), "README.md") }

// followTheReadme types its section Install into one shell, and saves the program where it is told to.
func (n newcomer) followTheReadme(t *testing.T) {
	_, section, _ := strings.Cut(n.readme(t), "\n## Install\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var script string
	for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
		if block[1] == "go" {
			block[2] = "cat >main.go <<'EOF'\n" + block[2] + "EOF\n"
		}
		script += strings.ReplaceAll(block[2], " && ", "\n") // sh -e overlooks a failure before &&
	}
	out := n.sh(t, n.clone, script)
	assert.Contains(t, out, "OK: the library loads")
	assert.Equal(t, 4, strings.Count(out, "hello from Python\n"), out)
	assert.True(t, strings.HasSuffix(out, printed), out)
}

func (n newcomer) dependThroughGit(t *testing.T) {
	_, example, _ := strings.Cut(n.readme(t), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	dir := n.mkdir(t, "app")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(example), 0o644))
	assert.Equal(t, printed, n.sh(t, dir, "go mod init app; go get "+module+"@"+n.version+"; go build; ./app"))

	archive, err := zip.OpenReader(filepath.Join(n.home, "go/pkg/mod/cache/download", module, "@v", n.version+".zip"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, archive.Close()) }()
	zipped, err := fs.Sub(archive, module+"@"+n.version)
	require.NoError(t, err)
	n.assertComplete(t, zipped, "./...")

	// With -trimpath this build and that of make dist share their work.
	assert.Equal(t, printed, n.sh(t, dir, "rm app; go mod vendor; GOPROXY=off go build -mod=vendor -trimpath; ./app"))
	n.assertComplete(t, os.DirFS(filepath.Join(dir, "vendor", module)), ".")
}

// assertComplete looks for what the packages embed, compile and include, on any platform.
func (n newcomer) assertComplete(t *testing.T, copied fs.FS, packages string) {
	const format = `{{if and .Module .Module.Main}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}|{{end}}{{range .CFiles}}{{$.Dir}}/{{.}}|{{end}}` +
		`{{range .HFiles}}{{$.Dir}}/{{.}}|{{end}}{{range .CgoFiles}}{{$.Dir}}/{{.}}|{{end}}{{range .IgnoredOtherFiles}}{{$.Dir}}/{{.}}|{{end}}{{end}}`
	listed := strings.FieldsFunc(n.sh(t, n.clone, `go list -deps -f "$1" "$2"`, format, packages), func(r rune) bool { return r == '|' || r == '\n' })
	require.Contains(t, listed, filepath.Join(n.clone, "internal/pyfind/probe.py"))
	include := regexp.MustCompile(`#include "(.+)"`)
	for _, file := range listed {
		name := strings.TrimPrefix(file, n.clone+"/")
		for _, header := range include.FindAllStringSubmatch(read(t, copied, name), -1) {
			if header[1] != "_cgo_export.h" && header[1] != "textflag.h" { // the toolchain's
				_, err := fs.Stat(copied, path.Join(path.Dir(name), header[1]))
				assert.NoError(t, err, "included by %s", name)
			}
		}
	}
}

func (n newcomer) installThroughGit(t *testing.T) {
	dir := n.mkdir(t, "bin")
	n.sh(t, dir, `GOBIN="$PWD" go install `+module+"/cmd/pyhost@"+n.version)
	n.assertWorks(t, dir, n.version)
}

func (n newcomer) unpackTheArchives(t *testing.T) {
	source := "pyhost-" + n.version
	binary := source + "-" + runtime.GOOS + "-" + runtime.GOARCH
	n.sh(t, n.clone, "make dist")
	assert.Empty(t, n.sh(t, n.clone, "git status --porcelain"))
	dir := n.mkdir(t, "downloads")
	checked := n.sh(t, dir, `mv "$1"/dist/* .
		$(command -v sha256sum || echo shasum -a 256) -c SHA256SUMS
		for archive in *.tar.gz; do tar -xzf "$archive"; done`, n.clone)
	assert.ElementsMatch(t, []string{source + ".tar.gz: OK", binary + ".tar.gz: OK"}, strings.Split(strings.TrimSpace(checked), "\n"))

	assert.ElementsMatch(t, []string{"LICENSE", "README.md", "pyhost"}, strings.Fields(n.sh(t, dir, "ls "+binary)))
	n.assertWorks(t, filepath.Join(dir, binary), n.version)

	// The source has no repository, and so no version.
	n.sh(t, filepath.Join(dir, source), "make dist VERSION=again; tar -xzf dist/pyhost-again-*.tar.gz --strip-components 1")
	n.assertWorks(t, filepath.Join(dir, source), "(devel)")
}

func (n newcomer) assertWorks(t *testing.T, dir, version string) {
	assert.Equal(t, "pyhost version "+version+"\n", n.sh(t, dir, "./pyhost --version"))
	assert.Contains(t, n.sh(t, dir, "./pyhost doctor"), "OK: the library loads")
	assert.Equal(t, "42\n42\n42\n", n.sh(t, dir, `for place in sub main process; do ./pyhost run --in $place -c 'print(6 * 7)'; done`))
}
