package pymem

import (
	"errors"
	"slices"

	"github.com/pyhost/pyhost/engine"
)

const (
	// attempts is how often something that changes under the reader is tried.
	attempts = 32
	// activeStatus is the bit of a thread state's status that says it is attached.
	activeStatus = 1 << 4
	// maxFrames is how many of a stack's innermost frames are read.
	maxFrames = 10_000
)

var errChurn = errors.New("pyhost: the list of interpreters changed every time it was read")

// Runtime says where things are in one process.
type Runtime struct {
	Offsets
	// Address is that of _PyRuntime, and CodeType that of PyCode_Type.
	Address, CodeType uint64
}

// Owner returns the Breaker of the thread state at an address, or nil.
type Owner func(threadState uint64) engine.Breaker

type reader struct {
	Runtime
	view
	at    map[string]uint64
	codes map[uint64]code
}

func (rt Runtime) newReader(mem Memory) *reader {
	return &reader{Runtime: rt, view: view{mem: mem, pages: map[uint64]*[pageSize]byte{}}, at: rt.Entries, codes: map[uint64]code{}}
}

// Frames returns the stack of a thread state that stands still, innermost last.
func (rt Runtime) Frames(mem Memory, threadState uint64) []engine.Frame {
	return rt.newReader(mem).frames(threadState)
}

// Walk describes the interpreters, newest first.
func (rt Runtime) Walk(mem Memory, owner Owner) ([]engine.InterpreterState, error) {
	r := rt.newReader(mem)
	var list []interpreter
	if !r.retry(func() { list = r.interpreters() }) {
		return nil, errChurn
	}
	var states []engine.InterpreterState
	for _, in := range list {
		var threads []thread
		if !r.retry(func() { threads = r.threads(in) }) && len(threads) == 0 {
			continue // it has ended
		}
		state := engine.InterpreterState{ID: in.id}
		for _, t := range threads {
			t.Breaker = owner(t.address)
			t.Partial = !r.retry(func() { t.Frames = r.frames(t.address) }) || len(t.Frames) == maxFrames
			if !r.retry(func() { t.Handling = r.handling(t.address) }) {
				t.Handling = nil
			}
			state.Threads = append(state.Threads, t.ThreadState)
		}
		states = append(states, state)
	}
	return states, nil
}

// retry reports whether read got through without tearing.
func (r *reader) retry(read func()) bool {
	for range attempts {
		r.reset()
		if read(); !r.torn {
			return true
		}
	}
	return false
}

// chain yields the nodes of a linked list. A cycle tears the view.
func (r *reader) chain(first, nextOffset uint64) func(func(uint64) bool) {
	return func(yield func(uint64) bool) {
		var mark, steps uint64 // the mark moves at each power of two, so a cycle comes round to it
		for at := first; at != 0 && r.require(at != mark) && yield(at); at = r.word(at + nextOffset) {
			if steps++; steps&(steps-1) == 0 {
				mark = at
			}
		}
	}
}

type interpreter struct {
	address uint64
	id      int64
}

func (r *reader) interpreters() (list []interpreter) {
	for at := range r.chain(r.word(r.Address+r.at["runtime_state.interpreters_head"]), r.at["interpreter_state.next"]) {
		id := int64(r.word(at + r.at["interpreter_state.id"]))
		r.require(len(list) == 0 || id < list[len(list)-1].id)
		list = append(list, interpreter{at, id})
	}
	r.require(len(list) == 0 || list[len(list)-1].id == 0)
	return list
}

type thread struct {
	engine.ThreadState
	address uint64
}

func (r *reader) threads(in interpreter) (list []thread) {
	if !r.require(int64(r.word(in.address+r.at["interpreter_state.id"])) == in.id) {
		return nil
	}
	var holder uint64
	if gil := r.word(in.address + r.at["interpreter_state.ceval_gil"]); gil != 0 {
		owner := gil - r.at["interpreter_state.gil_runtime_state"] // the main interpreter, if the GIL is shared
		if r.int32(owner+r.at["interpreter_state.gil_runtime_state_locked"]) == 1 {
			holder = r.word(owner + r.at["interpreter_state.gil_runtime_state_holder"])
		}
	}
	var previous uint64
	for at := range r.chain(r.word(in.address+r.at["interpreter_state.threads_head"]), r.at["thread_state.next"]) {
		if !r.require(r.word(at+r.at["thread_state.interp"]) == in.address && r.word(at+r.at["thread_state.prev"]) == previous) {
			break
		}
		previous = at
		list = append(list, thread{address: at, ThreadState: engine.ThreadState{
			ID:       r.word(at + r.at["thread_state.thread_id"]),
			OSThread: r.word(at + r.at["thread_state.native_thread_id"]),
			Counter:  r.int32(at + gilstateCounterOffset),
			HoldsGIL: at == holder || (r.FreeThreaded && r.attached(at)),
		}})
	}
	return list
}

func (r *reader) attached(threadState uint64) bool {
	return r.int32(threadState+r.at["thread_state.status"])&activeStatus != 0
}

func (r *reader) frames(threadState uint64) (frames []engine.Frame) {
	const tagBits, instructionSize = 3, 2
	entered := true
	for at := range r.chain(r.word(threadState+r.at["thread_state.current_frame"]), r.at["interpreter_frame.previous"]) {
		if entered = r.byte(at+r.at["interpreter_frame.owner"]) >= ownedByInterpreter; entered {
			continue
		}
		address := r.word(at+r.at["interpreter_frame.executable"]) &^ tagBits
		c := r.code(address)
		offset := int64(r.word(at+r.at["interpreter_frame.instr_ptr"]) - r.bytecode(at, address))
		if !r.require(offset >= 0) {
			break
		}
		if c.file != "__init__" { // the interpreter's own shim round a constructor
			frames = append(frames, engine.Frame{File: c.file, Function: c.name, Line: c.line(int(offset / instructionSize))})
		}
		if entered = len(frames) == maxFrames; entered {
			break
		}
	}
	r.require(entered) // a whole stack ends where C called into Python
	slices.Reverse(frames)
	return frames
}

// bytecode returns where a frame's instructions start. Without a GIL, each thread has its own copy.
func (r *reader) bytecode(frame, code uint64) uint64 {
	if !r.FreeThreaded {
		return code + r.at["code_object.co_code_adaptive"]
	}
	copies, index := r.word(code+r.at["code_object.co_tlbc"]), uint64(r.int32(frame+r.at["interpreter_frame.tlbc_index"]))
	if !r.require(index < r.word(copies)) { // their number comes first
		return 0
	}
	return r.word(copies + (1+index)*wordSize)
}

func (r *reader) handling(threadState uint64) (types []string) {
	for item := range r.chain(r.word(threadState+excInfoOffset), previousItemOffset) {
		if exception := r.word(item); exception != 0 {
			if name := r.typeName(exception); name != "NoneType" {
				types = append(types, name)
			}
		}
	}
	slices.Reverse(types)
	return types
}
