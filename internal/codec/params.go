package codec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// Params is a struct seen as the parameters of a function. Any goroutine may use it.
type Params struct {
	List []Param
	// Variadic is set if the last is a slice of the remaining arguments.
	Variadic bool
	// Shape is nil unless an argument can be a handle.
	Shape []byte
}

// Param is one of Params. It is a plain value.
type Param struct {
	// Name is empty if the parameter is positional only.
	Name     string
	Type     reflect.Type
	Optional bool

	field field
}

// NamedParams takes its names from t's tags, or from its fields in snake case. A
// field with omitempty or omitzero may be left out.
func NamedParams(t reflect.Type) (*Params, error) {
	p := planOf(t)
	if p.form != formStruct || p.customIn {
		return nil, fmt.Errorf("%s is not a struct of parameters", t)
	}
	var list []Param
	for _, f := range p.fields {
		list = append(list, Param{cmp.Or(f.alias, f.name), f.plan.t, f.optional(), f})
	}
	return newParams(list, false)
}

// PositionalParams also returns the struct that they are decoded into.
func PositionalParams(types []reflect.Type, variadic bool) (*Params, reflect.Type, error) {
	var list []Param
	var fields []reflect.StructField
	for i, t := range types {
		list = append(list, Param{Type: t, field: field{index: []int{i}, plan: planOf(t)}})
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("P", i), Type: t})
	}
	params, err := newParams(list, variadic)
	return params, reflect.StructOf(fields), err
}

func newParams(list []Param, variadic bool) (*Params, error) {
	const most = 64
	if len(list) > most {
		return nil, fmt.Errorf("it has more than %d parameters", most)
	}
	var types []reflect.Type
	var names []string
	for _, p := range list {
		if err := CheckDecodable(p.Type); err != nil {
			return nil, err
		}
		types, names = append(types, p.Type), append(names, p.Name)
	}
	var rest reflect.Type
	if last := len(list) - 1; variadic {
		list[last].Optional, rest, types = true, types[last].Elem(), types[:last]
	}
	return &Params{list, variadic, ArgsShape(types, names, rest)}, nil
}

// Layout is for NamedParams. It reports false unless each is of a QuickKind.
func (p *Params) Layout() (layout Layout, ok bool) {
	for _, param := range p.List {
		q := param.field.quick
		if q.kind == NotQuick {
			return nil, false
		}
		layout = append(layout, Place{q.kind, q.offset})
	}
	return layout, true
}

// Decode stores a call's arguments in the struct v. cargo may be nil, and is the
// caller's to Settle.
func (p *Params) Decode(data []byte, cargo *Cargo, v reflect.Value) error {
	d := newDecoder(data, cargo)
	var h header
	if err := d.next(&h); err != nil || (h.tag != tagTuple && h.tag != tagArgs) {
		return malformed().rooted("the arguments")
	}
	positional, keywords, fixed := int(uint32(h.word)), int(h.word>>32), len(p.List)
	if p.Variadic {
		if fixed--; positional > fixed {
			v.Field(fixed).Set(reflect.MakeSlice(p.List[fixed].Type, positional-fixed, positional-fixed))
		}
	} else if positional > fixed {
		return failf("got %d, want at most %d", positional, fixed).rooted("the arguments")
	}
	var given uint64
	for i := range positional + keywords {
		at := i
		if i >= positional {
			if err := d.next(&h); err != nil {
				return err.rooted("a keyword")
			}
			name := h.body
			if at = slices.IndexFunc(p.List, func(p Param) bool { return p.Name == string(name) }); at < 0 || len(name) == 0 {
				return failf("there is no parameter %q", name).rooted("the arguments")
			}
			if given&(1<<at) != 0 {
				return failf("it is given twice").rooted(p.label(at))
			}
		}
		if err := p.store(&d, v, at, fixed); err != nil {
			return err.rooted(p.label(at))
		}
		given |= 1 << at
	}
	for at := positional; at < fixed; at++ {
		if given&(1<<at) == 0 && !p.List[at].Optional {
			return failf("it is missing").rooted(p.label(at))
		}
	}
	return nil
}

func (p *Params) store(d *decoder, v reflect.Value, at, fixed int) *pathError {
	if at >= fixed {
		return d.value(planOf(p.List[fixed].Type.Elem()), v.Field(fixed).Index(at-fixed))
	}
	f := &p.List[at].field
	target, err := f.reach(v)
	if err != nil {
		return err
	}
	return d.value(f.plan, target)
}

func (p *Params) label(at int) string {
	if at < len(p.List) && p.List[at].Name != "" {
		return p.List[at].Name
	}
	return fmt.Sprintf("args[%d]", at)
}
