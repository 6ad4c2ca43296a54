package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
)

// masks has the umask that each thread of Python's has set and not yet put back.
// Meanwhile the process has the strictest of them and the host's.
var masks struct {
	sync.Mutex
	host     int
	byThread map[*C.PyThreadState]int
}

// setMask returns a thread's last mask. A negative one is the host's.
func setMask(state *C.PyThreadState, mask int) (last int, changed bool) {
	masks.Lock()
	defer masks.Unlock()
	if len(masks.byThread) == 0 {
		masks.host, masks.byThread = syscall.Umask(0o077), map[*C.PyThreadState]int{} // there is no other way to read it
	}
	if last, changed = masks.byThread[state]; !changed {
		last = masks.host
	}
	if masks.byThread[state] = mask; mask < 0 || mask == masks.host {
		delete(masks.byThread, state)
	}
	strictest := masks.host
	for _, other := range masks.byThread {
		strictest |= other
	}
	syscall.Umask(strictest)
	return last, changed
}

// changeMask allows a change that is undone by the end of the request. That is also how a mask is read.
func changeMask(c *invocation) bool {
	mask, ok := c.integer(0, "")
	if !ok {
		return false
	}
	state := C.py_PyThreadState_Get()
	switch t := requestHere(); {
	case t == nil:
		unmaskAtExit(state)
	case !t.masked:
		t.masked = true
		t.atEnd(func() error {
			t.masked = false
			if _, left := setMask(state, -1); left {
				return fmt.Errorf("pyhost: os.umask cannot outlast a call, because the mask is the host's; %s: %w", ownProcess, errors.ErrUnsupported)
			}
			return nil
		})
	}
	last, _ := setMask(state, mask&0o777)
	return c.answer(C.py_PyLong_FromLongLong(C.longlong(last)))
}

type unmask struct{ state *C.PyThreadState }

func (u unmask) release() { setMask(u.state, -1) }

// unmaskAtExit ties the mask of a thread that runs no request to its thread state.
func unmaskAtExit(state *C.PyThreadState) {
	var cs cStrings
	defer cs.free()
	key := cs.add("pyhost.umask")
	if own := C.py_PyThreadState_GetDict(); own != nil && C.py_PyDict_GetItemString(own, key) == nil {
		if capsule := newCapsule(unmask{state}); capsule != nil {
			C.py_PyDict_SetItemString(own, key, capsule)
			decref(capsule)
		}
	}
	C.py_PyErr_Clear()
}
