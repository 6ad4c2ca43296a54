package hostio

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
)

type logSink struct {
	handler slog.Handler
	permit  *Permit
}

type logRecord struct {
	Level          int
	Microseconds   int64
	Message        string
	Logger         string
	File, Function string
	Line           int
	Attrs          codec.Items[string, any]
}

// Logging returns the functions for the handler that Python's root logger has.
func Logging(handler slog.Handler, permit *Permit) map[string]any {
	s := logSink{handler, permit}
	return map[string]any{"enabled": gofunc.Typed(s.enabled), "handle": gofunc.Typed(s.handle), "check": gofunc.Typed(checkLogValue)}
}

// slogLevel maps DEBUG, INFO, WARNING and ERROR to their namesakes, and rounds others down.
func slogLevel(python int) slog.Level { return slog.Level(python*4/10 - 8) }

// enabled returns nil once the logger is no longer to be used.
func (s logSink) enabled(ctx context.Context, args struct{ Level int }) (*bool, error) {
	if !s.permit.enter() {
		return nil, nil
	}
	defer s.permit.leave()
	return new(s.handler.Enabled(ctx, slogLevel(args.Level))), nil
}

func (s logSink) handle(ctx context.Context, r logRecord) (none struct{}, err error) {
	if !s.permit.enter() {
		return none, nil
	}
	defer s.permit.leave()
	// A Record's own source is a program counter, which Python code does not have.
	record := slog.NewRecord(time.UnixMicro(r.Microseconds), slogLevel(r.Level), r.Message, 0)
	record.AddAttrs(slog.String("logger", r.Logger), slog.Any(slog.SourceKey, &slog.Source{Function: r.Function, File: r.File, Line: r.Line}))
	for _, attr := range r.Attrs {
		record.AddAttrs(slog.Any(attr.Key, attr.Value))
	}
	return none, s.handler.Handle(ctx, record)
}

// checkLogValue fails for a value that does not convert, or that a JSON handler would lose.
func checkLogValue(_ context.Context, args struct{ Value any }) (struct{}, error) {
	_, err := json.Marshal(args.Value)
	return struct{}{}, err
}
