package loadtest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/loadtest"
)

func ExampleRun() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	report, err := loadtest.Run(ctx, rt, loadtest.Config{Producers: 100, Calls: 50_000})
	if err == nil {
		err = report.Check(loadtest.Limits{P99: time.Minute})
	}
	fmt.Println(err, report.Executed, report.Lost)
	// Output: <nil> 50000 0
}
