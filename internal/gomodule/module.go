// Package gomodule checks the Python modules that are written in Go, and describes
// them in .pyi stubs. Any goroutine may use it.
package gomodule

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pyhost/pyhost/internal/gofunc"
)

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	moduleName = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*$`)
	keywords   = strings.Fields("False None True and as assert async await break class continue def del elif else " +
		"except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield")
)

func isName(s string) bool { return identifier.MatchString(s) && !slices.Contains(keywords, s) }

// Module is a module whose names and functions Python can use.
type Module struct {
	Name, Doc string
	// Members has each function as a *gofunc.Func, with its name in the module.
	Members map[string]any
}

// New checks a module, whose functions are funcs or *gofunc.Funcs. It keeps members, and changes it.
func New(name, doc string, members map[string]any) (Module, error) {
	if !moduleName.MatchString(name) || name == "pyhost" {
		return Module{}, fmt.Errorf("pyhost: %q cannot be the name of a module", name)
	}
	for key, member := range members {
		if !isName(key) {
			return Module{}, fmt.Errorf("pyhost: module %s: %q cannot be the name of a member", name, key)
		}
		if gofunc.IsCallable(reflect.TypeOf(member)) {
			member = gofunc.Of(member)
		}
		if f, ok := member.(*gofunc.Func); ok {
			if f.Err != nil {
				return Module{}, fmt.Errorf("pyhost: %s.%s: %w", name, key, f.Err)
			}
			named := *f
			named.Name, members[key] = key, &named
		}
	}
	return Module{name, doc, members}, nil
}
