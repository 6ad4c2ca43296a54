// Command demo runs Python work in several interpreters at once, checks it, and
// cancels a runaway call.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"math/big"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

//go:embed primes.py
var source string

const goroutines, perGoroutine = 256, 4000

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
	all := make([]*pyhost.Interpreter, min(max(runtime.GOMAXPROCS(0), 2), 8))
	for i := range all {
		if all[i], err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: source}); err != nil {
			return err
		}
	}
	version, err := pyhost.Call[string](ctx, all[0], "platform:python_version")
	if err != nil {
		return err
	}
	fmt.Printf("CPython %s counts the primes below %d for %d goroutines.\n", version, goroutines*perGoroutine, goroutines)

	want := primesInGo()
	one, err := countPrimes(ctx, all[:1], want)
	if err != nil {
		return err
	}
	many, err := countPrimes(ctx, all, want)
	if err != nil {
		return err
	}
	fmt.Printf("Speed-up over one interpreter: %.2fx on %d cores.\n", one.Seconds()/many.Seconds(), runtime.NumCPU())
	return cancelRunaway(ctx, all[0])
}

func primesInGo() (counts [goroutines]int) {
	for n := range int64(goroutines * perGoroutine) {
		if big.NewInt(n).ProbablyPrime(0) { // exact below 2^64
			counts[n/perGoroutine]++
		}
	}
	return counts
}

func countPrimes(ctx context.Context, interpreters []*pyhost.Interpreter, want [goroutines]int) (time.Duration, error) {
	var got [goroutines]int
	var group errgroup.Group
	start := time.Now()
	for i := range got {
		group.Go(func() (err error) {
			got[i], err = pyhost.Call[int](ctx, interpreters[i%len(interpreters)], "count_primes", i*perGoroutine, (i+1)*perGoroutine)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	took, total := time.Since(start), 0
	if got != want {
		return 0, fmt.Errorf("the counts are %v in Python but %v in Go", got, want)
	}
	for _, n := range got {
		total += n
	}
	fmt.Printf("  interpreters: %d   primes: %d, as Go finds too   time: %v\n", len(interpreters), total, took.Round(time.Millisecond))
	return took, nil
}

func cancelRunaway(ctx context.Context, in *pyhost.Interpreter) error {
	deadline := time.Now().Add(100 * time.Millisecond)
	short, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, err := pyhost.Call[any](short, in, "run_away")
	if !errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(errors.New("the runaway call was not cancelled"), err)
	}
	fmt.Println("A runaway call with a 100 ms deadline:", err)
	if _, err := pyhost.Call[int](ctx, in, "count_primes", 0, 10); err != nil {
		return err
	}
	fmt.Printf("Its interpreter answered the next call %v after the deadline.\n", time.Since(deadline).Round(time.Microsecond))
	return nil
}
