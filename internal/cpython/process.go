package cpython

/*
#include "glue.h"
extern char **environ;
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

// processRules keep Python from changing what all interpreters and the host share.
var processRules = []rule{
	{owner: "posix", names: "chdir fchdir", shared: true, before: changeDirectory},
	{owner: "posix", names: "umask", shared: true, before: changeMask},
	{owner: "posix", names: "system", shared: true, before: runShell},
	{owner: "resource", names: "setrlimit", shared: true, before: changeLimit},
	{
		owner: "posix", shared: true, before: func(c *invocation) bool { return c.leaveAlone("change") },
		names: "chroot closerange setsid setuid seteuid setreuid setresuid setgid setegid setregid setresgid setgroups initgroups",
	},
}

const ownProcess = "give the interpreter a process of its own with Placement: pyhost.Process"

func (c *invocation) leaveAlone(verb string) bool {
	return c.refuse("PermissionError", fmt.Sprintf("%s would %s the whole host process; %s", c.qualifiedName(), verb, ownProcess))
}

// changeDirectory lets Python go where it already is, as code that tidies up does.
func changeDirectory(c *invocation) bool {
	target := c.arg(0, map[string]string{"chdir": "path", "fchdir": "fd"}[c.name])
	if target == nil {
		return false
	}
	if c.name == "fchdir" {
		fd := C.py_PyObject_AsFileDescriptor(target)
		if fd < 0 {
			return c.answer(nil)
		}
		target = C.py_PyLong_FromLongLong(C.longlong(fd))
		defer decref(target)
	}
	stat := attribute(c.self, "stat")
	there := callObjects(stat, C.py_Py_NewRef(target))
	if decref(stat); there == nil {
		return c.answer(nil)
	}
	defer decref(there)
	inode, _ := take[uint64](attribute(there, "st_ino"))
	device, _ := take[uint64](attribute(there, "st_dev"))
	var here syscall.Stat_t
	if syscall.Stat(".", &here) == nil && here.Ino == inode && uint64(here.Dev) == device { //nolint:unconvert // its type varies
		return c.answerNone()
	}
	return c.refuse("PermissionError", c.qualifiedName()+" would move the host and every interpreter in it; use absolute paths, or "+ownProcess)
}

// masks has the umask that each thread of Python's has set and not yet put back.
// Meanwhile the process has the strictest of them and the host's.
var masks struct {
	sync.Mutex
	host     int
	byThread map[*C.PyThreadState]int
}

// setMask returns the calling thread's last mask. A negative one is the host's.
func setMask(mask int) (last int, changed bool) {
	masks.Lock()
	defer masks.Unlock()
	if len(masks.byThread) == 0 {
		masks.host, masks.byThread = syscall.Umask(0o077), map[*C.PyThreadState]int{} // there is no other way to read it
	}
	state := C.py_PyThreadState_Get()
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
	last, changed := setMask(mask & 0o777)
	if t := requestHere(); t != nil && !changed && !t.masked {
		t.masked = true
		t.atEnd(func() error {
			t.masked = false
			if _, left := setMask(-1); left {
				return fmt.Errorf("pyhost: os.umask cannot outlast a call, because the mask is the host's; %s: %w", ownProcess, errors.ErrUnsupported)
			}
			return nil
		})
	}
	return c.answer(C.py_PyLong_FromLongLong(C.longlong(last)))
}

// changeLimit lets Python raise limits, and turn core dumps off.
func changeLimit(c *invocation) bool {
	resource, ok := c.integer(0, "")
	var present syscall.Rlimit
	if !ok || c.count != 2 || resource == syscall.RLIMIT_CORE || syscall.Getrlimit(resource, &present) != nil {
		return false
	}
	limits := C.py_PySequence_List(c.arg(1, ""))
	wanted, ok := take[[2]int64](limits)
	switch {
	case !ok || (uint64(wanted[0]) >= present.Cur && uint64(wanted[1]) >= present.Max):
		return false
	case resource == syscall.RLIMIT_NOFILE && uint64(wanted[0]) <= present.Cur: // meant as a rise, but Go has made a larger one
		return c.answerNone()
	}
	return c.leaveAlone("restrict")
}

// runShell is C's system, except that the host does not ignore Ctrl-C meanwhile.
func runShell(c *invocation) bool {
	given := c.arg(0, "command")
	if given == nil {
		return false
	}
	encode := lookup(nil, "os:fsencode")
	encoded := callObjects(encode, C.py_Py_NewRef(given))
	defer decref(encode, encoded)
	if encoded == nil || !audit("os.system", encoded) {
		return c.answer(nil)
	}
	command, _ := take[[]byte](C.py_Py_NewRef(encoded))
	attributes := &syscall.ProcAttr{Files: []uintptr{0, 1, 2}}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		attributes.Env = append(attributes.Env, C.GoString(*entry)) // Go's copy lacks what Python has set
	}
	pid, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", string(command)}, attributes)
	if err != nil {
		return false // C's knows how to fail
	}
	var status syscall.WaitStatus
	withoutGIL(func() {
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(pid, &status, 0, nil)
		}
	})
	if err != nil {
		return c.answer(C.py_PyLong_FromLongLong(-1))
	}
	return c.answer(C.py_PyLong_FromLongLong(C.longlong(status)))
}
