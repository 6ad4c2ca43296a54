// Command allowlist refuses to import a plug-in unless its hash is listed.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pyhost/pyhost"
)

// allowOnly checks every file outside the standard library. That includes cached bytecode, which
// Python would otherwise trust over a good source: refused, it is compiled afresh.
func allowOnly(stdlib string, listed map[[sha256.Size]byte]bool) func(string) (io.Reader, error) {
	return func(path string) (io.Reader, error) {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		standard := strings.HasPrefix(filepath.Clean(path), stdlib+"/") && !strings.Contains(path, "/site-packages/")
		if !standard && !listed[sha256.Sum256(content)] {
			return nil, fmt.Errorf("%s is not listed: %w", filepath.Base(path), fs.ErrPermission)
		}
		return bytes.NewReader(content), nil // what was checked, not a second reading
	}
}

const approved = "origin = 'approved'\n"

// plant leaves a plug-in that is not listed, one that is only bytecode, and
// forged bytecode in the cache of the approved one. It returns where the standard library is.
const plant = `
import pathlib, py_compile, sys
def plant(dir, approved):
    sys.path.insert(0, dir)
    good, bad = pathlib.Path(dir, "good.py"), pathlib.Path(dir, "bad.py")
    bad.write_text("origin = 'other'")
    py_compile.compile(bad, pathlib.Path(dir, "sourceless.pyc"))
    good.write_text("origin = 'forged'")
    py_compile.compile(good, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    good.write_text(approved)
    return pathlib.Path(py_compile.__file__).parent
`

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "plugins")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		return err
	}
	defer rt.Close(ctx)
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: plant})
	if err != nil {
		return err
	}
	stdlib, err := pyhost.Call[pyhost.Path](ctx, in, "plant", dir, approved)
	if err != nil {
		return err
	}

	listed := map[[sha256.Size]byte]bool{sha256.Sum256([]byte(approved)): true}
	if err := rt.SetOpenCode(ctx, allowOnly(string(stdlib), listed)); err != nil {
		return err
	}
	for _, source := range []string{"import good", "import bad", "import sourceless"} {
		fmt.Println(source+":", in.Exec(ctx, source))
	}
	fmt.Println(pyhost.Eval[string](ctx, in, "good.origin"))
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
