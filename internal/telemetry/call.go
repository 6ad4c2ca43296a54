package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Call is a call that is timed, traced or both. One goroutine uses it.
type Call struct {
	// Context has the call's span.
	Context context.Context
	Began   Instant
	span    trace.Span
}

// Failure describes a call's error. It is a plain value.
type Failure struct {
	// Type is one of few. Stack is set for a Python exception.
	Type, Message, Stack string
}

// CountCall reports whether Begin is to follow.
func (m *Meter) CountCall() bool { return m.calls.pick(1) || m.registry.tracer != nil }

// Begin starts to time a call.
func (m *Meter) Begin(ctx context.Context, name string) *Call {
	c := &Call{Context: ctx}
	if tracer := m.registry.tracer; tracer != nil {
		c.Context, c.span = tracer.Start(ctx, name, trace.WithAttributes(m.labels...))
	}
	c.Began = m.calls.stamp()
	return c
}

// End ends a call that CountCall has counted. c is nil without Begin, and failure without an error.
func (m *Meter) End(c *Call, failure *Failure) {
	var kind attribute.KeyValue
	if failure != nil {
		kind = attribute.String("error.type", failure.Type)
		m.registry.failures.Add(context.Background(), 1, metric.WithAttributeSet(m.with(kind)))
		if m.over() { // no collection may come by
			m.flush()
		}
	}
	if c == nil {
		return
	}
	m.Record(c.Context, callDuration, c.Began)
	if c.span == nil {
		return
	}
	if failure != nil {
		c.span.SetAttributes(kind)
		c.span.SetStatus(codes.Error, failure.Message)
	}
	if failure != nil && failure.Stack != "" {
		c.span.AddEvent("exception", trace.WithAttributes(
			attribute.String("exception.type", failure.Type), attribute.String("exception.message", failure.Message),
			attribute.String("exception.stacktrace", failure.Stack)))
	}
	c.span.End()
}
