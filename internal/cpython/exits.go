package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"os"
	"slices"
	"syscall"
)

// exitRules turn the ways in which Python ends its process into the end of a call.
var exitRules = []rule{
	{owner: "posix", names: "_exit", arity: 1, shared: true, before: func(c *invocation) bool {
		status, ok := c.integer(0, "status")
		return ok && c.exit(status)
	}},
	{owner: "posix", names: "abort", shared: true, before: func(c *invocation) bool { return c.dieOf(syscall.SIGABRT) }},
	{owner: "posix", names: "execv execve", shared: true, before: func(c *invocation) bool { return c.leaveAlone("replace") }},
	{owner: "faulthandler", names: "dump_traceback_later", shared: true, before: func(c *invocation) bool {
		return c.truth(3, "exit", false) && c.leaveAlone("end")
	}},
	{owner: "posix", names: "kill killpg", arity: 2, before: kill},
	{owner: "_signal", names: "raise_signal", arity: 1, shared: true, before: killThread},
	{owner: "_signal", names: "pthread_kill", arity: 2, shared: true, before: killThread},
}

// harmful signals end or stop a Go program.
var harmful = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS,
	syscall.SIGFPE, syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGSYS,
	syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU,
}

// exit raises SystemExit, which is the request's outcome even if the code catches it.
func (c *invocation) exit(status int) bool {
	exception := call(*C.pyhost_api.PyExc_SystemExit, build(status))
	if t := requestHere(); t != nil && exception != nil {
		kept := C.py_Py_NewRef(exception)
		t.atEnd(func() error {
			defer decref(kept)
			return t.in.describe(kept, nil)
		})
	}
	if exception != nil {
		C.py_PyErr_SetRaisedException(exception)
	}
	return c.answer(nil)
}

// dieOf exits with the status that a shell reports for the signal.
func (c *invocation) dieOf(sig syscall.Signal) bool { return c.exit(128 + int(sig)) }

func kill(c *invocation) bool {
	target, okTarget := c.integer(0, "")
	number, okNumber := c.integer(1, "")
	if c.name == "killpg" {
		target = -target
	}
	switch sig := syscall.Signal(number); {
	case !okTarget || !okNumber:
		return false
	case c.engine.cfg.Dedicated || !slices.Contains(harmful, sig):
		return target == os.Getpid() && c.handleAtOnce(sig)
	case isThisProcess(target):
		return c.signalSelf(sig)
	case target == 0 || target == -1 || target == -syscall.Getpgrp():
		return c.leaveAlone("signal")
	}
	return false
}

// isThisProcess knows that Linux takes the id of any thread for its process.
func isThisProcess(pid int) bool {
	_, err := os.Stat(fmt.Sprint("/proc/self/task/", pid))
	return err == nil || pid == os.Getpid()
}

// handleAtOnce aims sig at Python's main thread, if that is the caller. Under the python
// command the kernel picks that thread, so that the handler has run when kill returns.
func (c *invocation) handleAtOnce(sig syscall.Signal) bool {
	if t := requestHere(); t == nil || t.in.id != 0 || t != t.in.first || sig <= 0 || sig >= C.NSIG || !c.engine.signals.setByPython(sig) {
		return false
	}
	if !audit("os.kill", c.arg(0, ""), int(sig)) || C.raise(C.int(sig)) != 0 {
		return c.answer(nil)
	}
	return c.answerAfterHandlers()
}

// answerAfterHandlers runs Python's signal handlers, and answers with what they raise, or None.
func (c *invocation) answerAfterHandlers() bool {
	if C.py_PyErr_CheckSignals() < 0 {
		return c.answer(nil)
	}
	return c.answerNone()
}

func killThread(c *invocation) bool {
	number, ok := c.integer(c.arity-1, "")
	return ok && slices.Contains(harmful, syscall.Signal(number)) && c.signalSelf(syscall.Signal(number))
}

// signalSelf does to the interpreter what a harmful signal would do to the python command.
func (c *invocation) signalSelf(sig syscall.Signal) bool {
	inMain := C.py_PyInterpreterState_Get() == C.py_PyInterpreterState_Main()
	switch {
	case inMain && c.engine.signals.setByPython(sig):
		C.py_PyErr_SetInterruptEx(C.int(sig))
		return c.answerAfterHandlers()
	case sig == syscall.SIGPIPE:
		return c.answerNone()
	case sig == syscall.SIGINT:
		C.py_PyErr_SetNone(*C.pyhost_api.PyExc_KeyboardInterrupt)
		return c.answer(nil)
	case sig == syscall.SIGSTOP || sig == syscall.SIGTSTP || sig == syscall.SIGTTIN || sig == syscall.SIGTTOU:
		return c.leaveAlone("stop")
	}
	return c.dieOf(sig)
}
