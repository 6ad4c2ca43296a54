package pyhost

import (
	"cmp"
	"regexp"
	"strings"
)

// PlacementError means that an extension module refuses the interpreter that
// imports it. Any goroutine may read it.
type PlacementError struct {
	// Module is the top-level package that has the extension: "numpy", also for
	// an import of pandas. It is empty if neither the exception nor its stack tells.
	Module string
	// Placement is where the module loads.
	Placement Placement
	// Err is the exception.
	Err *Error

	// taken says that this process has loaded the module for another interpreter.
	taken bool
}

// Error names the module and the remedy.
func (e *PlacementError) Error() string {
	module := cmp.Or(e.Module, "an extension module")
	if e.taken {
		return "pyhost: " + module + " loads only once in a process; give each interpreter its own with Placement: pyhost.Process"
	}
	return "pyhost: " + module + " does not load in a subinterpreter; use Placement: pyhost.Process, or pyhost.Main"
}

// Unwrap returns Err.
func (e *PlacementError) Unwrap() error { return e.Err }

// A refusal is an ImportError like any other, so only its words tell it.
var (
	refusedByCPython = regexp.MustCompile(`module (\S+) does not support loading in subinterpreters`)
	refusedAsTaken   = regexp.MustCompile(`cannot load module more than once per process` + // numpy
		`|was loaded by an earlier runtime of this process` + // the engine
		`|can only be loaded into one interpreter per process` + // Cython
		`|PyO3 modules .*(support subinterpreters|only be initialized once)`)
)

// explainRefusal returns e, in a PlacementError if a refusal led to it.
func explainRefusal(e *Error) error {
	var refusal *PlacementError
	found := func(module string, taken bool) {
		top, _, _ := strings.Cut(module, ".")
		refusal = &PlacementError{Module: top, Placement: Process, Err: e, taken: taken}
	}
	// The last one knows best: those before it may only quote it.
	for link := e; link != nil; {
		if link.Type != "ImportError" {
			link = link.Cause // its Context was handled
			continue
		}
		if match := refusedByCPython.FindStringSubmatch(link.Message); match != nil {
			found(match[1], false)
		} else if refusedAsTaken.MatchString(link.Message) {
			found(link.importing, true)
		}
		link = cmp.Or(link.Cause, link.Context)
	}
	if refusal == nil {
		return e
	}
	return refusal
}
