package engine

import (
	"fmt"
	"strings"
)

// Frame is one call in a stack. It is a plain value.
type Frame struct {
	File     string
	Line     int
	Function string
}

// Own reports whether the code is pyhost's.
func (f Frame) Own() bool { return strings.HasPrefix(f.File, "<pyhost ") }

// InterpreterState is one interpreter as Inspect found it. It is a plain value.
type InterpreterState struct {
	ID int64
	// Threads are newest first.
	Threads []ThreadState
}

// ThreadState is one thread as Inspect found it. It is a plain value.
type ThreadState struct {
	// Breaker is nil for a thread that guest code started, and then Counter is
	// its gilstate counter.
	Breaker      Breaker
	Counter      int
	ID, OSThread uint64
	HoldsGIL     bool
	// Frames and Handling, the types of the exceptions being handled, are innermost last.
	Frames   []Frame
	Handling []string
	// Partial is set if outer frames are missing.
	Partial bool
}

// Print writes the thread's stack as Python prints one, under a heading.
func (t ThreadState) Print(b *strings.Builder, role string) {
	fmt.Fprintf(b, "  Thread %#x", t.ID)
	if role != "" {
		b.WriteString(", " + role)
	}
	if t.HoldsGIL {
		b.WriteString(", holds the GIL")
	}
	b.WriteString(" (most recent call last):\n")
	if t.Partial {
		b.WriteString("    ...\n")
	}
	for _, f := range t.Frames {
		fmt.Fprintf(b, "    File %q, line %d, in %s\n", f.File, f.Line, f.Function)
	}
}
