package preconfig

import "github.com/pyhost/pyhost/internal/clocale"

// Input is what Resolve looks at besides the Config. The zero value is no
// arguments, and the process's environment and locale.
//
// Goroutines may share one if they may share its Getenv and Locale.
type Input struct {
	// Argv is the command line, starting with the program's name.
	Argv []string
	// Getenv returns a variable, or "" if it is not set. Nil means os.Getenv.
	Getenv func(string) string
	// Locale answers for the C library. Nil means the real one.
	Locale Locale
	// Globals count only for a Config from Compat.
	Globals Globals
}

// Locale tells about LC_CTYPE locales. Resolve calls it on the caller's goroutine.
type Locale interface {
	// Current returns the name of the process's locale, which is "C" until
	// something calls setlocale.
	Current() string
	// Lookup reports whether a locale is installed, and the name that Current
	// would return if it were chosen: "C" for "POSIX", for example.
	Lookup(name string) (resolved string, ok bool)
}

// Globals are the values of CPython's deprecated global variables. Any goroutines
// may read one that none is changing.
type Globals struct {
	// IsolatedFlag is Py_IsolatedFlag. It fills an undecided Isolated.
	IsolatedFlag int
	// IgnoreEnvironmentFlag is Py_IgnoreEnvironmentFlag. Its opposite fills an
	// undecided UseEnvironment.
	IgnoreEnvironmentFlag int
	// UTF8Mode is Py_UTF8Mode. If positive, it replaces even a decided UTF8Mode.
	UTF8Mode int
}

type systemLocale struct{}

func (systemLocale) Current() string                   { return clocale.Current() }
func (systemLocale) Lookup(name string) (string, bool) { return clocale.Lookup(name) }
