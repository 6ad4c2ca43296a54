package preconfig

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
)

// Resolve decides the undecided fields as Py_PreInitializeFromBytesArgs would. It
// changes nothing in the process. An error is an *Error; as in CPython, a setting
// that something else overrides is not checked. Any goroutine may call it.
func (c Config) Resolve(in Input) (Result, error) {
	if in.Getenv == nil {
		in.Getenv = os.Getenv
	}
	if in.Locale == nil {
		in.Locale = systemLocale{}
	}
	r := resolver{Result: Result{Config: c}, in: in}
	if err := r.adoptFields(); err != nil {
		return Result{}, err
	}
	if c.Init == InitCompat {
		r.adoptGlobals()
	}
	if c.ParseArgv != 0 {
		r.options = scan(in.Argv)
	}
	r.decideIsolation()
	r.decideDevMode()
	r.chooseLocale()
	if err := r.decideUTF8Mode(); err != nil { // before coercion, which hides the C locale
		return Result{}, err
	}
	r.coerceLocale()
	if err := r.decideAllocator(); err != nil {
		return Result{}, err
	}
	return r.Result, nil
}

// resolver is a Result in the making.
type resolver struct {
	Result
	in      Input
	options options
}

var unasked = Reason{FromDefault, "nothing turns it on"}

func (r *resolver) set(f field, value int, why Reason) {
	*r.fields()[f], r.reasons[f] = value, why
}

// fill decides a field unless something that ranks higher has.
func (r *resolver) fill(f field, value int, why Reason) {
	if *r.fields()[f] < 0 {
		r.set(f, value, why)
	}
}

// assignment describes a field's present value.
func (r *resolver) assignment(f field) string {
	return fmt.Sprintf("%s=%d", fieldNames[f], *r.fields()[f])
}

// variable returns a PYTHON* variable, or "" if it is unset or ignored.
func (r *resolver) variable(name string) (string, Reason) {
	if r.UseEnvironment == 0 {
		return "", Reason{}
	}
	value := r.in.Getenv(name)
	return value, Reason{FromEnvironment, name + "=" + value}
}

func invalid(f field, why Reason, format string, args ...any) error {
	return &Error{Field: fieldNames[f], Reason: why, message: fmt.Sprintf(format, args...)}
}

// adoptFields gives each field the reason that stands if no rule touches it.
func (r *resolver) adoptFields() error {
	defaults, known := r.Init.Config()
	for f := range fieldCount {
		value := *r.fields()[f]
		r.reasons[f] = Reason{FromConfig, r.assignment(f)}
		if value < math.MinInt32 || value > math.MaxInt32 {
			return invalid(f, r.reasons[f], "the field %s does not fit in a C int", r.assignment(f))
		}
		if known && value == *defaults.fields()[f] {
			r.reasons[f] = Reason{FromDefault, "the " + string(r.Init) + " initializer"}
		}
	}
	return nil
}

func (r *resolver) adoptGlobals() {
	global := func(name string, value int) Reason { return Reason{FromGlobal, fmt.Sprintf("%s=%d", name, value)} }
	g := r.in.Globals
	r.fill(isolated, g.IsolatedFlag, global("Py_IsolatedFlag", g.IsolatedFlag))
	r.fill(useEnvironment, oneIf(g.IgnoreEnvironmentFlag == 0), global("Py_IgnoreEnvironmentFlag", g.IgnoreEnvironmentFlag))
	if g.UTF8Mode > 0 {
		r.set(utf8Mode, g.UTF8Mode, global("Py_UTF8Mode", g.UTF8Mode))
	}
}

func (r *resolver) decideIsolation() {
	if r.options.ignoreEnvironment {
		r.set(useEnvironment, 0, Reason{FromArgument, "-E"})
	}
	if r.options.isolate {
		r.set(isolated, 1, Reason{FromArgument, "-I"})
	}
	if r.Isolated > 0 && r.UseEnvironment != 0 {
		r.set(useEnvironment, 0, Reason{FromField, r.assignment(isolated)})
	}
	r.fill(isolated, 0, unasked)
	r.fill(useEnvironment, 0, unasked)
}

func (r *resolver) decideDevMode() {
	if option, ok := r.options.findX("dev"); ok {
		r.fill(devMode, 1, Reason{FromArgument, "-X " + option})
	}
	if value, why := r.variable("PYTHONDEVMODE"); value != "" {
		r.fill(devMode, 1, why)
	}
	r.fill(devMode, 0, unasked)
}

func (r *resolver) decideUTF8Mode() error {
	if r.UTF8Mode >= 0 {
		return nil
	}
	parse := func(value string, why Reason, origin string) error {
		if value != "0" && value != "1" {
			return invalid(utf8Mode, why, "invalid %s value %q: want 0 or 1", origin, value)
		}
		r.set(utf8Mode, oneIf(value == "1"), why)
		return nil
	}
	if option, ok := r.options.findX("utf8"); ok {
		_, value, hasValue := strings.Cut(option, "=")
		if !hasValue {
			value = "1"
		}
		return parse(value, Reason{FromArgument, "-X " + option}, "-X utf8 option")
	}
	if value, why := r.variable("PYTHONUTF8"); value != "" {
		return parse(value, why, "PYTHONUTF8 environment variable")
	}
	r.set(utf8Mode, oneIf(r.LCCType == "C" || r.LCCType == "POSIX"), r.localeReason())
	return nil
}

func (r *resolver) decideAllocator() error {
	if !r.Allocator.valid() {
		return invalid(allocator, r.reasons[allocator], "Unknown PYTHONMALLOC allocator %d in the allocator field: want %d to %d",
			r.Allocator, AllocatorNotSet, AllocatorMimallocDebug)
	}
	if r.Allocator != AllocatorNotSet {
		return nil
	}
	if name, why := r.variable("PYTHONMALLOC"); name != "" {
		i := slices.Index(allocatorNames, name)
		if i < 0 {
			return invalid(allocator, why, "PYTHONMALLOC: unknown allocator %q: want one of %s", name, strings.Join(allocatorNames, ", "))
		}
		r.set(allocator, int(AllocatorDefault)+i, why)
	} else if r.DevMode > 0 {
		r.set(allocator, int(AllocatorDebug), Reason{FromField, r.assignment(devMode)})
	}
	return nil
}

func oneIf(on bool) int {
	if on {
		return 1
	}
	return 0
}
