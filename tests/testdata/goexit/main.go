// Command goexit ends a pending call by runtime.Goexit in the middle of Python
// code. That strands a thread, so a test runs it in a process of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"

	"github.com/pyhost/pyhost"
)

func main() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{Pending: pyhost.PendingConfig{OnError: func(error) {}}})
	if err != nil {
		log.Fatal(err)
	}
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	neighbour, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	err = pyhost.Do(ctx, in, func(th *pyhost.Thread) error {
		var exit pyhost.PendingCall
		exit = func(other *pyhost.Thread) error {
			if other.ID() == th.ID() {
				runtime.Goexit()
			}
			return in.Pending().TryAdd(exit)
		}
		return errors.Join(in.AddPendingCall(ctx, exit), th.Exec(ctx, "while True: pass"))
	})
	fmt.Println(errors.Is(err, pyhost.ErrFailed), neighbour.Exec(ctx, "pass"))
}
