// Package preconfig works out CPython's pre-configuration, PyPreConfig: the
// allocator, locale and encoding that are chosen before any Python object exists.
//
// Start from Python, Isolated or Compat, set fields, and call Config.Resolve. It
// gives the answer of CPython 3.14 and the reason for each field, needs no Python,
// and changes nothing in the process.
package preconfig

// Undecided leaves a field for Resolve to decide, as any negative value does. Any
// goroutine may use it.
const Undecided = -1

// Config is a PyPreConfig. A field is off at 0 and on above it. The zero value has
// every field off.
//
// It is a plain value: any goroutines may read one that none is changing.
type Config struct {
	// Init is the initializer that the Config came from.
	Init Initializer

	// Allocator is the memory allocator. It is undecided at AllocatorNotSet, and
	// may not be negative.
	Allocator Allocator
	// ConfigureLocale sets LC_CTYPE from the environment. Negative is on.
	ConfigureLocale int
	// CoerceCLocale replaces LC_CTYPE with a UTF-8 locale: at 1 if it is the C
	// locale, and at 2 whatever it is. It resolves to 0 unless that happens.
	CoerceCLocale int
	// CoerceCLocaleWarn warns when the locale is coerced.
	CoerceCLocaleWarn int
	// DevMode is development mode, as with -X dev.
	DevMode int
	// Isolated is isolated mode, as with -I. It turns UseEnvironment off.
	Isolated int
	// ParseArgv looks for -E, -I and -X in Input.Argv. Negative is on.
	ParseArgv int
	// UseEnvironment reads the PYTHON* variables. -E turns it off.
	UseEnvironment int
	// UTF8Mode uses UTF-8 whatever the locale, as with -X utf8.
	UTF8Mode int

	// LegacyWindowsFSEncoding and LegacyWindowsStdio matter only on Windows.
	// Resolve passes them through.
	LegacyWindowsFSEncoding, LegacyWindowsStdio int
}

// Initializer names one of CPython's sets of defaults. Any goroutine may use it.
type Initializer string

// The initializers of Python, Isolated and Compat.
const (
	InitPython   Initializer = "python"
	InitIsolated Initializer = "isolated"
	InitCompat   Initializer = "compat"
)

// Config returns the initializer's defaults, or false if there is no such
// initializer. Any goroutine may call it.
func (i Initializer) Config() (Config, bool) {
	switch i {
	case InitPython:
		return Python(), true
	case InitIsolated:
		return Isolated(), true
	case InitCompat:
		return Compat(), true
	}
	return Config{}, false
}

// Python returns the defaults of the python command, which follow the arguments,
// the environment and the locale. Any goroutine may call it.
func Python() Config {
	return Config{
		Init:              InitPython,
		ConfigureLocale:   1,
		CoerceCLocale:     Undecided,
		CoerceCLocaleWarn: Undecided,
		DevMode:           Undecided,
		ParseArgv:         1,
		UseEnvironment:    1,
		UTF8Mode:          Undecided,
	}
}

// Isolated returns defaults that ignore the arguments and the environment, and
// leave the locale alone. Any goroutine may call it.
func Isolated() Config {
	return Config{Init: InitIsolated, Isolated: 1}
}

// Compat returns the defaults of Py_Initialize, the only ones that honour
// Input.Globals. Any goroutine may call it.
func Compat() Config {
	return Config{
		Init:                    InitCompat,
		ConfigureLocale:         1,
		DevMode:                 Undecided,
		Isolated:                Undecided,
		UseEnvironment:          Undecided,
		LegacyWindowsFSEncoding: Undecided,
		LegacyWindowsStdio:      Undecided,
	}
}
