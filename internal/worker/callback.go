package worker

import (
	"context"
	"encoding/binary"
	"runtime"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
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
			thread := binary.AppendVarint(nil, gofunc.ThreadOf(ctx))
			reply, err := w.callback(&wire.Frame{Kind: wire.Call, Ref: token, ID: request, Text: thread, Data: args})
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
