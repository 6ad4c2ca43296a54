package link

import (
	"io"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// outbound is the endpoint writer's stream. Its failures end the link instead of
// reaching the writer, which would sleep, dial again and drop messages unseen.
type outbound struct {
	grpc.ClientStream // nil only if the link has ended
	link              *Link
	greeted           bool
}

func (o *outbound) try(operation func() error) {
	if o.link.Life.Err() == nil {
		if err := operation(); err != nil {
			o.link.End(errBroken)
		}
	}
}

func (o *outbound) SendMsg(m any) error {
	o.try(func() error { return o.ClientStream.SendMsg(m) })
	o.link.written(len(m.(*remote.RemoteMessage).GetMessageBatch().GetEnvelopes()))
	return nil
}

// sendChunk is for while the writer has nothing to send.
func (o *outbound) sendChunk(chunk []byte) {
	o.try(func() error {
		data, name, err := remote.Serialize(wrapperspb.Bytes(chunk), 0)
		if err != nil {
			return err
		}
		return o.ClientStream.SendMsg(batchOf(name, &remote.MessageEnvelope{MessageData: data}))
	})
}

// batchOf names no target, which the guard supplies.
func batchOf(typeName string, envelope *remote.MessageEnvelope) *remote.RemoteMessage {
	return &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
		TypeNames: []string{typeName}, Envelopes: []*remote.MessageEnvelope{envelope},
	}}}
}

func (o *outbound) RecvMsg(m any) error {
	o.try(func() error { return o.ClientStream.RecvMsg(m) })
	if o.greeted {
		o.link.End(errBroken)
		return io.EOF
	}
	o.greeted = true
	m.(*remote.RemoteMessage).MessageType = new(remote.RemoteMessage_ConnectResponse)
	return nil
}

func (*outbound) CloseSend() error { return nil }
