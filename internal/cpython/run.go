package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"strings"

	"github.com/pyhost/pyhost/engine"
)

// errCancelled stands for any failure of a request that was sent a
// cancellation. The thread actor knows the cause.
var errCancelled = errors.New("cancelled")

func (t *thread) Run(r *engine.Request) (err error) {
	outer := t.running // a pending call runs inside another request
	t.running = true
	switch {
	case r.Op != engine.Call:
		err = t.runSource(r)
	case t.lastName != nil && r.Text == t.lastText:
		err = t.call(t.lastName, r)
	default:
		err = t.callByText(r)
	}
	t.running = outer
	t.withdrawCancellation()
	return err
}

func (t *thread) call(n name, r *engine.Request) error {
	var ok bool
	if r.Data, ok = collect(C.pyhost_call(handle(t.in.globals), &n[0], chars(r.Data), C.size_t(cap(r.Data))), r.Data); !ok {
		return t.takeError(nil)
	}
	return nil
}

func (t *thread) callByText(r *engine.Request) error {
	names := t.in.names
	n := names[r.Text]
	if n == nil {
		if err := checkName(r.Text); err != nil {
			return err
		}
		if n = parseName(r.Text); n == nil {
			return t.takeError(nil)
		}
		if len(names) >= maxNames {
			defer n.free()
			return t.call(n, r)
		}
		names[strings.Clone(r.Text)] = n
	}
	t.lastText, t.lastName = r.Text, n
	return t.call(n, r)
}

func (t *thread) runSource(r *engine.Request) error {
	text, mode := r.Text, "exec"
	if r.Op == engine.Eval {
		text, mode = strings.TrimLeft(text, " \t"), "eval" // as the built-in eval does
	}
	file, kept := t.in.sources.add(mode, text)
	var ok bool
	if r.Data, ok = flatten(t.in.evaluate(t.in.globals, text, file, mode), r.Data); ok {
		return nil
	}
	if kept {
		return t.takeError(nil)
	}
	return t.takeError(map[string][]byte{file: []byte(text)})
}
