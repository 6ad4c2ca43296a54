package pyhost_test

import (
	"context"
	"fmt"
	"log"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/pyhost/pyhost"
)

func ExampleConfig_telemetry() {
	ctx := context.Background()
	spans := tracetest.NewSpanRecorder()
	meters, tracers := sdkmetric.NewMeterProvider(), sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	rt, err := pyhost.Start(ctx, pyhost.Config{MeterProvider: meters, TracerProvider: tracers})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close(ctx)
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Name: "render"})
	if err != nil {
		log.Panic(err)
	}

	_, _ = pyhost.Call[float64](ctx, pool, "math:sqrt", "nine")
	span := spans.Ended()[0]
	fmt.Println(span.Name(), span.Attributes()[0].Value.AsString(), span.Status().Description)
	// Output: math:sqrt render must be real number, not str
}
