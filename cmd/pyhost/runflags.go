package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/pyhost/pyhost"
)

// program is what to run, in the terms of run.py.
type program struct {
	kind   string // "file", "code", "module" or "stdin"
	target string
	args   []string
}

type runOptions struct {
	program
	interpreters int
	in           string
	timeout      time.Duration
	python       string
	profile      string
	pythonFlags  []string
}

var placements = map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "main": pyhost.Main, "process": pyhost.Process}

func (o *runOptions) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.IntVar(&o.interpreters, "interpreters", 1, "run the program once in each of `N` interpreters, in parallel")
	flags.StringVar(&o.in, "in", "sub", "where to run it: sub, main or process")
	flags.DurationVar(&o.timeout, "timeout", 0, "cancel the program after this long, and exit with status 124")
	flags.StringVar(&o.profile, "profile", "", "write a profile of the Python code to `FILE`, for go tool pprof")
	flags.StringVar(&o.python, "python", "", "use the executable or venv at `PATH`")
	for _, f := range [][3]string{{"code", "c", "run `CODE`"}, {"module", "m", "run `MODULE` as a script"}} {
		flags.FuncP(f[0], f[1], f[2], func(target string) error {
			o.kind, o.target = f[0], target
			return nil
		})
	}
	for _, f := range [][3]string{
		{"unbuffered", "u", "do not buffer stdout and stderr"},
		{"optimize", "O", "remove asserts; twice, docstrings too"},
		{"no-bytecode", "B", "do not write .pyc files"},
		{"bytes-warning", "b", "warn about str(bytes); twice, raise"},
		{"ignore-environment", "E", "ignore PYTHON* variables"},
		{"isolated", "I", "imply -E, -P and -s"},
		{"safe-path", "P", "do not put the program's directory in sys.path"},
		{"no-user-site", "s", "do not add the user's site-packages"},
		{"no-site", "S", "do not import site"},
		{"verbose", "v", "trace imports"},
	} {
		flags.BoolFuncP(f[0], f[1], f[2], func(string) error {
			o.pythonFlags = append(o.pythonFlags, "-"+f[1])
			return nil
		})
	}
	for _, f := range [][3]string{{"warning", "W", "add a warning `FILTER`"}, {"xoption", "X", "set an implementation `OPTION`"}} {
		flags.FuncP(f[0], f[1], f[2], func(value string) error {
			o.pythonFlags = append(o.pythonFlags, "-"+f[1], value)
			return nil
		})
	}
	return flags
}

// parseRunOptions stops, as Python does, at the word that names the program.
// pflag cannot stop at a flag, so it is given one more word at a time.
func parseRunOptions(words []string) (*runOptions, error) {
	var err error
	for n := 1; n <= len(words); n++ {
		o := new(runOptions)
		flags := o.flagSet()
		if err = flags.Parse(words[:n]); err != nil || (o.kind == "" && flags.NArg() == 0) {
			continue
		}
		if o.kind == "" {
			if o.kind, o.target = "file", flags.Arg(0); o.target == "-" {
				o.kind = "stdin"
			}
		}
		o.args = words[n:]
		return o, o.validate()
	}
	if err == nil {
		err = errors.New("nothing to run: give FILE, -c CODE, -m MODULE, or - for standard input")
	}
	return nil, err
}

func (o *runOptions) validate() error {
	const maxInterpreters = 1024
	_, known := placements[o.in]
	switch {
	case !known:
		return fmt.Errorf("--in is %q; want sub, main or process", o.in)
	case o.interpreters < 1 || o.interpreters > maxInterpreters:
		return fmt.Errorf("--interpreters is %d; want 1 to %d", o.interpreters, maxInterpreters)
	case o.interpreters > 1 && o.in == "main":
		return errors.New("there is one main interpreter, so --in main cannot have more --interpreters")
	case strings.HasSuffix(o.profile, ".py"):
		return fmt.Errorf("--profile would overwrite %s; name the profile first, and then the program", o.profile)
	case o.timeout < 0:
		return fmt.Errorf("--timeout is %v; want a positive duration", o.timeout)
	}
	return nil
}
