// Command host starts a child that is stuck in C and has a child of its own,
// prints their ids, and waits to be killed.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pyhost/pyhost"
)

func init() { fmt.Println("init") }

func main() {
	fmt.Println("main")
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{Engine: pyhost.Bare})
	if err != nil {
		log.Fatal(err)
	}
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
		Placement: pyhost.Process, Process: pyhost.ProcessConfig{Worker: os.Getenv("WORKER")},
		Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"say": func(a, b int) { fmt.Println(a, b) }}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(in.Exec(ctx, `
import host, os, re, subprocess, threading
sleeper = subprocess.Popen(['sleep', '1000'])
thread = threading.Thread(target=host.say, args=[os.getpid(), sleeper.pid])
thread.start(); thread.join()
re.fullmatch(r'(x+)+y', 'x' * 60)`))
}
