package codec

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Stubs gives the Python annotations of Go types, and gathers what they need.
// Its zero value is ready, for one goroutine.
type Stubs struct {
	// Imports has the modules that the annotations name, sorted.
	Imports []string
	// TypedDicts has the structs that they name. These may refer to each other.
	TypedDicts []TypedDict

	names map[reflect.Type]string
	open  []reflect.Type
}

// TypedDict describes a struct. It is a plain value.
type TypedDict struct {
	Name   string
	Fields []StubField
}

// StubField is a key of a TypedDict. It is a plain value.
type StubField struct {
	// Name need not be an identifier.
	Name, Annotation string
	// Optional is set if encoding may leave the key out.
	Optional bool
}

// Annotation returns the type that a Go t has in Python, such as "list[int]".
func (s *Stubs) Annotation(t reflect.Type) string { return s.annotate(planOf(t), false) }

var annotations = map[form]string{
	formBool: "bool", formInt: "int", formUint: "int", formBigInt: "int", formFloat: "float", formComplex: "complex",
	formString: "str", formName: "str", formText: "str", formBytes: "bytes", formTime: "datetime.datetime",
	formDuration: "datetime.timedelta", formDecimal: "decimal.Decimal", formPath: "pathlib.Path", formUUID: "uuid.UUID",
}

var moduleOfName = regexp.MustCompile(`([\w.]+)\.\w+`)

// Use notes the modules in an annotation.
func (s *Stubs) Use(annotation string) string {
	for _, match := range moduleOfName.FindAllStringSubmatch(annotation, -1) {
		if at, found := slices.BinarySearch(s.Imports, match[1]); !found {
			s.Imports = slices.Insert(s.Imports, at, match[1])
		}
	}
	return annotation
}

func (s *Stubs) annotate(p *plan, hashable bool) string {
	const anything = "typing.Any"
	module, class, qualified := strings.Cut(p.className, ":")
	switch {
	case p.extension != nil && p.extension.Annotate != nil:
		return p.extension.Annotate(s)
	case p.class != nil && qualified && !strings.Contains(class, "."): // with a dot it may be a method
		return s.Use(module + "." + class)
	case p.customOut || p.customIn:
		return s.Use(anything)
	case p.form == formArray:
		return s.Use("numpy.typing.NDArray[numpy." + dtypeOf(p.t.Field(dataField).Type.Elem()).String() + "]")
	case p.form == formStruct && !hashable:
		return s.typedDict(p)
	case annotations[p.form] != "":
		return s.Use(annotations[p.form])
	case slices.Contains(s.open, p.t): // it contains itself, and has no name in Python
		return s.Use(anything)
	}
	s.open = append(s.open, p.t)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	switch {
	case p.form == formPointer:
		return strings.TrimSuffix(s.annotate(p.elem, hashable), " | None") + " | None"
	case p.form == formStruct:
		var parts []string
		for _, f := range p.fields {
			parts = append(parts, s.annotate(f.plan, true))
		}
		if parts == nil {
			return "tuple[()]"
		}
		return "tuple[" + strings.Join(parts, ", ") + "]"
	case p.form == formTuple || (p.form == formList && hashable):
		return "tuple[" + s.annotate(p.elem, hashable) + ", ...]"
	case p.form == formList:
		return "list[" + s.annotate(p.elem, false) + "]"
	case p.form == formSet && hashable:
		return "frozenset[" + s.annotate(p.elem, true) + "]"
	case p.form == formSet:
		return "set[" + s.annotate(p.elem, true) + "]"
	case p.form == formMap || p.form == formItems:
		return "dict[" + s.annotate(p.key, true) + ", " + s.annotate(p.elem, false) + "]"
	default:
		return s.Use(anything)
	}
}

func (s *Stubs) typedDict(p *plan) string {
	if name, ok := s.names[p.t]; ok {
		return name
	}
	base, _, _ := strings.Cut(p.t.Name(), "[")
	if base == "" {
		base = "Struct"
	}
	name := base
	for n := 2; slices.ContainsFunc(s.TypedDicts, func(d TypedDict) bool { return d.Name == name }); n++ {
		name = base + strconv.Itoa(n)
	}
	if s.names == nil {
		s.names = map[reflect.Type]string{}
	}
	s.names[p.t] = name
	at, outer := len(s.TypedDicts), s.open
	s.TypedDicts, s.open = append(s.TypedDicts, TypedDict{Name: name}), nil
	for _, f := range p.fields {
		field := StubField{f.name, s.annotate(f.plan, false), f.optional()}
		s.TypedDicts[at].Fields = append(s.TypedDicts[at].Fields, field)
	}
	s.open = outer
	return name
}

// CheckEncodable returns an error if t has a part that can never be encoded.
func CheckEncodable(t reflect.Type) error {
	return check(t, func(p *plan) (custom, fits bool) {
		return p.marshals || p.extension != nil, p.form != formOpaque
	})
}

// CheckDecodable returns an error if t has a part that can never be decoded.
func CheckDecodable(t reflect.Type) error {
	return check(t, func(p *plan) (custom, fits bool) {
		return p.customIn, p.form != formDirective && (p.form != formInterface || p.t.NumMethod() == 0)
	})
}

func check(t reflect.Type, judge func(*plan) (custom, fits bool)) error {
	var err *pathError
	planOf(t).walk(map[*plan]bool{}, func(p *plan) bool {
		custom, fits := judge(p)
		if err == nil && !custom && (!fits || p.form == formUnsupported) {
			err = p.unsupported()
		}
		return !custom
	})
	return err.rooted(fmt.Sprint(t))
}
