package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/pyinstall"
)

//go:embed jobs.py
var workFiles embed.FS

// job is a function of jobs.py with its input.
type job struct {
	name, function string
	input          any
}

func (j job) needsAll() bool { return j.function == "peak" }

func jobs() []job {
	const function = "// Größe returns the larger.\nfunc größe(a, b float64) (float64, error) {\n\tif a < b { return b, nil }\n\treturn a * 1.5e3, fmt.Errorf(\"%v\", a)\n}\n\n"
	document := func(rows int) string { return string(must(json.Marshal(records(rows)))) }
	signal := func(n int) []float64 {
		samples := make([]float64, n)
		for i := range samples {
			samples[i] = math.Sin(float64(i) / 7)
		}
		return samples
	}
	return []job{
		{"Jinja, 3 rows", "render", records(3)}, {"Jinja, 3,000 rows", "render", records(3000)},
		{"Pygments, 6 lines", "highlight", function}, {"Pygments, 600 lines", "highlight", strings.Repeat(function, 100)},
		{"JSON, 5 records", "select", document(5)}, {"JSON, 30,000 records", "select", document(30_000)},
		{"numpy FFT, 512 samples", "peak", signal(512)}, {"numpy FFT, 2 million samples", "peak", signal(1 << 21)},
	}
}

// workshop is a directory with jobs.py and its inputs.
type workshop struct {
	*bench
	dir, python string
	// path has the directory, and those of the packages.
	path []string
}

func (b *bench) newWorkshop() *workshop {
	dir := must(os.MkdirTemp("", "pyhost-bench"))
	check(os.CopyFS(dir, workFiles))
	return &workshop{b, dir, must(pyfind.Find(b.ctx, "")).Executable, []string{
		dir, must(pyinstall.Package(b.ctx, "jinja2", os.Stderr)), must(pyinstall.Package(b.ctx, "pygments", os.Stderr)),
		must(pyinstall.NativePackage(b.ctx, "pandas", os.Stderr)),
	}}
}

func (w *workshop) close() { check(os.RemoveAll(w.dir)) }

func (w *workshop) setup() string {
	return fmt.Sprintf("import sys\nsys.path += %s\n", must(json.Marshal(w.path)))
}

// arguments are those of jobs.py's measure.
func (w *workshop) arguments(j job, length time.Duration) []string {
	input := filepath.Join(w.dir, j.name+".json")
	if _, err := os.Stat(input); err != nil {
		check(os.WriteFile(input, must(json.Marshal(j.input)), 0o600))
	}
	return []string{j.function, input, fmt.Sprint(length.Seconds())}
}

func measured(text string) (c cost, checksum uint32) {
	must(fmt.Sscan(text, &c.wall, &c.cpu, &checksum))
	return cost{wall: c.wall * 1e9, cpu: c.cpu * 1e9}, checksum
}

// program runs jobs.py by command.
func (w *workshop) program(j job, length time.Duration, command ...string) (c cost, checksum uint32) {
	cmd := exec.CommandContext(w.ctx, command[0], slices.Concat(command[1:], []string{filepath.Join(w.dir, "jobs.py")}, w.arguments(j, length))...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+strings.Join(w.path, ":")), os.Stderr
	return measured(string(must(cmd.Output())))
}

// loops are the baselines, which have the input in Python already, and so convert
// nothing. One is the python command, and one the shared library that pyhost loads.
func (w *workshop) loops(j job, main way) []contestant {
	return []contestant{{"python", func() cost {
		c, _ := w.program(j, w.length, w.python)
		return c
	}}, {"libpython", func() (c cost) {
		main.with(func(in pyhost.Target) {
			args := w.arguments(j, w.length)
			c, _ = measured(must(pyhost.Call[string](w.ctx, in, "jobs:measure", args[0], args[1], args[2])))
		})
		return c
	}}}
}

// calling checks each caller's first result against plain Python's.
func (w *workshop) calling(j job) operation {
	input := j.input
	if samples, ok := input.([]float64); ok {
		input = pyhost.Array[float64]{Data: samples}
	}
	if !w.only.MatchString(j.name) {
		return nil
	}
	_, want := w.program(j, 0, w.python)
	return func(target pyhost.Target) func() int {
		checked := false
		return func() int {
			result := must(pyhost.Call[string](w.ctx, target, "jobs:"+j.function, input))
			if !checked && crc32.ChecksumIEEE([]byte(result)) != want {
				log.Fatalf("%s gave another result than plain Python", j.name)
			}
			checked = true
			return 1
		}
	}
}

// commands times whole programs, which import what they need and make one call.
func (w *workshop) commands(b *bench) {
	tool := sync.OnceValue(func() string {
		path := filepath.Join(w.dir, "pyhost")
		build := exec.CommandContext(w.ctx, "go", "build", "-o", path, "github.com/pyhost/pyhost/cmd/pyhost")
		build.Stderr = os.Stderr
		check(build.Run())
		return path
	})
	whole := func(j job, command func() []string) func() cost {
		return func() cost {
			args, start := command(), time.Now()
			w.program(j, 0, args...)
			return cost{wall: float64(time.Since(start))}
		}
	}
	all := jobs()
	for _, j := range []job{all[4], all[1], all[7]} {
		for _, in := range []string{"sub", "main", "process"} {
			if in != "sub" || !j.needsAll() {
				b.compare(fmt.Sprintf("pyhost run --in %s: %s", in, j.name), 0, whole(j, func() []string { return []string{tool(), "run", "--in", in} }),
					contestant{"python", whole(j, func() []string { return []string{w.python} })})
			}
		}
	}
}
