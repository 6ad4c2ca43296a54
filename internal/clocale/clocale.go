package clocale

/*
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static void current_name(char *out, size_t size) {
	const char *name = setlocale(LC_CTYPE, NULL);
	snprintf(out, size, "%s", name ? name : "C");
}

// The name ends in a NUL.
static int loaded_name(_GoString_ terminated, char *out, size_t size) {
	const char *name = _GoStringPtr(terminated);
	locale_t locale = newlocale(LC_CTYPE_MASK, name, (locale_t)0);
	if (!locale) return 0;
#ifdef _NL_LOCALE_NAME
	name = nl_langinfo_l(_NL_LOCALE_NAME(LC_CTYPE), locale);
#elif defined(__APPLE__)
	name = querylocale(LC_CTYPE_MASK, locale);
#endif
	snprintf(out, size, "%s", name);
	freelocale(locale);
	return 1;
}
*/
import "C" //nolint:depguard // the linter sees the unsafe import that cgo generates

import "strings"

// nameSize holds the longest name that the C library accepts, and its NUL.
const nameSize = 256

// Current returns the name of the process's LC_CTYPE. Any goroutine may call it,
// unless C code is changing the locale.
func Current() string {
	var name [nameSize]C.char
	C.current_name(&name[0], nameSize)
	return C.GoString(&name[0])
}

// Lookup reports whether a locale is installed, and the name that Current would
// return if it were chosen. Any goroutine may call it.
func Lookup(name string) (resolved string, ok bool) {
	// To newlocale, "" is the environment's choice and ";" joins a list of locales.
	if name == "" || strings.ContainsAny(name, ";\x00") {
		return "", false
	}
	var out [nameSize]C.char
	if C.loaded_name(name+"\x00", &out[0], nameSize) == 0 {
		return "", false
	}
	return C.GoString(&out[0]), true
}
