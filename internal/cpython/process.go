package cpython

/*
#include "glue.h"
extern char **environ;
*/
import "C"

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"
)

// processRules keep Python from changing what all interpreters and the host share.
var processRules = []rule{
	{owner: "posix", names: "chdir fchdir", arity: 1, shared: true, before: changeDirectory},
	{owner: "posix", names: "umask", arity: 1, shared: true, before: changeMask},
	{owner: "posix", names: "system", arity: 1, shared: true, before: runShell},
	{owner: "resource", names: "setrlimit prlimit", shared: true, before: changeLimit},
	{
		owner: "posix", shared: true, before: func(c *invocation) bool { return c.leaveAlone("change") },
		names: "chroot closerange setsid setpgrp setuid seteuid setreuid setresuid setgid setegid setregid setresgid setgroups initgroups",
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

// changeLimit lets Python raise limits, and turn core dumps off.
func changeLimit(c *invocation) bool {
	first := 0
	if c.name == "prlimit" {
		if pid, ok := c.integer(0, ""); !ok || (pid != 0 && !isThisProcess(pid)) {
			return false
		}
		first = 1
	}
	resource, ok := c.integer(first, "")
	var present syscall.Rlimit
	if !ok || int(c.count) != first+2 || resource == syscall.RLIMIT_CORE || syscall.Getrlimit(resource, &present) != nil {
		return false
	}
	limits := C.py_PySequence_List(c.arg(first+1, ""))
	wanted, ok := take[[2]int64](limits)
	switch {
	case !ok || (uint64(wanted[0]) >= present.Cur && uint64(wanted[1]) >= present.Max):
		return false
	case first == 0 && resource == syscall.RLIMIT_NOFILE && uint64(wanted[0]) <= present.Cur: // meant as a rise, but Go has made a larger one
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
	var encoded *C.PyObject
	if C.py_PyUnicode_FSConverter(given, unsafe.Pointer(&encoded)) == 0 {
		return c.answer(nil)
	}
	defer decref(encoded)
	if !audit("os.system", encoded) {
		return c.answer(nil)
	}
	share := shareOfGlobals(1)
	command, _ := take[[]byte](C.py_Py_NewRef(encoded))
	attributes := &syscall.ProcAttr{Files: []uintptr{0, 1, 2}}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		attributes.Env = append(attributes.Env, C.GoString(*entry)) // Go's copy lacks what Python has set
	}
	globals.Release(share)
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
