// Package pyhost runs real CPython 3.14 in many concurrent interpreters, from
// any goroutine, with contexts and typed values.
//
// [Start] returns a [Runtime], which makes [Interpreter]s. There are two ways in:
//
//   - [Call], [Eval], [Interpreter.Exec] and [Do] send work to one of the
//     interpreter's own threads. The caller can always leave at its deadline.
//   - [Interpreter.Ensure] makes the calling goroutine a Python [Thread], on
//     which the same functions run directly.
//
// Everything here is safe from any goroutine, except that a Thread belongs to
// one. A goroutine never waits in this package while it holds a GIL: it drops
// the GIL first, and takes it back afterwards.
package pyhost
