package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"sync"
)

// solitudeRules are for what crashes CPython unless the main interpreter is the only one.
var solitudeRules = []rule{
	{owner: "posix", names: "fork forkpty", before: beginAlone, after: endAlone},
	{owner: "_tracemalloc", names: "start", before: beginAlone, after: endAlone},
	{
		owner: "_posixsubprocess", names: "fork_exec",
		before: func(c *invocation) bool { return hasPreexec(c) && beginAlone(c) },
		after: func(c *invocation) {
			if hasPreexec(c) {
				endAlone(c)
			}
		},
	},
	{owner: "_interpreters", names: "create", before: func(c *invocation) bool {
		return tracingMemory() && c.refuse("RuntimeError", errTracemalloc.Error())
	}},
}

var errTracemalloc = errors.New("pyhost: tracemalloc is on, and with a subinterpreter it would crash the process; use the Main or Process placement")

func tracingMemory() bool {
	const off = -2
	return C.py_PyTraceMalloc_Untrack(0, 0) != off
}

// hasPreexec reports whether the child of a subprocess is to run Python code.
func hasPreexec(c *invocation) bool {
	return c.count > 0 && c.arg(int(c.count)-1, "") != C.pyhost_api._Py_NoneStruct
}

func beginAlone(c *invocation) bool {
	if c.engine.solitude.begin() {
		return false
	}
	what := c.qualifiedName()
	if c.name == "fork_exec" {
		what = "preexec_fn"
	}
	return c.refuse("RuntimeError", what+" would crash while this process has a subinterpreter; "+ownProcess)
}

func endAlone(c *invocation) { c.engine.solitude.alone.RUnlock() }

// solitude keeps subinterpreters from starting or ending while the main interpreter relies on there being none.
type solitude struct {
	// alone is held for reading by those that rely on it.
	alone sync.RWMutex

	mu       sync.Mutex
	changing int // how many are starting or ending
}

func (s *solitude) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changing == 0 && C.py_PyInterpreterState_Head() == C.py_PyInterpreterState_Main() && s.alone.TryRLock()
}

// interrupt is for starting a subinterpreter, with no GIL.
func (s *solitude) interrupt() (done func()) {
	done = s.prolong()
	s.alone.Lock()
	defer s.alone.Unlock()
	return done
}

// prolong is for ending one, which leaves CPython's list before it is over.
func (s *solitude) prolong() (done func()) {
	count := func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changing += n
	}
	count(1)
	return func() { count(-1) }
}
