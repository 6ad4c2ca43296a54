package cpython

// #include "glue.h"
import "C"

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

// pyhostOpenCode returns 0 if there is no hook.
//
//export pyhostOpenCode
func pyhostOpenCode(path *C.PyObject, file **C.PyObject) C.int {
	e := live.Load()
	if e == nil || e.host.OpenCode() == nil {
		return 0
	}
	if !audit("open", path, "r", os.O_RDONLY) {
		return 1
	}
	encoded, ok := flatten(C.py_PyUnicode_EncodeFSDefault(path), nil)
	if !ok {
		return 1
	}
	name, _ := codec.Decode[[]byte](encoded)
	var opener string
	var content any
	err := e.lend(func(any) error {
		r, err := e.host.OpenCode()(string(name))
		if err == nil {
			opener, content, err = takeContent(r)
		}
		return err
	})
	if err != nil {
		raise(err)
		return 1
	}
	open := lookup(nil, opener)
	defer decref(open)
	*file = call(open, build(content))
	if fd, isFD := content.(int); isFD && *file == nil {
		_ = syscall.Close(fd) // the exception says more
	}
	return 1
}

// takeContent closes r. A file stays a file, or each import from a zip archive would read all of it.
func takeContent(r io.Reader) (opener string, content any, err error) {
	if closer, ok := r.(io.Closer); ok {
		defer func() { _ = closer.Close() }() // nothing was written
	}
	switch r := r.(type) {
	case nil:
		return "", nil, engine.ErrNoReader
	case *os.File:
		content, err = unix.FcntlInt(r.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		return "_io:FileIO", content, err
	default:
		content, err = io.ReadAll(io.LimitReader(r, codec.MaxSize+1))
		return "_io:BytesIO", content, err
	}
}
