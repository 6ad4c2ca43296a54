package hostio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/pyhost/pyhost/internal/bytecode"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
)

type sourceFS struct {
	fsys     fs.FS
	permit   *Permit
	bytecode *bytecode.Cache
}

var errFSRevoked = fmt.Errorf("the FS's Interpreter is closed: %w", fs.ErrNotExist)

// Importer returns the functions for importing from fsys.
func Importer(fsys fs.FS, permit *Permit, cache *bytecode.Cache) map[string]any {
	s := sourceFS{fsys, permit, cache}
	return map[string]any{
		"read":              onFS(s, fs.ReadFile),
		"list":              onFS(s, listDir),
		"is_directory":      onFS(s, isDir),
		"load":              onFS(s, s.load),
		"lacks_underscores": onFS(s, lacksUnderscores),
		"store":             s.bytecode.Put,
	}
}

func onFS[T any](s sourceFS, fn func(fs.FS, string) (T, error)) *gofunc.Func {
	return gofunc.Typed(func(_ context.Context, args struct{ Name string }) (result T, err error) {
		if !s.permit.enter() {
			return result, osError(errFSRevoked)
		}
		defer s.permit.leave()
		result, err = fn(s.fsys, args.Name)
		return result, osError(err)
	})
}

func isDir(fsys fs.FS, name string) (bool, error) {
	info, err := fs.Stat(fsys, name)
	return err == nil && info.IsDir(), err
}

// listDir says of each entry whether it is a directory.
func listDir(fsys fs.FS, dir string) (map[string]bool, error) {
	entries, err := fs.ReadDir(fsys, dir)
	listing := make(map[string]bool, len(entries))
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !utf8.ValidString(name): // an FS cannot open it
		case entry.Type()&fs.ModeSymlink == 0:
			listing[name] = entry.IsDir()
		default:
			if target, err := isDir(fsys, path.Join(dir, name)); err == nil {
				listing[name] = target
			}
		}
	}
	return listing, err
}

// load returns a module's bytecode and None, or else its source and the key to store the bytecode under.
func (s sourceFS) load(fsys fs.FS, name string) (codec.Tuple, error) {
	source, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	key := bytecode.KeyOf(name, source)
	if code := s.bytecode.Get(key); code != nil {
		return codec.Tuple{code, nil}, nil
	}
	return codec.Tuple{source, key}, nil
}

// lacksUnderscores reports whether root looks like the work of go:embed without "all:".
func lacksUnderscores(fsys fs.FS, root string) (bool, error) {
	dir, err := fsys.Open(root)
	if err != nil {
		return false, err
	}
	// Its files give an embed.FS away even behind fs.Sub.
	lacks := reflect.Indirect(reflect.ValueOf(dir)).Type().PkgPath() == "embed"
	err = fs.WalkDir(fsys, root, func(name string, _ fs.DirEntry, err error) error {
		if lacks = lacks && !strings.HasPrefix(path.Base(name), "_"); !lacks {
			return fs.SkipAll
		}
		return err
	})
	return lacks, errors.Join(err, dir.Close())
}
