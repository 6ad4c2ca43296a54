package exception

import (
	"cmp"
	"regexp"
	"strings"
)

// A refusal is an ImportError like any other, so only its words tell it.
var (
	refusedByCPython = regexp.MustCompile(`module (\S+) does not support loading in subinterpreters`)
	refusedAsTaken   = regexp.MustCompile(`cannot load module more than once per process` + // numpy
		`|was loaded by an earlier runtime of this process` + // the engine
		`|can only be loaded into one interpreter per process` + // Cython
		`|PyO3 modules .*(support subinterpreters|only be initialized once)`)
)

// Refusal is an extension module's refusal of the interpreter that imports it.
type Refusal struct {
	// Package is the top-level one that has the extension, or empty if that is unknown.
	Package string
	// Taken says that this process has loaded the module for another interpreter.
	Taken bool
}

// Refusal returns the one that led to the exception, or nil.
func (c Chain) Refusal() (refusal *Refusal) {
	found := func(module string, taken bool) {
		top, _, _ := strings.Cut(module, ".")
		refusal = &Refusal{top, taken}
	}
	// The last one knows best: those before it may only quote it.
	for link := &c[0]; ; {
		next := link.Cause // the Context of any other exception was handled
		if link.Type == "ImportError" {
			if match := refusedByCPython.FindStringSubmatch(link.Message); match != nil {
				found(match[1], false)
			} else if refusedAsTaken.MatchString(link.Message) {
				found(link.importing, true)
			}
			next = cmp.Or(link.Cause, link.Context)
		}
		if next == 0 {
			return refusal
		}
		link = &c[next]
	}
}
