package preconfig

import (
	"iter"
	"slices"
)

// Result is a resolved Config. Any goroutines may read one that none is changing.
type Result struct {
	Config
	// LCCType is the name of the LC_CTYPE locale that CPython ends up in. If
	// CoerceCLocale is not 0, CPython also exports it as LC_CTYPE.
	LCCType string
	// LCCTypeReason is what decided LCCType.
	LCCTypeReason Reason
	// Warning is the line that CPython prints on standard error, without its
	// newline, or "".
	Warning string

	reasons [fieldCount]Reason
}

// Field is one field of a Result. Any goroutine may use its own copy.
type Field struct {
	// Name is CPython's, such as "utf8_mode".
	Name   string
	Value  int
	Reason Reason
}

// Fields yields the fields in the order of Config, leaving out the Windows ones
// unless they are on. Any goroutine may call it.
func (r Result) Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for f, value := range r.fields() {
			if field(f).windowsOnly() && *value <= 0 {
				continue
			}
			if !yield(Field{fieldNames[f], *value, r.reasons[f]}) {
				return
			}
		}
	}
}

// Reason returns what decided the field that has CPython's name, or the zero
// Reason if none has. Any goroutine may call it.
func (r Result) Reason(name string) Reason {
	if f := slices.Index(fieldNames[:], name); f >= 0 {
		return r.reasons[f]
	}
	return Reason{}
}

// Reason is what decided a value. Any goroutine may use its own copy.
type Reason struct {
	Source Source `json:"source"`
	// Detail is for people to read, such as "-X utf8=0" or "PYTHONMALLOC=debug".
	Detail string `json:"detail"`
}

// String returns the source and the detail. Any goroutine may call it.
func (r Reason) String() string { return string(r.Source) + ": " + r.Detail }

// Source is the kind of thing that decided a value. Any goroutine may use it.
type Source string

// The sources.
const (
	// FromDefault is the initializer's value, or the value of an undecided field
	// that nothing asked for.
	FromDefault Source = "default"
	// FromConfig is a field that the caller changed from the initializer's value.
	FromConfig Source = "config"
	// FromGlobal is one of Input.Globals.
	FromGlobal Source = "global"
	// FromArgument is an option in Input.Argv.
	FromArgument Source = "argument"
	// FromEnvironment is a PYTHON* variable.
	FromEnvironment Source = "environment"
	// FromLocale is the locale, or a variable that chooses it.
	FromLocale Source = "locale"
	// FromField is another field, as isolated decides use_environment.
	FromField Source = "field"
)

// Error is an invalid setting. Any goroutine may read it.
type Error struct {
	// Field is CPython's name for the field that could not be resolved.
	Field string
	// Reason is the bad value and where it came from.
	Reason Reason

	// message starts with CPython's own, so that a search for either finds both.
	message string
}

// Error names the bad value and its origin. Any goroutine may call it.
func (e *Error) Error() string { return e.message }
