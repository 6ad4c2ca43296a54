package preconfig

import (
	"fmt"
	"strings"
)

// field indexes fieldNames, Config.fields and the reasons of a Result.
type field int

const (
	allocator field = iota
	configureLocale
	coerceCLocale
	coerceCLocaleWarn
	devMode
	isolated
	parseArgv
	useEnvironment
	utf8Mode
	legacyWindowsFSEncoding
	legacyWindowsStdio
	fieldCount
)

var fieldNames = [fieldCount]string{
	"allocator", "configure_locale", "coerce_c_locale", "coerce_c_locale_warn", "dev_mode", "isolated",
	"parse_argv", "use_environment", "utf8_mode", "legacy_windows_fs_encoding", "legacy_windows_stdio",
}

func (c *Config) fields() [fieldCount]*int {
	return [...]*int{
		(*int)(&c.Allocator), &c.ConfigureLocale, &c.CoerceCLocale, &c.CoerceCLocaleWarn, &c.DevMode, &c.Isolated,
		&c.ParseArgv, &c.UseEnvironment, &c.UTF8Mode, &c.LegacyWindowsFSEncoding, &c.LegacyWindowsStdio,
	}
}

func (f field) windowsOnly() bool { return f >= legacyWindowsFSEncoding }

// Set assigns the field that has CPython's name, such as "utf8_mode". No other
// goroutine may use c meanwhile.
func (c *Config) Set(name string, value int) error {
	for f, p := range c.fields() {
		if fieldNames[f] == name {
			*p = value
			return nil
		}
	}
	return fmt.Errorf("unknown field %q: want one of %s", name, strings.Join(fieldNames[:], ", "))
}
