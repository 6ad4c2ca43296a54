package threadactor

import (
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"
)

// stack is one goroutine's entries. Only that goroutine uses it.
type stack struct {
	owner int64
	top   *Entry
	holds int
	// active holds the keys of the calls of Once in progress.
	active []any
	// first saves the usual stack, which has one entry in its life, an allocation.
	first Entry
}

// stacks finds a goroutine's stack by its id. Every call asks, and every Ensure adds
// one, so most are in a table that costs neither a hash nor an allocation.
var stacks struct {
	table [4096]atomic.Pointer[stack]
	// displaced has those whose place was taken.
	displaced  sync.Map
	nDisplaced atomic.Int64
}

func placeOf(id int64) *atomic.Pointer[stack] {
	return &stacks.table[uint64(id)%uint64(len(stacks.table))]
}

func stackOf(id int64) *stack {
	if s := placeOf(id).Load(); s != nil && s.owner == id {
		return s
	}
	if stacks.nDisplaced.Load() == 0 {
		return nil
	}
	found, _ := stacks.displaced.Load(id)
	s, _ := found.(*stack)
	return s
}

// Current returns the calling goroutine's top entry, or nil.
func Current() *Entry {
	if s := stackOf(goid.Get()); s != nil {
		return s.top
	}
	return nil
}

func ownStack() *stack {
	id := goid.Get()
	if s := stackOf(id); s != nil {
		return s
	}
	return &stack{owner: id}
}

// hold keeps s in stacks until unhold. A worker holds its own for life, which
// makes its loans and callbacks cheap.
func (s *stack) hold() *stack {
	if s.holds++; s.holds == 1 && !placeOf(s.owner).CompareAndSwap(nil, s) {
		stacks.nDisplaced.Add(1)
		stacks.displaced.Store(s.owner, s)
	}
	return s
}

func (s *stack) unhold() {
	if s.holds--; s.holds == 0 && !placeOf(s.owner).CompareAndSwap(s, nil) {
		stacks.displaced.Delete(s.owner)
		stacks.nDisplaced.Add(-1)
	}
}

func (s *stack) setTop(e *Entry) {
	was := s.top
	if s.top = e; was == nil {
		s.hold()
	} else if e == nil {
		s.unhold()
	}
}
