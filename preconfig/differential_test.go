package preconfig_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/clocale"
	"github.com/pyhost/pyhost/internal/fuzzing"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/preconfig"
)

var (
	caseCount   = flag.Int("cases", 600, "how many settings to compare with CPython")
	seed        = flag.Uint64("seed", 1, "the seed of those settings")
	moreLocales = flag.String("locales", "", "more locales for them to use, separated by spaces")
)

// outcome is what testdata/oracle.c reports.
type outcome struct {
	Fields                           map[string]int
	LCCType, Exported, Stderr, Error string
}

// hostLocale is the real C library in a program that has set the named locale.
type hostLocale string

func (l hostLocale) Current() string                 { return string(l) }
func (hostLocale) Lookup(name string) (string, bool) { return clocale.Lookup(name) }

func TestMatchesCPython(t *testing.T) {
	oracle := buildOracle(t)
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	refused := 0
	for range *caseCount {
		if !compare(t, oracle, g.setting(), hostLocale(pick(g, "C", "C", "C.UTF-8"))) {
			refused++
		}
	}
	t.Logf("CPython refused %d of %d settings", refused, *caseCount)
}

func FuzzArgvMatchesCPython(f *testing.F) {
	oracle := buildOracle(f)
	fuzzing.Run(f, 200, preconfig.OddCommandLines, func(t *testing.T, line []byte) {
		if len(line) > 1<<16 {
			t.Skip("too long for exec")
		}
		argv := append([]string{"python"}, fuzzing.Words(line)...)
		compare(t, oracle, setting{Init: preconfig.InitPython, Argv: argv}, "C.UTF-8")
	})
}

// compare reports whether CPython accepts s.
func compare(t *testing.T, oracle string, s setting, host hostLocale) bool {
	about := fmt.Sprintf("%#v in the %s locale", s, host)
	want := askOracle(t, oracle, s, host)
	result, err := s.resolve(t, host)
	if freeThreaded && strings.Contains(want.Error, "allocator") && err == nil { // package preconfig describes the default build
		require.Contains(t, []string{"malloc", "malloc_debug", "pymalloc", "pymalloc_debug"}, result.Allocator.String(), about)
		return false
	}
	if want.Error != "" {
		require.ErrorContains(t, err, want.Error, about)
		return false
	}
	require.NoError(t, err, about)
	got := outcome{Fields: values(result), LCCType: result.LCCType, Exported: s.Env["LC_CTYPE"]}
	if result.CoerceCLocale != 0 {
		got.Exported = result.LCCType
	}
	if result.Warning != "" {
		got.Stderr = result.Warning + "\n"
	}
	require.Equal(t, want, got, about)
	return true
}

// freeThreaded is set by buildOracle.
var freeThreaded bool

func buildOracle(t testing.TB) string {
	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	freeThreaded = python.FreeThreaded
	include, err := exec.CommandContext(t.Context(), python.Executable, "-Ic",
		"import sysconfig; print(end=sysconfig.get_path('include'))").Output()
	require.NoError(t, err)
	oracle := filepath.Join(t.TempDir(), "oracle")
	cc := slices.Concat(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")), []string{
		"-w", "-o", oracle, "-I", string(include), "-I", filepath.Join(string(include), "internal"),
		"testdata/oracle.c", python.Library, "-Wl,-rpath," + filepath.Dir(python.Library),
	})
	out, err := exec.CommandContext(t.Context(), cc[0], cc[1:]...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return oracle
}

// askOracle starts a process for each setting, because CPython pre-initializes once.
func askOracle(t *testing.T, oracle string, s setting, host hostLocale) (o outcome) {
	words := []string{
		"init=" + string(s.Init), "locale=" + string(host),
		fmt.Sprint("Py_IsolatedFlag=", s.Globals.IsolatedFlag),
		fmt.Sprint("Py_IgnoreEnvironmentFlag=", s.Globals.IgnoreEnvironmentFlag),
		fmt.Sprint("Py_UTF8Mode=", s.Globals.UTF8Mode),
	}
	for name, value := range s.Set {
		words = append(words, fmt.Sprint(name, "=", value))
	}
	cmd := exec.CommandContext(t.Context(), oracle, slices.Concat(words, []string{"--"}, s.Argv)...)
	cmd.Env = []string{"LOCPATH=" + os.Getenv("LOCPATH")} // so that both sides have the same locales
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%#v: %s", s, &stderr)
	require.NoError(t, json.Unmarshal(out, &o), "%s", out)
	o.Stderr = stderr.String()
	return o
}

// generator makes odd settings. Most are valid, since an error hides the fields.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) setting() setting {
	s := setting{
		Init: pick(g, preconfig.InitPython, preconfig.InitPython, preconfig.InitPython, preconfig.InitIsolated, preconfig.InitCompat),
		Set:  map[string]int{},
		Env:  g.environment(),
		Argv: g.argv(),
	}
	for _, name := range strings.Fields(`configure_locale coerce_c_locale coerce_c_locale_warn dev_mode isolated
		parse_argv use_environment utf8_mode`) {
		if g.oneIn(5) {
			s.Set[name] = g.number()
		}
	}
	if g.oneIn(6) {
		s.Set["allocator"] = g.IntN(11) - 1
	}
	if g.oneIn(2) {
		s.Globals = preconfig.Globals{IsolatedFlag: g.number(), IgnoreEnvironmentFlag: g.number(), UTF8Mode: g.number()}
	}
	return s
}

func (g generator) number() int {
	return pick(g, -1, -1, 0, 0, 1, 1, 2, 3, -2, math.MinInt32, math.MaxInt32)
}

func (g generator) environment() map[string]string {
	locales := append(strings.Fields(*moreLocales), "", "C", "C", "POSIX", "C.UTF-8", "C.utf8", "C.utf-8", "UTF-8", "c", "posix",
		"C ", "C.UTF-8@x", "C.ASCII", "en_US.UTF-8", "xx_XX", "../C.utf8", "LC_CTYPE=C.UTF-8;LC_NUMERIC=C", strings.Repeat("C", 300))
	env := map[string]string{}
	maybe := func(oneIn int, name string, values ...string) {
		if g.oneIn(oneIn) {
			env[name] = pick(g, values...)
		}
	}
	maybe(5, "LC_ALL", locales...)
	maybe(3, "LC_CTYPE", locales...)
	maybe(2, "LANG", locales...)
	maybe(6, "LC_NUMERIC", locales...)
	maybe(3, "PYTHONUTF8", "", "0", "0", "0", "1", "1", "1", pick(g, "2", "01", " 1", "-1", "yes", "\xff"))
	maybe(2, "PYTHONCOERCECLOCALE", "", "0", "1", "2", "00", "warn", "warn", "warn", "WARN", "\xff")
	maybe(4, "PYTHONDEVMODE", "", "0", "1", " ")
	maybe(3, "PYTHONMALLOC", "", "default", "debug", "malloc", "malloc_debug", "pymalloc", "pymalloc_debug",
		"mimalloc", "mimalloc_debug", pick(g, "MALLOC", "3", "malloc ", "not set", "\xff"))
	maybe(8, "PYTHONLEGACYWINDOWSFSENCODING", "1")
	return env
}

func (g generator) argv() []string {
	if g.oneIn(30) {
		return nil
	}
	argv := []string{pick(g, "python", "python", "", "-I", "-X")}
	for range g.IntN(6) {
		switch g.IntN(10) {
		case 0:
			argv = append(argv, pick(g, "", "-", "--", "---", "app.py", "-c", "-m", "-W", "-X", "\xff", " -I", "/?", "–I"))
		case 1, 2:
			argv = append(argv, g.cluster()+"-"+pick(g, "help", "version", "help-all", "help-env", "help-xoptions", "Isolated",
				"-E", "Xdev", "check-hash-based-pycs", "check-hash-based-pycs", "check-hash-based-pycs=never", "check"))
		case 3, 4:
			argv = append(argv, g.cluster()+pick(g, "X", "X", "X", "W"), g.xOption())
		case 5, 6:
			argv = append(argv, g.cluster()+pick(g, "X", "X", "X", "W")+g.xOption())
		default:
			argv = append(argv, g.cluster()+g.letter())
		}
	}
	return argv
}

func (g generator) cluster() string {
	word := "-"
	for g.oneIn(3) {
		word += g.letter()
	}
	return word
}

func (g generator) letter() string {
	return pick(g, "E", "I", "-", ":", "é", "\xc3", "\xff", "\xed\xa0\x80", string(rune(1+g.IntN(127))), string(rune('A'+g.IntN(58))))
}

func (g generator) xOption() string {
	return pick(g, "dev", "dev=0", "dev=", "utf8", "utf8=0", "utf8=0", "utf8=1", "", "-E", "-I",
		pick(g, "utf8=", "utf8=2", "utf8==1", "utf8=1=0", "utf8=\xff"),
		pick(g, "utf", "utf88", "UTF8", "de", "devel", "=", "=dev", " dev", "dev\xff"))
}
