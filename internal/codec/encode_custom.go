package codec

import (
	"reflect"
	"unicode/utf8"
)

// custom encodes a type that has an extension, MarshalPython or PythonClass.
func (e *encoder) custom(p *plan, v reflect.Value) *pathError {
	if p.class == nil {
		return e.substitute(p, v)
	}
	if err := e.open(tagCall, 0, 2); err != nil {
		return err
	}
	e.buf = append(e.buf, p.class...)
	hashable := e.hashable
	e.hashable = false // that is up to the class
	var err *pathError
	if p.form == formStruct && !p.marshals {
		err = e.fields(tagArgs, p, v)
	} else if err = e.open(tagTuple, 1, 1); err == nil {
		err = e.close(e.substitute(p, v))
	}
	e.hashable = hashable
	return e.close(err)
}

// substitute encodes what v wants in its place, or else v itself.
func (e *encoder) substitute(p *plan, v reflect.Value) *pathError {
	switch {
	case p.marshals:
		return e.detour(methods(v).(marshaler).MarshalPython)
	case p.extension != nil && p.extension.Encode != nil:
		return e.detour(func() (any, error) { return p.extension.Encode(v) })
	default:
		return e.byForm(p, v)
	}
}

func (e *encoder) directive(directive any) *pathError {
	switch d := directive.(type) {
	case Construct:
		return e.construct(d)
	case Global:
		var err error
		e.buf, err = appendGlobal(e.buf, tagDynamicName, string(d))
		return failure(err)
	case Attribute:
		if err := e.open(tagAttr, 0, 2); err != nil {
			return err
		}
		if err := e.dynamic(reflect.ValueOf(d.Owner)); err != nil {
			return err
		}
		return e.close(e.name(tagDynamicName, d.Name))
	case Handle:
		e.header(tagHandle, d.ID)
		return e.load().carry(d)
	case Lent:
		return e.loan(d.Loan)
	case Export:
		if err := e.open(tagExport, 1, 1); err != nil {
			return err
		}
		return e.close(e.dynamic(reflect.ValueOf(d.Of)))
	default:
		return failf("a keyword belongs among a call's arguments")
	}
}

func (e *encoder) name(t tag, text string) *pathError {
	if len(text) > MaxNameLength || !utf8.ValidString(text) {
		return e.text(text)
	}
	e.buf = appendName(e.buf, t, text)
	return nil
}

func (e *encoder) load() *Cargo {
	if e.cargo == nil {
		e.cargo = new(Cargo)
	}
	return e.cargo
}

func (e *encoder) construct(c Construct) *pathError {
	var counted uint64
	if c.Release != nil {
		counted = 1
		// Last, as Python builds the arguments first, but on every way out.
		defer func() { e.load().releases = append(e.load().releases, c.Release) }()
	}
	if err := e.open(tagCall, counted, 2); err != nil {
		return err
	}
	if c.Callee == nil {
		c.Callee = Global(c.Function)
	}
	if err := e.dynamic(reflect.ValueOf(c.Callee)); err != nil {
		return err
	}
	hashable := e.hashable
	e.hashable = false
	err := e.arguments(c.Args, true)
	e.hashable = hashable
	if err != nil {
		return err.under("%s", ".")
	}
	return e.close(nil)
}
