package link

import (
	"errors"
	"net"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/pyhost/pyhost/internal/wire"
)

// inbox is the actor process that puts a link's frames together again. It runs on
// the endpoint reader's goroutine.
type inbox struct {
	link   *Link
	handle func(*wire.Frame) error
	chunks net.Buffers
}

// SendUserMessage takes a chunk. One that is not full ends its frame, or if it is
// empty and alone is a heartbeat.
func (in *inbox) SendUserMessage(_ *actor.PID, message any) {
	chunk := message.(*wrapperspb.BytesValue).Value
	if in.link.Life.Err() != nil || (len(chunk) == 0 && len(in.chunks) == 0) {
		return
	}
	in.chunks = append(in.chunks, chunk)
	if len(chunk) > chunkSize || len(in.chunks) > MaxFrame/chunkSize+1 {
		in.link.End(errors.New("the peer sent too large a message"))
	} else if len(chunk) < chunkSize {
		if err := in.deliver(); err != nil {
			in.link.End(err)
		}
	}
}

func (in *inbox) deliver() error {
	in.link.delivering.Store(true)
	defer in.link.delivering.Store(false)
	var f wire.Frame
	var data []byte
	if len(in.chunks) > 1 {
		data = make([]byte, 0, len(in.chunks)*chunkSize)
	}
	err := wire.Read(&in.chunks, &f, data)
	if in.chunks = nil; err != nil {
		return err
	}
	return in.handle(&f)
}

func (*inbox) SendSystemMessage(*actor.PID, any) {}
func (*inbox) Stop(*actor.PID)                   {}
