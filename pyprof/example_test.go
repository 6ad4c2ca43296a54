package pyprof_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/google/pprof/profile"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pyprof"
)

func ExampleStart() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	if err != nil {
		log.Fatal(err)
	}
	file := new(bytes.Buffer)

	profiler, err := pyprof.Start(ctx, rt, pyprof.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = in.Exec(ctx, "sum(n * n for n in range(10**6))")
	if err := profiler.Stop(file); err != nil {
		log.Fatal(err)
	}

	parsed, unreadable := profile.Parse(file)
	fmt.Println(errors.Join(err, unreadable, rt.Close(ctx)), parsed.DefaultSampleType)
	// Output: <nil> cpu
}
