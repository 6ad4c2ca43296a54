package threadactor

import (
	"sync"

	"github.com/petermattis/goid"
)

// stack is one goroutine's entries. Only that goroutine uses it.
type stack struct {
	owner int64
	top   *Entry
	holds int
	// active holds the keys of the calls of Once in progress.
	active []any
}

// stacks maps a goroutine's id to its stack.
var stacks sync.Map

// Current returns the calling goroutine's top entry, or nil.
func Current() *Entry {
	if found, ok := stacks.Load(goid.Get()); ok {
		return found.(*stack).top
	}
	return nil
}

func ownStack() *stack {
	id := goid.Get()
	if found, ok := stacks.Load(id); ok {
		return found.(*stack)
	}
	return &stack{owner: id}
}

// hold keeps s in stacks until unhold. A worker holds its own for life, which
// makes its loans and callbacks cheap.
func (s *stack) hold() *stack {
	if s.holds++; s.holds == 1 {
		stacks.Store(s.owner, s)
	}
	return s
}

func (s *stack) unhold() {
	if s.holds--; s.holds == 0 {
		stacks.Delete(s.owner)
	}
}

func (s *stack) setTop(e *Entry) {
	if s.top == nil {
		s.hold()
	}
	if s.top = e; e == nil {
		s.unhold()
	}
}
