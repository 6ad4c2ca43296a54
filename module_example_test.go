package pyhost_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/pyhost/pyhost"
)

type lookup struct {
	UserID   int
	Fallback string `py:",omitzero"`
}

func userName(_ context.Context, args lookup) (string, error) {
	if args.UserID == 1 {
		return "ada", nil
	}
	return args.Fallback, nil
}

func ExampleModule() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	users := pyhost.Module{Name: "app.users", Members: map[string]any{
		"shout":      strings.ToUpper,
		"name":       pyhost.Func(userName),
		"name_later": pyhost.Async(pyhost.Func(userName)),
	}}
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
		Modules: []pyhost.Module{users},
		Setup: `
from app import users
async def greet(id): return users.shout(await users.name_later(id, fallback="you"))`,
	})
	fmt.Println(err)
	fmt.Println(pyhost.Call[string](ctx, in, "greet", 2))

	stubs, _ := pyhost.Stubs(users)
	fmt.Print(stubs["app/users.pyi"])
	// Output:
	// <nil>
	// YOU <nil>
	// def name(user_id: int, fallback: str = ...) -> str: ...
	// async def name_later(user_id: int, fallback: str = ...) -> str: ...
	// def shout(arg0: str, /) -> str: ...
}

func ExampleStream() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})

	numbers := slices.Values([]int{1, 2, 3, 4})
	for total, err := range pyhost.Stream[int](ctx, in, "itertools:accumulate", pyhost.Pass(numbers)) {
		if err != nil || total > 5 {
			break
		}
		fmt.Println(total)
	}
	// Output:
	// 1
	// 3
}

func ExampleChannel() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: `
def square(jobs, results):
    for n in jobs: results.send(n * n)
    results.close()`})

	jobs, results := pyhost.NewChannel[int](8), pyhost.NewChannel[int](8)
	go pyhost.Call[any](ctx, in, "square", jobs, results)
	fmt.Println(jobs.Send(ctx, 7))
	jobs.Close()
	for n, err := range results.All(ctx) {
		fmt.Println(n, err)
	}
	// Output:
	// <nil>
	// 49 <nil>
}
