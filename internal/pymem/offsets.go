// Package pymem reads CPython's interpreters, threads and stacks from memory,
// as a debugger does: with no GIL, guided by _Py_DebugOffsets, and trusting
// nothing that it finds. Any goroutine may use it.
package pymem

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// layout is _Py_DebugOffsets in Python 3.14: each structure, and then its entries.
var layout = []string{
	"runtime_state size finalizing interpreters_head",
	"interpreter_state size id next threads_head threads_main gc imports_modules sysdict builtins ceval_gil " +
		"gil_runtime_state gil_runtime_state_enabled gil_runtime_state_locked gil_runtime_state_holder " +
		"code_object_generation tlbc_generation",
	"thread_state size prev next interp current_frame thread_id native_thread_id datastack_chunk status",
	"interpreter_frame size previous executable instr_ptr localsplus owner stackpointer tlbc_index",
	"code_object size filename name qualname linetable firstlineno argcount localsplusnames localspluskinds co_code_adaptive co_tlbc",
	"pyobject size ob_type",
	"type_object size tp_name tp_repr tp_flags",
	"tuple_object size ob_item ob_size",
	"list_object size ob_item ob_size",
	"set_object size used table mask",
	"dict_object size ma_keys ma_values",
	"float_object size ob_fval",
	"long_object size lv_tag ob_digit",
	"bytes_object size ob_size ob_sval",
	"unicode_object size state length asciiobject_size",
	"gc size collecting",
	"gen_object size gi_name gi_iframe gi_frame_state",
	"llist_node next prev",
	"debugger_support eval_breaker remote_debugger_support remote_debugging_enabled " +
		"debugger_pending_call debugger_script_path debugger_script_path_size",
}

// What _Py_DebugOffsets leaves out. A test compares it with the real headers.
const (
	excInfoOffset         = 120 // in PyThreadState
	gilstateCounterOffset = 136
	previousItemOffset    = 8 // in _PyErr_StackItem, after exc_value
	compactUnicodeExtra   = 16
	ownedByInterpreter    = 3 // this owner and those above it mark frames that run no code
)

const cookie = "xdebugpy"

// Offsets is _Py_DebugOffsets.
type Offsets struct {
	Version      uint64
	FreeThreaded bool
	// Entries has names such as "thread_state.current_frame".
	Entries map[string]uint64
}

// entryNames yields the entries' names in the order in which they are stored, after
// three words of heading.
func entryNames(yield func(string) bool) {
	for _, line := range layout {
		words := strings.Fields(line)
		for _, entry := range words[1:] {
			if !yield(words[0] + "." + entry) {
				return
			}
		}
	}
}

// ReadOffsets reads and checks the table that opens _PyRuntime.
func ReadOffsets(mem Memory, runtime, version uint64) (Offsets, error) {
	table := make([]byte, pageSize)
	if !mem.Read(runtime, table) || !bytes.HasPrefix(table, []byte(cookie)) {
		return Offsets{}, errors.New("_Py_DebugOffsets does not start with " + cookie)
	}
	next := func() uint64 {
		table = table[wordSize:]
		return binary.NativeEndian.Uint64(table)
	}
	o := Offsets{Version: next(), FreeThreaded: next() != 0, Entries: map[string]uint64{}}
	if o.Version != version {
		return Offsets{}, fmt.Errorf("_Py_DebugOffsets is for version %#x, not %#x", o.Version, version)
	}
	for name := range entryNames {
		o.Entries[name] = next()
		structure, _, _ := strings.Cut(name, ".")
		if size, known := o.Entries[structure+".size"]; known && (size == 0 || o.Entries[name] > size) {
			return Offsets{}, fmt.Errorf("_Py_DebugOffsets has %s at %d, in a structure of %d bytes", name, o.Entries[name], size)
		}
	}
	return o, nil
}
