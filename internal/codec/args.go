package codec

import (
	"reflect"
)

// Keyword is one keyword argument, or several. It is a plain value.
type Keyword struct {
	name  string
	tag   tag // of the name, or 0 if value is to be spread
	value any
}

// Kw returns the argument name=value.
func Kw[N string | Name](name N, value any) Keyword {
	if interned, ok := any(name).(Name); ok {
		return Keyword{interned.String(), tagName, value}
	}
	return Keyword{any(name).(string), tagDynamicName, value}
}

// Kwargs returns the arguments **value.
func Kwargs(value any) Keyword { return Keyword{value: value} }

// AppendCall appends a call's arguments. The Cargo is nil unless they need one.
// No argument escapes to the heap, though what it points to does.
func AppendCall(buf []byte, args ...any) ([]byte, *Cargo, error) {
	start := len(buf)
	buf = appendHeader(buf, tagTuple, uint64(len(args)))
	for _, arg := range args {
		n, ok := arg.(int)
		if ok {
			buf = appendHeader(buf, tagInt, uint64(n))
		} else if buf, ok = appendPlain(buf, reflect.ValueOf(arg)); !ok {
			return appendAnyCall(buf[:start], args, false)
		}
	}
	return buf, nil, nil
}

// AppendInvocation appends a value that is the result of calling the object with
// a handle, which the caller keeps. It is a cheaper Construct.
func AppendInvocation(buf []byte, callee uint64, args []reflect.Value) ([]byte, *Cargo, error) {
	return AppendReflected(appendHeader(appendHeader(buf, tagCall, 0), tagHandle, callee), args)
}

// AppendReflected is AppendCall for arguments that came through reflection.
func AppendReflected(buf []byte, args []reflect.Value) ([]byte, *Cargo, error) {
	start := len(buf)
	buf = appendHeader(buf, tagTuple, uint64(len(args)))
	for _, arg := range args {
		var ok bool
		if buf, ok = appendPlain(buf, arg); !ok {
			boxed := make([]any, len(args))
			for i, arg := range args {
				boxed[i] = arg.Interface()
			}
			return appendAnyCall(buf[:start], boxed, true)
		}
	}
	return buf, nil, nil
}

func appendAnyCall(buf []byte, args []any, nested bool) ([]byte, *Cargo, error) {
	e := encoder{buf: buf, refers: true, depth: -1} // the arguments' own tuple is no level
	defer e.abandon()
	return e.finish(e.arguments(args, nested).rooted(""))
}

// AppendArgs is AppendCall for a buffer that may be used any number of times, so
// it refuses what needs a Cargo. Without keywords the result is a tuple.
func AppendArgs(buf []byte, args ...any) ([]byte, error) {
	buf, cargo, err := AppendCall(buf, args...)
	defer cargo.Abandon()
	if !cargo.OnlyText() {
		return nil, failf("they hold a handle, a loan or the like, which is for one call").rooted("the arguments")
	}
	return cargo.Spell(buf), err
}

// arguments starts the path of its error. nested is as for detach.
func (e *encoder) arguments(args []any, nested bool) *pathError {
	at := len(e.buf)
	if err := e.open(tagTuple, uint64(len(args)), len(args)); err != nil {
		return err.under("%s", "args")
	}
	positional := 0
	var given keywordSet
	for i, arg := range args {
		var err *pathError
		if keyword, ok := arg.(Keyword); ok {
			err = e.keywords(keyword, &given)
		} else if positional++; positional <= i {
			err = failf("a positional argument follows a keyword")
		} else {
			err = e.argument(arg, nested)
		}
		if err != nil && given.failed {
			return err
		} else if err != nil {
			return err.under("args[%d]", i)
		}
	}
	if positional < len(args) {
		e.rewrite(at, tagArgs, uint64(len(given.names))<<32|uint64(positional))
	}
	return e.close(nil)
}

func (e *encoder) argument(arg any, nested bool) *pathError {
	var ok bool
	if e.buf, ok = appendPlain(e.buf, reflect.ValueOf(arg)); ok {
		return nil
	}
	v, err := detach(arg, nested)
	if err != nil {
		return err
	}
	return e.dynamic(v)
}

type keywordSet struct {
	names map[string]struct{}
	// failed is set once a keyword has started the path of an error.
	failed bool
}

func (e *encoder) keyword(given *keywordSet, t tag, name string, value reflect.Value) *pathError {
	if _, again := given.names[name]; again {
		return failf("the keyword %q is given twice", name)
	}
	if given.names == nil {
		given.names = map[string]struct{}{}
	}
	given.names[name] = struct{}{}
	if err := e.name(t, name); err != nil {
		return err
	}
	if err := e.dynamic(value); err != nil {
		given.failed = true
		return err.under("%s", name)
	}
	return nil
}

func (e *encoder) keywords(k Keyword, given *keywordSet) (err *pathError) {
	v := reflect.ValueOf(k.value)
	if k.tag != 0 {
		return e.keyword(given, k.tag, k.name, v)
	}
	if v = reflect.Indirect(v); !v.IsValid() {
		return nil
	}
	switch p := planOf(v.Type()); {
	case p.form == formStruct:
		for i := 0; err == nil && i < len(p.fields); i++ {
			if f := &p.fields[i]; !f.omits(f.in(v)) {
				err = e.keyword(given, tagName, f.name, f.in(v))
			}
		}
	case p.form == formMap && (p.key.form == formString || p.key.form == formName):
		keys, values, order := entries(v)
		for i := 0; err == nil && i < len(order); i++ {
			t, name := tagDynamicName, keys.Index(order[i]).String()
			if interned, ok := reflect.TypeAssert[Name](keys.Index(order[i])); ok {
				t, name = tagName, interned.String()
			}
			err = e.keyword(given, t, name, values.Index(order[i]))
		}
	case p.flaw != nil:
		err = p.unsupported()
	default:
		err = failf("Kwargs got %s, want a struct or a map with string keys", p.t)
	}
	return err
}
