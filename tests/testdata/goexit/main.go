// Command goexit calls runtime.Goexit on a thread that Python started. That
// strands the thread, so a test runs it in a process of its own.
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
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"exit": runtime.Goexit}}}})
	neighbour, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	err = in.Exec(ctx, "import host, threading; thread = threading.Thread(target=host.exit); thread.start(); thread.join()")
	fmt.Println(errors.Is(err, pyhost.ErrFailed), neighbour.Exec(ctx, "pass"))
}
