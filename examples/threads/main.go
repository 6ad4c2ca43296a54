// Command threads embeds Python with a goroutine for each thread.
package main

import (
	"context"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

const source = `
import threading
local, totals = threading.local(), []

def begin(): local.total = 0
def add(n): local.total += n
def finish(): totals.append(local.total)
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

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

	var group errgroup.Group
	for scale := 1; scale <= 3; scale++ {
		numbers := make(chan int, 10)
		group.Go(func() error { return consume(ctx, in, numbers) })
		for n := 1; n <= 10; n++ {
			numbers <- n * scale
		}
		close(numbers)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	totals, err := pyhost.Eval[[]int](ctx, in, "sorted(totals)")
	fmt.Println(totals)
	return err
}

// consume is one Python thread from start to finish, with thread-local state.
func consume(ctx context.Context, in *pyhost.Interpreter, numbers <-chan int) error {
	th, err := in.Ensure(ctx) // this goroutine is now a Python thread
	if err != nil {
		return err
	}
	defer th.Release()

	for err = th.Exec(ctx, "begin()"); err == nil; {
		n, more := 0, false
		err = th.AllowThreads(ctx, func() error { // others run while this one waits
			n, more = <-numbers
			return nil
		})
		if err == nil && !more {
			return th.Exec(ctx, "finish()")
		}
		if err == nil {
			_, err = pyhost.Call[any](ctx, th, "add", n)
		}
	}
	return err
}
