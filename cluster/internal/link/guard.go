package link

import (
	"fmt"
	"net"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/pyhost/pyhost/internal/wire"
)

// chunkType is the one type of message that a link carries.
const chunkType = "google.protobuf.BytesValue"

// guard stands before the endpoint reader, which believes any peer and panics at
// what it does not know. The service's other methods are left unimplemented.
type guard struct {
	remote.UnimplementedRemotingServer
	link  *Link
	inbox *actor.PID
}

func (g guard) Receive(stream remote.Remoting_ReceiveServer) error {
	defer g.link.End(errBroken)
	return g.link.remoting.reader.Receive(&guarded{stream, g})
}

type guarded struct {
	remote.Remoting_ReceiveServer
	guard guard
}

// Recv readdresses everything to the link's inbox, so that a peer reaches no actor.
func (g *guarded) Recv() (*remote.RemoteMessage, error) {
	m, err := g.Remoting_ReceiveServer.Recv()
	batch := m.GetMessageBatch()
	if batch == nil {
		return m, err
	}
	if !slices.Equal(batch.TypeNames, []string{chunkType}) {
		err := fmt.Errorf("%w: the peer sent messages of the types %.100q", wire.ErrVersion, batch.TypeNames)
		g.guard.link.End(err)
		return nil, err
	}
	batch.Targets = []*actor.PID{g.guard.inbox}
	for _, e := range batch.Envelopes {
		*e = remote.MessageEnvelope{MessageData: e.MessageData}
	}
	return m, nil
}

// accepted is a listener for a link's inbound connection alone.
type accepted struct {
	link  *Link
	given bool
}

func (a *accepted) Accept() (net.Conn, error) {
	if !a.given {
		a.given = true
		return a.link.in, nil
	}
	<-a.link.Life.Done()
	return nil, net.ErrClosed
}

func (a *accepted) Addr() net.Addr { return a.link.in.LocalAddr() }
func (*accepted) Close() error     { return nil }
