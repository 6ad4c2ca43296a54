package tests

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

type traceKey struct{}

type tracingHandler struct{ slog.Handler }

func (h tracingHandler) Handle(ctx context.Context, r slog.Record) error {
	r.Add("trace", ctx.Value(traceKey{}))
	return h.Handler.Handle(ctx, r)
}

func TestLoggingGoesToSlog(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	var out bytes.Buffer
	var stderr strings.Builder
	var level slog.LevelVar
	in := open(t, rt, pyhost.InterpreterConfig{
		Logger: slog.New(tracingHandler{slog.NewJSONHandler(&out, &slog.HandlerOptions{Level: &level})}), Stderr: &stderr,
		FS: files(map[string]string{"app.py": "import logging\ndef work():\n    logging.getLogger(__name__).info('%d done', 3)"}),
		Setup: `
import app, logging
class Hostile:
    def __repr__(self): raise ValueError
cycle = []; cycle.append(cycle)
async def later(): logging.warning("later")`,
	})
	ctx = context.WithValue(ctx, traceKey{}, "t1")
	take := func() (record map[string]any) {
		t.Helper()
		require.NoError(t, json.Unmarshal(out.Bytes(), &record), stderr.String())
		out.Reset()
		return record
	}
	logged := func(source string) map[string]any {
		t.Helper()
		require.NoError(t, in.Exec(ctx, source))
		return take()
	}

	record := logged("app.work()")
	when, err := time.Parse(time.RFC3339Nano, record["time"].(string))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), when, time.Minute)
	delete(record, "time")
	assert.Equal(t, map[string]any{
		"level": "INFO", "msg": "3 done", "logger": "app", "trace": "t1",
		"source": map[string]any{"file": "/dev/null/fs/app.py", "line": 3.0, "function": "work"},
	}, record)

	_, err = pyhost.Call[any](ctx, in, "later")
	require.NoError(t, err)
	assert.Subset(t, take(), map[string]any{"level": "WARN", "trace": "t1"})
	assert.Equal(t, "ERROR+4", logged("logging.critical('')")["level"])
	assert.Equal(t, "INFO+2", logged("logging.log(25, '')")["level"])

	record = logged(`logging.info("\ud800", extra=dict(n=1, rows=[{"a": 1.5}], cycle=cycle, kind=int, keys={1: 2j}, nan=float("nan"), bad=Hostile()))`)
	assert.Subset(t, record, map[string]any{
		"msg": `\ud800`, "n": 1.0, "rows": []any{map[string]any{"a": 1.5}}, "cycle": "[[...]]", "kind": "<class 'int'>", "keys": "{1: 2j}", "nan": "nan",
	})
	assert.Contains(t, record["bad"], "Hostile object")

	record = logged("try: 1/0\nexcept Exception: logging.exception('failed', stack_info=True)")
	assert.Equal(t, "ERROR", record["level"])
	assert.Contains(t, record["exception"], "ZeroDivisionError")
	assert.Contains(t, record["stack"], "Stack (most recent call last)")

	// What slog discards is not made into a record, or at least not formatted.
	assert.False(t, eval[bool](t, in, "logging.root.isEnabledFor(logging.DEBUG)"))
	require.NoError(t, in.Exec(ctx, "logging.root.setLevel('DEBUG'); logging.debug('%r', Hostile())"))
	assert.Empty(t, out.String())
	level.Set(slog.LevelDebug)
	assert.Equal(t, "DEBUG", logged("logging.debug('')")["level"])
	assert.Empty(t, stderr.String())
}
