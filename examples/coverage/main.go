// Command coverage counts how often each line of a Python function runs.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pyhost/pyhost"
)

const source = `def collatz(n):
    if n < 1:
        raise ValueError(n)
    while n > 1:
        n = 3 * n + 1 if n % 2 else n // 2
    return n`

func run(ctx context.Context) error {
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		return err
	}
	defer rt.Close(ctx)
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: source})
	if err != nil {
		return err
	}

	hits := map[int]int{} // one thread runs the calls
	err = in.SetTrace(ctx, func(e pyhost.TraceEvent) error {
		if e.Kind == pyhost.TraceLine && e.Function == "collatz" {
			hits[e.Line]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := pyhost.Call[int](ctx, in, "collatz", 6); err != nil {
		return err
	}
	for i, line := range strings.Split(source, "\n") {
		fmt.Printf("%d | %s\n", hits[i+1], line)
	}
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
