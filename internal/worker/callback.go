package worker

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// callback returns the host's answer, or its error.
func (w *worker) callback(f *wire.Frame) (*wire.Frame, error) {
	reply, err := w.ask(f)
	if err != nil {
		return nil, err
	}
	if failure := reply.Failure(); failure != nil {
		runtime.AddCleanup(failure, func(origin uint64) { w.link.Send(&wire.Frame{Kind: wire.Forget, Ref: origin}) }, failure.Origin)
		if reply.Flags&wire.Ended != 0 { // so that Python does not take it for an ordinary error
			w.end(f.ID)
		}
		return nil, failure
	}
	return reply, nil
}

// end cancels a request, or with 0 the threads that serve none.
func (w *worker) end(request uint64) {
	if request == 0 {
		w.main.Home().Native.StopThreads()
	} else if cancel, ok := w.cancels.Load(request); ok {
		cancel.(func())()
	}
}

// takeFunction returns the stand-in for one of the host's functions, or nil.
func (w *worker) takeFunction(token uint64) *gofunc.Func {
	found, err := w.callback(&wire.Frame{Kind: wire.Take, Ref: token})
	if err != nil || found.Ref != token {
		return nil
	}
	return &gofunc.Func{
		Name: string(found.Text), Params: &codec.Params{Shape: found.Shape},
		// It is called with the GIL, and the host reads the link whatever it is doing.
		Release: func() { w.link.Send(&wire.Frame{Kind: wire.Release, Ref: token}) },
		Forward: func(ctx context.Context, args []byte) ([]byte, *codec.Cargo, error) {
			request, _ := ctx.Value(requestKey{}).(uint64)
			reply, err := w.callback(&wire.Frame{Kind: wire.Call, Ref: token, ID: request, Data: args})
			switch {
			case err != nil:
				return nil, nil, err
			case reply.Flags&wire.Laden == 0:
				return reply.Data, nil, nil
			}
			return reply.Data, codec.Holding(func() { w.link.Send(&wire.Frame{Kind: wire.Built, ID: reply.ID}) }), nil
		},
	}
}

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
