package preconfig

import (
	"fmt"
	"strings"
)

// coercionTargets are the locales that may replace the C locale, best first.
var coercionTargets = []string{"C.UTF-8", "C.utf8", "UTF-8"}

// coercionWarning has to be CPython's text, since Result.Warning predicts it.
const coercionWarning = "Python detected LC_CTYPE=C: LC_CTYPE coerced to %s " +
	"(set another locale or PYTHONCOERCECLOCALE=0 to disable this locale coercion behavior)."

// chooseLocale predicts setlocale(LC_CTYPE, ""). The C library reads these
// variables, so -E does not hide them.
func (r *resolver) chooseLocale() {
	choose := func(name, detail string) { r.LCCType, r.LCCTypeReason = name, Reason{FromLocale, detail} }
	if r.ConfigureLocale == 0 {
		choose(r.in.Locale.Current(), "left alone, as "+r.assignment(configureLocale))
		return
	}
	for _, variable := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		name := r.in.Getenv(variable)
		if name == "" {
			continue
		}
		if resolved, ok := r.in.Locale.Lookup(name); ok {
			choose(resolved, variable+"="+name)
		} else {
			choose(r.in.Locale.Current(), variable+"="+name+" is not installed")
		}
		return
	}
	choose("C", "LC_ALL, LC_CTYPE and LANG are not set")
}

// localeReason explains a field that follows from the locale chosen so far.
func (r *resolver) localeReason() Reason {
	return Reason{FromLocale, fmt.Sprintf("the %s locale (%s)", r.LCCType, r.LCCTypeReason.Detail)}
}

func (r *resolver) coerceLocale() {
	r.decideCoercion()
	if r.CoerceCLocale == 0 {
		return
	}
	if all := r.in.Getenv("LC_ALL"); all != "" {
		r.set(coerceCLocale, 0, Reason{FromLocale, "LC_ALL=" + all + " would override LC_CTYPE"})
		return
	}
	for _, target := range coercionTargets {
		if resolved, ok := r.in.Locale.Lookup(target); ok {
			r.LCCType, r.LCCTypeReason = resolved, Reason{FromField, r.assignment(coerceCLocale)}
			if r.CoerceCLocaleWarn > 0 {
				r.Warning = fmt.Sprintf(coercionWarning, target)
			}
			return
		}
	}
	r.set(coerceCLocale, 0, Reason{FromLocale, "none of " + strings.Join(coercionTargets, ", ") + " is installed"})
}

// decideCoercion decides whether to try. Trying can still fail.
func (r *resolver) decideCoercion() {
	if r.ConfigureLocale == 0 {
		why := Reason{FromField, r.assignment(configureLocale)}
		r.set(coerceCLocale, 0, why)
		r.set(coerceCLocaleWarn, 0, why)
		return
	}
	// Any other value asks for what an undecided field does anyway.
	switch value, why := r.variable("PYTHONCOERCECLOCALE"); value {
	case "0":
		r.fill(coerceCLocale, 0, why)
	case "warn":
		r.fill(coerceCLocaleWarn, 1, why)
	}
	r.fill(coerceCLocaleWarn, 0, unasked)
	if r.CoerceCLocale < 0 || r.CoerceCLocale == 1 {
		r.set(coerceCLocale, 2*oneIf(r.LCCType == "C"), r.localeReason())
	}
}
