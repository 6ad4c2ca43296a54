package worker

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// hooks is what the host has asked to hear of.
type hooks struct {
	mu     sync.Mutex
	events []string
}

// listen adds a hook for the events that no earlier one forwards, so that each goes once.
func (w *worker) listen(events []string) error {
	ctx := context.Background()
	w.hooks.mu.Lock()
	defer w.hooks.mu.Unlock()
	known := w.hooks.events
	events = slices.DeleteFunc(events, func(event string) bool { return slices.Contains(known, event) })
	w.hooks.events = append(slices.Clip(known), events...)
	if at := slices.Index(events, engine.OpenCodeEvent); at >= 0 {
		if err := w.rt.SetOpenCode(ctx, w.openCode); err != nil {
			return err
		}
		events = slices.Delete(events, at, at+1)
	}
	if len(events) == 0 || slices.Contains(known, engine.EveryEvent) {
		return nil
	}
	if slices.Contains(events, engine.EveryEvent) {
		events = nil
	}
	return w.rt.AddAuditHook(ctx, &messages.AuditHook{
		Interpreter: engine.EveryInterpreter, Events: events, Reentrant: true, // it stands for several
		Func: func(entry any, interpreter int64, event string, args []any) error {
			if interpreter == engine.EveryInterpreter || slices.Contains(known, event) {
				return nil
			}
			f := wire.Frame{Kind: wire.Audit, Text: []byte(event), Data: codec.AppendLenient(nil, args)}
			if entry == nil {
				f.Flags = wire.Sealed
			}
			_, err := w.callback(&f)
			return err
		},
	})
}

func (w *worker) openCode(path string) (io.Reader, error) {
	reply, err := w.callback(&wire.Frame{Kind: wire.OpenCode, Text: []byte(path)})
	if err != nil {
		return nil, err
	}
	return bytes.NewReader(reply.Data), nil
}
