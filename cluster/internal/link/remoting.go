package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/pyhost/pyhost/cluster/internal/private"
)

const (
	// A batch of the largest chunks is under gRPC's limit of 4 MiB.
	chunkSize, batchSize = 32 << 10, 100
	// window is fixed, which spares the pings by which gRPC would estimate it.
	window = 8 << 20
)

// remoting is the process's one Remote, to which each link is an address. It has
// no goroutine and no socket of its own. It is never shut down gracefully, which
// is what panics, and is started once, because that writes to gRPC's globals.
type remoting struct {
	*remote.Remote
	system *actor.ActorSystem
	reader remote.RemotingServer
	links  sync.Map // of *Link, by address
}

var sharedRemoting = sync.OnceValues(startRemoting)

// Prepare starts remoting. It comes before the process's other use of gRPC, if it
// can. Any goroutine may call it.
func Prepare() error {
	_, err := sharedRemoting()
	return err
}

// NewSystem returns an actor system that logs nothing. Any goroutine may call it.
func NewSystem() *actor.ActorSystem {
	return actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		actor.WithDeadLetterThrottleInterval(time.Millisecond)) // it is the life of a goroutine
}

func startRemoting() (r *remoting, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("pyhost: starting Proto.Actor's remoting: %v", reason)
		}
	}()
	if logger := private.GRPCLogger(); logger != nil {
		defer grpclog.SetLoggerV2(logger) // Start silences it
	}
	r = &remoting{system: NewSystem()}
	cfg := remote.Configure("127.0.0.1", 0,
		// Start insists on listening. Without a certificate it can accept nobody.
		remote.WithServerOptions(grpc.Creds(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS13}))),
		remote.WithDialOptions(grpc.WithContextDialer(r.dial), grpc.WithStreamInterceptor(r.openStream), grpc.WithDisableRetry(),
			grpc.WithTransportCredentials(insecure.NewCredentials())), // dial's connections have TLS already
		remote.WithEndpointWriterBatchSize(batchSize), remote.WithEndpointWriterQueueSize(batchSize))
	r.Remote = remote.NewRemote(r.system, cfg)
	r.Start()
	r.Shutdown(false) // which stops only the listener
	r.system.EventStream.Subscribe(func(event any) {
		if connected, ok := event.(*remote.EndpointConnectedEvent); ok {
			close(r.link(connected.Address).opened)
		}
	})
	r.reader, err = private.Field[remote.RemotingServer](r.Remote, "edpReader")
	return r, err
}

// link is for an address whose endpoint has yet to open, for which Serve waits.
func (r *remoting) link(address string) *Link {
	found, _ := r.links.Load(address)
	return found.(*Link)
}

// dial gives a link's connection away once, so that no message can follow a lost one.
func (r *remoting) dial(_ context.Context, address string) (net.Conn, error) {
	if found, ok := r.links.Load(address); ok && !found.(*Link).dialled.Swap(true) {
		return found.(*Link).out, nil
	}
	return nil, errors.New("the connection has ended")
}

func (r *remoting) openStream(_ context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string,
	open grpc.Streamer, opts ...grpc.CallOption,
) (grpc.ClientStream, error) {
	l := r.link(cc.Target())
	stream, err := open(l.Life, desc, cc, method, opts...)
	if err != nil {
		l.End(err)
	}
	l.stream = &outbound{ClientStream: stream, link: l}
	return l.stream, nil
}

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
