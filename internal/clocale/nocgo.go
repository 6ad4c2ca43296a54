//go:build !cgo

package clocale

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// Current returns "C", since without cgo nothing can have set a locale. Any
// goroutine may call it.
func Current() string { return "C" }

// Lookup reports whether `locale -a` lists a locale, and the name that it would
// have if it were chosen. Any goroutine may call it.
func Lookup(name string) (resolved string, ok bool) {
	switch {
	case name == "C" || name == "POSIX":
		return "C", true
	case slices.ContainsFunc(installed(), func(listed string) bool { return normalize(listed) == normalize(name) }):
		return name, true
	}
	return "", false
}

var installed = sync.OnceValue(func() []string {
	out, _ := exec.Command("/usr/bin/locale", "-a").Output() // a system without the command has no locales
	return strings.Fields(string(out))
})

// normalize makes the spellings of a character set equal, such as UTF-8 and utf8.
func normalize(name string) string {
	language, charset, _ := strings.Cut(name, ".")
	return language + "." + strings.ToLower(strings.ReplaceAll(charset, "-", ""))
}
