package preconfig_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/clocale"
	"github.com/pyhost/pyhost/preconfig"
)

// shell reads variables, then a command line, as a shell would.
func shell(line string, set map[string]int) setting {
	s := setting{Init: preconfig.InitPython, Set: set, Env: map[string]string{}, Argv: strings.Fields(line)}
	for ; strings.Contains(s.Argv[0], "="); s.Argv = s.Argv[1:] {
		name, value, _ := strings.Cut(s.Argv[0], "=")
		s.Env[name] = value
	}
	return s
}

func TestReasons(t *testing.T) {
	for _, c := range []struct {
		setting     setting
		field, want string
	}{
		{shell("python", nil), "parse_argv", "default: the python initializer"},
		{shell("python", nil), "dev_mode", "default: nothing turns it on"},
		{shell("python -Xutf8", map[string]int{"utf8_mode": 0}), "utf8_mode", "config: utf8_mode=0"},
		{shell("PYTHONUTF8=1 python -Xutf8=0", nil), "utf8_mode", "argument: -X utf8=0"},
		{shell("PYTHONUTF8=1 python", nil), "utf8_mode", "environment: PYTHONUTF8=1"},
		{shell("PYTHONUTF8=1 LANG=POSIX python -E", nil), "utf8_mode", "locale: the C locale (LANG=POSIX)"},
		{shell("LANG=xx python", nil), "coerce_c_locale", "locale: the C locale (LANG=xx is not installed)"},
		{shell("LC_ALL=C python", nil), "coerce_c_locale", "locale: LC_ALL=C would override LC_CTYPE"},
		{shell("PYTHONCOERCECLOCALE=0 python", nil), "coerce_c_locale", "environment: PYTHONCOERCECLOCALE=0"},
		{shell("python", map[string]int{"configure_locale": 0}), "coerce_c_locale", "field: configure_locale=0"},
		{shell("python -bI", nil), "isolated", "argument: -I"},
		{shell("python -I", nil), "use_environment", "field: isolated=1"},
		{shell("python -IE", nil), "use_environment", "argument: -E"},
		{shell("PYTHONDEVMODE=1 python -Xdev", nil), "dev_mode", "argument: -X dev"},
		{shell("python -Xdev", nil), "allocator", "field: dev_mode=1"},
		{shell("PYTHONMALLOC=malloc python -Xdev", nil), "allocator", "environment: PYTHONMALLOC=malloc"},
		{setting{Init: preconfig.InitCompat, Globals: preconfig.Globals{UTF8Mode: 1}}, "utf8_mode", "global: Py_UTF8Mode=1"},
	} {
		result, err := c.setting.resolve(t, glibc)
		require.NoError(t, err)
		assert.Equal(t, c.want, result.Reason(c.field).String(), "%+v", c.setting)
		assert.Zero(t, result.Reason("no_such_field"))
	}
}

func TestErrorsNameTheValueAndItsOrigin(t *testing.T) {
	for _, c := range []struct {
		setting                setting
		field, reason, message string
	}{
		{shell("python -Xutf8=on", nil), "utf8_mode", "argument: -X utf8=on", `-X utf8 option value "on"`},
		{shell("PYTHONUTF8=2 python", nil), "utf8_mode", "environment: PYTHONUTF8=2", `PYTHONUTF8 environment variable value "2"`},
		{shell("PYTHONMALLOC=je python", nil), "allocator", "environment: PYTHONMALLOC=je", `PYTHONMALLOC: unknown allocator "je"`},
		{shell("python", map[string]int{"allocator": -1}), "allocator", "config: allocator=-1", "-1 in the allocator field"},
		{shell("python", map[string]int{"isolated": 1 << 32}), "isolated", "config: isolated=4294967296", "isolated=4294967296 does not fit"},
	} {
		_, err := c.setting.resolve(t, glibc)
		var invalid *preconfig.Error
		require.ErrorAs(t, err, &invalid)
		assert.Equal(t, c.field, invalid.Field)
		assert.Equal(t, c.reason, invalid.Reason.String())
		assert.ErrorContains(t, err, c.message)
	}
}

func TestOtherCLibraries(t *testing.T) {
	bsd := fakeLocale{"C", map[string]string{"POSIX": "POSIX", "UTF-8": "UTF-8"}}
	result, err := shell("PYTHONCOERCECLOCALE=warn python", nil).resolve(t, bsd)
	require.NoError(t, err)
	assert.Equal(t, "UTF-8", result.LCCType)
	assert.Contains(t, result.Warning, "coerced to UTF-8 (")

	result, err = shell("LANG=POSIX python", nil).resolve(t, bsd)
	require.NoError(t, err)
	assert.Equal(t, 1, result.UTF8Mode)
	assert.Zero(t, result.CoerceCLocale, "only the name C is coerced")

	result, err = shell("PYTHONCOERCECLOCALE=warn python", nil).resolve(t, fakeLocale{current: "C"})
	require.NoError(t, err)
	assert.Zero(t, result.CoerceCLocale, "there is no locale to coerce to")
	assert.Equal(t, "C", result.LCCType)
	assert.Empty(t, result.Warning)
}

func TestWindowsFieldsPassThrough(t *testing.T) {
	result, err := shell("python -Xutf8", map[string]int{"legacy_windows_fs_encoding": 1, "legacy_windows_stdio": -1}).resolve(t, glibc)
	require.NoError(t, err)
	assert.Equal(t, []int{1, -1}, []int{result.LegacyWindowsFSEncoding, result.LegacyWindowsStdio})
	assert.Subset(t, values(result), map[string]int{"legacy_windows_fs_encoding": 1, "utf8_mode": 1})
	assert.NotContains(t, values(result), "legacy_windows_stdio")
}

func TestZeroInputReadsTheProcessAndLeavesItAlone(t *testing.T) {
	for name, value := range map[string]string{
		"LC_ALL": "", "LC_CTYPE": "POSIX", "PYTHONMALLOC": "malloc", "PYTHONUTF8": "", "PYTHONCOERCECLOCALE": "",
	} {
		t.Setenv(name, value)
	}
	before := os.Environ()
	result, err := preconfig.Python().Resolve(preconfig.Input{})
	require.NoError(t, err)
	assert.Equal(t, preconfig.AllocatorMalloc, result.Allocator)
	assert.Equal(t, "C.UTF-8", result.LCCType)
	assert.Equal(t, before, os.Environ())
	assert.Equal(t, "C", clocale.Current())
}
