package pyhost_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pyhost/pyhost"
)

func interpreter(setup string) (ctx context.Context, in *pyhost.Interpreter, stop func()) {
	ctx = context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if in, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: setup}); err != nil {
		log.Fatal(err)
	}
	return ctx, in, func() { _ = rt.Close(ctx) }
}

type Player struct {
	Name  string   `py:"name,required"`
	Score uint8    `py:"score"`
	Tags  []string `py:"tags,omitempty"`
}

func (Player) PythonClass() string { return "Player" } // without this it is a dict

func ExampleInstance() {
	ctx, in, stop := interpreter(`
from dataclasses import dataclass, field
@dataclass
class Player:
    name: str
    score: int
    tags: list[str] = field(default_factory=lambda: ["new"])
`)
	defer stop()

	ada := Player{Name: "Ada", Score: 200}
	ada, err := pyhost.Call[Player](ctx, in, "dataclasses:replace", ada, pyhost.Kw("score", 250))
	fmt.Println(ada, err)
	_, err = pyhost.Eval[[]Player](ctx, in, "[Player('Bob', 300)]")
	fmt.Println(err)
	// Output:
	// {Ada 250 [new]} <nil>
	// pyhost: cannot convert result[0].score: 300 does not fit uint8
}

type Words []string

func (w Words) MarshalPython() (any, error) { return strings.Join(w, " "), nil }

func (w *Words) UnmarshalPython(decode func(into any) error) error {
	var text string
	err := decode(&text)
	*w = strings.Fields(text)
	return err
}

func ExampleMarshaler() {
	ctx, in, stop := interpreter("")
	defer stop()

	words, err := pyhost.Call[Words](ctx, in, "string:capwords", Words{"two", "words"})
	fmt.Printf("%q %v\n", words, err)
	// Output: ["Two" "Words"] <nil>
}

func ExampleObject() {
	ctx, in, stop := interpreter("")
	defer stop()

	pattern, err := pyhost.Call[*pyhost.Object](ctx, in, "re:compile", `\d+`)
	if err != nil {
		log.Panic(err)
	}
	defer pattern.Close()
	numbers, err := pyhost.CallMethod[[]string](ctx, pattern, "findall", "1 and 23")
	fmt.Println(numbers, err)
	// Output: [1 23] <nil>
}

func ExampleIterate() {
	ctx, in, stop := interpreter("")
	defer stop()

	letters, _ := pyhost.Eval[*pyhost.Object](ctx, in, "iter('ab')")
	defer letters.Close()
	for letter, err := range pyhost.Iterate[string](ctx, letters) {
		fmt.Println(letter, err)
	}
	// Output:
	// a <nil>
	// b <nil>
}

func ExampleBind() {
	ctx, in, stop := interpreter("")
	defer stop()

	median, err := pyhost.Bind[func(context.Context, []float64) (float64, error)](ctx, in, "statistics:median")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(median(ctx, []float64{1, 5, 2}))
	// Output: 2 <nil>
}

func ExampleLendWritable() {
	ctx, in, stop := interpreter("def negate(view):\n    for i, x in enumerate(view): view[i] = -x")
	defer stop()

	samples := []float32{1, 2, 3}
	loan := pyhost.LendWritable(&samples) // samples is now nil
	_, callErr := pyhost.Call[any](ctx, in, "negate", loan)
	samples, err := loan.Reclaim(ctx) // nil and an error, unless Python has let go
	fmt.Println(samples, callErr, err)
	// Output: [-1 -2 -3] <nil> <nil>
}

func ExampleBorrow() {
	ctx, in, stop := interpreter("from array import array")
	defer stop()
	numbers, _ := pyhost.Eval[*pyhost.Object](ctx, in, "array('d', [1, 2.5])")
	defer numbers.Close()

	err := pyhost.Borrow(ctx, numbers, func(data []float64) error {
		_, err := fmt.Println(data)
		return err
	})
	fmt.Println(err)
	// Output:
	// [1 2.5]
	// <nil>
}
