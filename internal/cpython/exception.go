package cpython

// #include "glue.h"
import "C"

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

//go:embed describe.py
var describeSource string

// maxSourceKept bounds the text that an interpreter keeps for tracebacks.
const maxSourceKept = 4 << 20

// sources keeps the text that defined functions, so that later tracebacks can
// show its lines. Python gets it with the next exception.
type sources struct {
	count, size int
	unsent      map[string][]byte
}

// add returns a file name for text, and whether it keeps the text.
func (s *sources) add(mode, text string) (file string, kept bool) {
	const overhead = 256
	s.count++
	file = "<" + mode + "-" + strconv.Itoa(s.count) + ">"
	defines := strings.Contains(text, "def") || strings.Contains(text, "lambda")
	if !defines || s.size+len(text)+overhead > maxSourceKept {
		return file, false
	}
	if s.unsent == nil {
		s.unsent = map[string][]byte{}
	}
	s.size += len(text) + overhead
	s.unsent[file] = []byte(text)
	return file, true
}

// loadDescriber returns a borrowed reference.
func (in *interpreter) loadDescriber() *C.PyObject {
	if in.describer == nil {
		if loaded := in.loadModule("describe.py", describeSource); in.describer == nil {
			in.describer = loaded
		} else { // another thread got there while this one was preempted
			decref(loaded)
			C.py_PyErr_Clear()
		}
	}
	return in.describer
}

// takeError clears the exception and returns it. passing is source text for
// this traceback alone.
func (t *thread) takeError(passing map[string][]byte) error {
	exception := C.py_PyErr_GetRaisedException()
	defer decref(exception)
	if t.cancelled {
		return errCancelled
	}
	describer, unsent := t.in.loadDescriber(), t.in.sources.unsent
	t.in.sources.unsent = nil
	if exception != nil {
		if data, ok := flatten(callIn(describer, "describe", C.py_Py_NewRef(exception), unsent, passing), nil); ok {
			return &engine.Raised{Description: data}
		}
	}
	C.py_PyErr_Clear()
	// A lone exception as describe would have returned it.
	data, _ := codec.AppendArgs(nil, []any{typeName(exception), "(pyhost could not format this exception)", "", []any{}, 1, 0, 0})
	return &engine.Raised{Description: data}
}
