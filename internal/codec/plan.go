package codec

import (
	"encoding"
	"math/big"
	"reflect"
	"sync"
	"time"
)

// form is how a Go type is converted, apart from its own methods.
type form uint8

const (
	formUnsupported form = iota
	formBool
	formInt
	formUint
	formFloat
	formString
	formBytes // a slice or an array
	formList
	formTuple // an array, or Tuple
	formSet
	formMap
	formItems
	formStruct
	formArray
	formPointer
	formInterface
	formName
	formText // a struct that converts itself to text
	formBigInt
	formComplex
	formTime
	formDuration
	formDecimal
	formPath
	formUUID
	formOpaque
	formDirective // an instruction to Python rather than data
)

var knownForms = map[reflect.Type]form{
	reflect.TypeFor[big.Int](): formBigInt, reflect.TypeFor[time.Time](): formTime,
	reflect.TypeFor[time.Duration](): formDuration, reflect.TypeFor[Decimal](): formDecimal,
	reflect.TypeFor[Path](): formPath, reflect.TypeFor[Name](): formName,
	reflect.TypeFor[Tuple](): formTuple, reflect.TypeFor[Opaque](): formOpaque,
	reflect.TypeFor[Construct](): formDirective, reflect.TypeFor[Global](): formDirective,
	reflect.TypeFor[Attribute](): formDirective, reflect.TypeFor[Keyword](): formDirective,
	reflect.TypeFor[Handle](): formDirective, reflect.TypeFor[Lent](): formDirective,
	reflect.TypeFor[Export](): formDirective,
}

// plan is what reflection says about a type, worked out once. It is immutable.
type plan struct {
	t         reflect.Type
	size      uintptr
	form      form
	key, elem *plan
	quick     QuickKind
	// customOut and customIn are set if a method or an extension comes before the form.
	customOut, customIn bool
	marshals            bool
	extension           *Extension
	class               []byte // the encoded Global of PythonClass
	className           string
	// flaw is why the type is formUnsupported, if its kind is not the reason.
	flaw error

	fields   []field
	byName   map[string]int
	required bool

	shape func() []byte
}

var plans sync.Map // of reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	// A recursive type's plans are complete only together.
	drafts := planner{}
	p := drafts.plan(t)
	for t, draft := range drafts {
		plans.LoadOrStore(t, draft)
	}
	return p
}

type planner map[reflect.Type]*plan

func (drafts planner) plan(t reflect.Type) *plan {
	if p := drafts[t]; p != nil {
		return p
	}
	p := &plan{t: t, size: t.Size(), form: formOf(t)}
	p.shape = sync.OnceValue(func() []byte { return shapeOf(p) })
	drafts[t] = p
	for _, match := range extensions {
		if p.extension = match(t); p.extension != nil {
			p.form, p.customOut, p.customIn = formUnsupported, true, p.extension.Adopt != nil
			return p
		}
	}
	switch p.form {
	case formBytes, formList, formTuple, formPointer:
		p.elem = drafts.plan(t.Elem())
	case formSet:
		p.elem = drafts.plan(t.Key())
	case formMap:
		p.key, p.elem = drafts.plan(t.Key()), drafts.plan(t.Elem())
	case formItems:
		p.key, p.elem = drafts.plan(t.Elem().Field(0).Type), drafts.plan(t.Elem().Field(1).Type)
	case formStruct:
		p.flaw = drafts.planFields(p)
	default:
	}
	p.marshals, p.customIn = has[marshaler](t), has[unmarshaler](t)
	if has[instance](t) && p.flaw == nil {
		p.className = reflect.New(t).Interface().(instance).PythonClass()
		p.class, p.flaw = appendGlobal(nil, tagName, p.className)
	}
	if p.flaw != nil {
		p.form, p.class = formUnsupported, nil
	}
	p.customOut = p.marshals || p.class != nil
	p.quick = quickKindOf(p)
	return p
}

// has is false for pointers and interfaces, which are followed first.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func formOf(t reflect.Type) form {
	if f, ok := knownForms[t]; ok {
		return f
	}
	switch kind := t.Kind(); kind {
	case reflect.Bool:
		return formBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return formInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return formUint
	case reflect.Float32, reflect.Float64:
		return formFloat
	case reflect.Complex64, reflect.Complex128:
		return formComplex
	case reflect.String:
		return formString
	case reflect.Slice, reflect.Array:
		return sequenceForm(t)
	case reflect.Map:
		if t.Elem() == reflect.TypeFor[struct{}]() {
			return formSet
		}
		return formMap
	case reflect.Struct:
		if isArray(t) {
			return formArray
		}
		if has[encoding.TextMarshaler](t) && has[encoding.TextUnmarshaler](t) && !embedsText(t) {
			return formText
		}
		return formStruct
	case reflect.Pointer:
		return formPointer
	case reflect.Interface:
		return formInterface
	default:
		return formUnsupported
	}
}

// embedsText reports whether t has its text methods from one of several fields,
// such as a time.Time. They would drop the others.
func embedsText(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Anonymous && t.NumField() > 1 && (has[encoding.TextMarshaler](f.Type) || f.Type.Implements(reflect.TypeFor[encoding.TextMarshaler]())) {
			return true
		}
	}
	return false
}

func sequenceForm(t reflect.Type) form {
	elem, array := t.Elem(), t.Kind() == reflect.Array
	octets := elem.Kind() == reflect.Uint8 && !has[marshaler](elem) && !has[unmarshaler](elem) && !has[instance](elem)
	switch {
	case octets && array && t.Len() == len(UUID{}) && t.Name() == "UUID": // every UUID package's
		return formUUID
	case octets:
		return formBytes
	case array:
		return formTuple
	case has[interface{ isItems() }](t):
		return formItems
	default:
		return formList
	}
}

func (p *plan) unsupported() *pathError {
	if p.flaw != nil {
		return failf("Go type %s: %w", p.t, p.flaw)
	}
	return failf("Go type %s has no Python counterpart", p.t)
}

// scalar reports whether the form is a bool, a real number or a string.
func (p *plan) scalar() bool { return p.form >= formBool && p.form <= formString }

// methods returns a pointer to v, or to a copy, which has all of the type's methods.
func methods(v reflect.Value) any { return addressable(v).Addr().Interface() }

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	return held
}
