package codec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// field is a struct's field, or one of a struct that it embeds.
type field struct {
	name string
	// alias is an untagged field's name in snake case, which decoding accepts too.
	alias   string
	encoded []byte // the name
	index   []int
	plan    *plan

	omitEmpty, omitZero, required bool
	// indirect is set if the way to the field has a pointer.
	indirect bool
	quick    quickField
}

func (drafts planner) planFields(p *plan) error {
	all, err := drafts.collect(field{}, []reflect.Type{p.t})
	if err != nil {
		return err
	}
	if len(all) == 0 && slices.ContainsFunc(reflect.VisibleFields(p.t), func(f reflect.StructField) bool { return !f.IsExported() }) {
		return errors.New("it has no exported fields")
	}
	// As in Go, a name means the field that is embedded least deeply.
	depths := map[string]int{}
	for _, f := range all {
		depths[f.name] = min(len(f.index), cmp.Or(depths[f.name], len(f.index)))
	}
	p.byName = map[string]int{}
	for _, f := range all {
		if len(f.index) > depths[f.name] {
			continue
		}
		if _, taken := p.byName[f.name]; taken {
			return fmt.Errorf("it has two fields named %q", f.name)
		}
		f.quick = newQuickField(p.t, &f)
		p.byName[f.name] = len(p.fields)
		p.fields = append(p.fields, f)
		p.required = p.required || f.required
	}
	for i, f := range p.fields {
		if _, taken := p.byName[f.alias]; !taken && f.alias != "" {
			p.byName[f.alias] = i
		}
	}
	return nil
}

// collect lists the fields of the last of within, the structs that embed each other.
func (drafts planner) collect(outer field, within []reflect.Type) (all []field, err error) {
	for sf := range within[len(within)-1].Fields() {
		tag := sf.Tag.Get("py")
		name, options, _ := strings.Cut(tag, ",")
		f := field{name: name, index: slices.Concat(outer.index, sf.Index), indirect: outer.indirect}
		inner := sf.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case sf.Anonymous && name == "" && formOf(inner) == formStruct && !extended(sf.Type):
			if slices.Contains(within, inner) {
				continue
			}
			f.indirect = f.indirect || inner != sf.Type
			embedded, err := drafts.collect(f, append(within, inner))
			if err != nil {
				return nil, err
			}
			all = append(all, embedded...)
		case sf.IsExported():
			if name == "" {
				f.name, f.alias = sf.Name, snakeCase(sf.Name)
			}
			if err := f.setOptions(options); err != nil {
				return nil, fmt.Errorf("the tag of %s %w", sf.Name, err)
			}
			f.encoded, f.plan = appendName(nil, tagName, f.name), drafts.plan(sf.Type)
			all = append(all, f)
		}
	}
	return all, nil
}

func extended(t reflect.Type) bool {
	return slices.ContainsFunc(extensions, func(match func(reflect.Type) *Extension) bool { return match(t) != nil })
}

func (f *field) setOptions(options string) error {
	if !utf8.ValidString(f.name) {
		return errors.New("is not valid UTF-8")
	}
	for option := range strings.SplitSeq(options, ",") {
		switch option {
		case "":
		case "omitempty":
			f.omitEmpty = true
		case "omitzero":
			f.omitZero = true
		case "required":
			f.required = true
		default:
			return fmt.Errorf("has the unknown option %q", option)
		}
	}
	return nil
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// in returns the field of v, or no value if it is behind a nil pointer.
func (f *field) in(v reflect.Value) reflect.Value {
	if len(f.index) == 1 {
		return v.Field(f.index[0])
	}
	found, _ := v.FieldByIndexErr(f.index)
	return found
}

// reach returns the field of v, and makes the embedded structs on the way.
func (f *field) reach(v reflect.Value) (reflect.Value, *pathError) {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() && !v.CanSet() {
				return v, failf("cannot set the embedded pointer to the unexported %s", v.Type().Elem())
			}
			v = pointee(v)
		}
		v = v.Field(i)
	}
	return v, nil
}

func pointee(v reflect.Value) reflect.Value {
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return v.Elem()
}

func (f *field) optional() bool { return f.omitEmpty || f.omitZero || f.indirect }

// omits is for the result of in.
func (f *field) omits(v reflect.Value) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Invalid:
		return true
	case f.omitEmpty && (kind == reflect.Slice || kind == reflect.Map):
		return v.Len() == 0
	default:
		return (f.omitEmpty || f.omitZero) && v.IsZero()
	}
}
