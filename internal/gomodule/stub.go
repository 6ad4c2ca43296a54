package gomodule

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/pylib"
)

// Stubs returns .pyi files by their paths: one for each module, and one for the module pyhost.
func Stubs(modules []Module) (map[string]string, error) {
	own, err := pylib.Files.ReadFile("pyhost.pyi")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"pyhost.pyi": string(own)}
	for _, m := range modules {
		path := strings.ReplaceAll(m.Name, ".", "/")
		if slices.ContainsFunc(modules, func(other Module) bool { return strings.HasPrefix(other.Name, m.Name+".") }) {
			path += "/__init__"
		}
		files[path+".pyi"] = m.stub()
	}
	return files, nil
}

func (m Module) stub() string {
	var stubs codec.Stubs
	var head, body strings.Builder
	for _, name := range slices.Sorted(maps.Keys(m.Members)) {
		switch member := m.Members[name].(type) {
		case nil:
			fmt.Fprintf(&body, "%s: None\n", name)
		case *gofunc.Func:
			body.WriteString(signature(&stubs, member))
		default:
			fmt.Fprintf(&body, "%s: %s\n", name, stubs.Annotation(reflect.TypeOf(member)))
		}
	}
	if len(stubs.TypedDicts) > 0 {
		stubs.Use("typing.TypedDict")
	}
	if m.Doc != "" {
		fmt.Fprintf(&head, "%s\n\n", strconv.Quote(m.Doc))
	}
	for _, module := range stubs.Imports {
		fmt.Fprintf(&head, "import %s\n", module)
	}
	for _, dict := range stubs.TypedDicts { // in the form that takes any key
		fmt.Fprintf(&head, "\n%s = typing.TypedDict(%[1]q, {\n", dict.Name)
		for _, field := range dict.Fields {
			if field.Optional {
				field.Annotation = "typing.NotRequired[" + field.Annotation + "]"
			}
			fmt.Fprintf(&head, "    %q: %s,\n", field.Name, field.Annotation)
		}
		head.WriteString("})\n")
	}
	return strings.TrimLeft(head.String()+"\n"+body.String(), "\n")
}

func signature(stubs *codec.Stubs, f *gofunc.Func) string {
	var params []string
	// Python's syntax allows a default only before other defaults, and a name only if it is an identifier.
	optionalFrom, namedFrom := 0, 0
	for i, p := range f.Params.List {
		if !p.Optional {
			optionalFrom = i + 1
		}
		if variadic := f.Params.Variadic && i == len(f.Params.List)-1; !variadic && !isName(p.Name) {
			namedFrom = i + 1
		}
	}
	for i, p := range f.Params.List {
		name := p.Name
		if i < namedFrom {
			name = fmt.Sprint("arg", i)
		}
		switch {
		case f.Params.Variadic && i == len(f.Params.List)-1:
			params = append(params, "*args: "+stubs.Annotation(p.Type.Elem()))
		case i >= optionalFrom:
			params = append(params, name+": "+stubs.Annotation(p.Type)+" = ...")
		default:
			params = append(params, name+": "+stubs.Annotation(p.Type))
		}
		if i+1 == namedFrom {
			params = append(params, "/")
		}
	}
	var async, result string
	if f.IsAsync() {
		async = "async "
	}
	if f.Result != nil {
		result = stubs.Annotation(f.Result)
	}
	return fmt.Sprintf("%sdef %s(%s) -> %s: ...\n", async, f.Name, strings.Join(params, ", "), cmp.Or(result, "None"))
}
