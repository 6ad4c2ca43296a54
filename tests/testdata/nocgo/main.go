// Command nocgo tries both engines. A test builds it without cgo.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/pyhost/pyhost"
)

func main() {
	ctx := context.Background()
	_, err := pyhost.Start(ctx, pyhost.Config{})
	fmt.Println("cpython:", errors.Is(err, pyhost.ErrNoPython), err)

	rt, err := pyhost.Start(ctx, pyhost.Config{Engine: pyhost.Bare})
	if err != nil {
		log.Fatal(err)
	}
	th, err := rt.Ensure(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("bare:", errors.Join(th.Checkpoint(ctx), th.Release(), rt.Close(ctx)))
}
