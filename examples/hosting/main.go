// Command hosting calls Python from Go, with a deadline and a typed result.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/pyhost/pyhost"
)

func main() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: "def add(a, b): return a + b"})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	fmt.Println(pyhost.Call[int](ctx, in, "add", 1, 2)) // 3 <nil>

	short, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	err = in.Exec(short, "while True: pass")
	fmt.Println(errors.Is(err, context.DeadlineExceeded)) // true

	_, err = pyhost.Call[any](ctx, in, "json:loads", "{")
	if e, ok := errors.AsType[*pyhost.Error](err); ok {
		fmt.Println(e.Type) // json.decoder.JSONDecodeError
	}
}
