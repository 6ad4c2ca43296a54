package pyhost_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close(ctx)

	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: "def add(a, b): return a + b"})
	if err != nil {
		log.Panic(err)
	}
	sum, err := pyhost.Call[int](ctx, in, "add", 1, 2)
	fmt.Println(sum, err) // 3 <nil>

	_, err = pyhost.Call[any](ctx, in, "json:loads", "{")
	if e, ok := errors.AsType[*pyhost.Error](err); ok {
		fmt.Println(e.Type) // json.decoder.JSONDecodeError
	}
	// Output:
	// 3 <nil>
	// json.decoder.JSONDecodeError
}

func ExampleCall() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})

	counts, err := pyhost.Call[map[string]int](ctx, in, "collections:Counter", []string{"a", "b", "a"})
	fmt.Println(counts, err)
	_, err = pyhost.Eval[[]uint8](ctx, in, "[1, 256]")
	fmt.Println(err)
	// Output:
	// map[a:2 b:1] <nil>
	// pyhost: cannot convert result[1]: 256 does not fit uint8
}

func ExampleThread_Checkpoint() {
	ctx := context.Background()
	rt, _ := pyhost.Start(ctx, pyhost.Config{Engine: pyhost.Bare})
	defer rt.Close(ctx)
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})

	short, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	err := pyhost.Do(short, in, func(th *pyhost.Thread) error {
		for { // an eval loop
			if err := th.Checkpoint(ctx); err != nil {
				return err
			}
		}
	})
	fmt.Println(err)
	// Output: context deadline exceeded (the request may have run)
}

func ExamplePendingQueue() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: "inbox = []"})
	done := make(chan error)
	go func() { done <- in.Exec(ctx, "while len(inbox) < 2: pass") }()

	err = in.AddPendingCall(ctx, func(th *pyhost.Thread) error { return th.Exec(ctx, "inbox.append('a')") })
	fmt.Println(err)

	call, err := pyhost.PendingPython("inbox.append", "b")
	fmt.Println(err, in.Pending().TryAdd(call))

	inbox, err := pyhost.Eval[[]string](ctx, in.Pending(), "inbox") // waits for the result
	fmt.Println(inbox, err, <-done)
	// Output:
	// <nil>
	// <nil> <nil>
	// [a b] <nil> <nil>
}

func ExamplePlacement() {
	fmt.Println(pyhost.Subinterpreter, pyhost.Main, pyhost.Process, pyhost.Placement(-1))
	// Output: subinterpreter main process pyhost.Placement(-1)
}

func ExampleEngine() {
	fmt.Println(pyhost.Config{}.Engine, pyhost.Bare)
	// Output: cpython bare
}
