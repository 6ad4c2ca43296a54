// Package pyhost runs real CPython 3.14 in many concurrent interpreters, from
// any goroutine, with contexts and typed values.
//
// # Starting
//
// [Start] returns the [Runtime], which makes each [Interpreter] and [Pool]. A
// zero configuration always works. An interpreter's [Placement] is a
// subinterpreter with its own GIL, the main interpreter, or a child process,
// which loads numpy and contains a crash.
//
// # Calling Python
//
// [Call], [Eval], [Stream] and a function from [Bind] run on a [Target], such as
// an interpreter or a pool, which also has the method Exec. The work goes to one of
// the target's own threads, so the caller can always leave at its deadline. [Map] and
// [Broadcast] spread calls over a pool.
//
// [Interpreter.Ensure] instead makes the calling goroutine a Python [Thread], a
// target on which the same functions run directly. [Do] and a [PendingQueue] lend
// a Thread to a Go function.
//
// An exception is an [*Error]. A call that was given up matches [ErrNotRun] or
// [ErrMayHaveRun], and its cause.
//
// # Values
//
// Arguments and results are copied: numbers, strings, slices, maps, structs with
// `py` tags, times, numpy's [Array] and any [Marshaler]. [Kw] makes a keyword
// argument. What should not be copied stays in Python as an [Object], or is shared
// by [Lend] and [Borrow].
//
// # Python calling Go
//
// A [Module] makes Go functions importable, and a [Channel] joins goroutines and
// interpreters. [InterpreterConfig] also takes an fs.FS to import from, writers
// for the output, and a slog.Logger.
//
// # Watching and steering
//
// [Runtime.Snapshot] reads every stack without a GIL. [Runtime.AddAuditHook] and
// [Interpreter.SetTrace] follow running code, and [Interpreter.Pause] and
// [Interpreter.Interrupt] stop it. [New] gives a runtime that has not started, for
// hooks that must come first.
//
// # Goroutines
//
// Any goroutine may use anything here, except that a Thread and its [VM] belong to
// one. A method follows the rule of its type. A "plain value" holds no resource:
// copy it, or share it to read. A goroutine never waits in this package while it
// holds a GIL: it drops the GIL first, and takes it back afterwards.
//
// The manual starts at docs/getting-started.md in the module.
package pyhost
