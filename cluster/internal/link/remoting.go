package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/grpclog"

	"github.com/pyhost/pyhost/cluster/internal/private"
)

const (
	// A batch of the largest chunks is under gRPC's limit of 4 MiB.
	chunkSize, batchSize = 32 << 10, 100
	// window is fixed, which spares the pings by which gRPC would estimate it.
	window = 8 << 20
	// scheme keeps gRPC from looking a link's address up in DNS.
	scheme = "passthrough:///"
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
	r = &remoting{system: NewSystem()}
	cfg := remote.Configure("127.0.0.1", 0,
		// Start insists on listening. Without a certificate it can accept nobody.
		remote.WithServerOptions(grpc.Creds(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS13}))),
		remote.WithDialOptions(grpc.WithContextDialer(r.dial), grpc.WithStreamInterceptor(r.openStream), grpc.WithDisableRetry(),
			grpc.WithTransportCredentials(insecure.NewCredentials())), // dial's connections have TLS already
		remote.WithEndpointWriterBatchSize(batchSize), remote.WithEndpointWriterQueueSize(batchSize))
	r.Remote = remote.NewRemote(r.system, cfg)
	r.Start()
	r.Shutdown(false)                    // which stops only the listener
	grpclog.SetLoggerV2(defaultLogger()) // Start has silenced gRPC
	r.system.EventStream.Subscribe(func(event any) {
		if connected, ok := event.(*remote.EndpointConnectedEvent); ok {
			if l := r.link(connected.Address); l != nil && len(l.opened) == 0 {
				l.opened <- struct{}{}
			}
		}
	})
	r.reader, err = private.Field[remote.RemotingServer](r.Remote)
	return r, err
}

// defaultLogger is as gRPC's own, which cannot be had back.
func defaultLogger() grpclog.LoggerV2 {
	writers := map[string]io.Writer{"info": io.Discard, "warning": io.Discard, "error": io.Discard}
	writers[strings.ToLower(cmp.Or(os.Getenv("GRPC_GO_LOG_SEVERITY_LEVEL"), "error"))] = os.Stderr
	verbosity, _ := strconv.Atoi(os.Getenv("GRPC_GO_LOG_VERBOSITY_LEVEL")) // 0 unless it is set
	return grpclog.NewLoggerV2WithVerbosity(writers["info"], writers["warning"], writers["error"], verbosity)
}

// link returns nil once the link has ended.
func (r *remoting) link(address string) *Link {
	found, _ := r.links.Load(address)
	l, _ := found.(*Link)
	return l
}

// dial gives a link's connection away once, so that no message can follow a lost one.
func (r *remoting) dial(_ context.Context, address string) (net.Conn, error) {
	if l := r.link(scheme + address); l != nil && !l.dialled.Swap(true) {
		return l.out, nil
	}
	return nil, errBroken
}

func (r *remoting) openStream(_ context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string,
	open grpc.Streamer, opts ...grpc.CallOption,
) (grpc.ClientStream, error) {
	l := r.link(cc.Target())
	if l == nil {
		return nil, errBroken
	}
	stream, err := open(l.Life, desc, cc, method, opts...)
	if err != nil {
		l.End(err)
	}
	l.stream = &outbound{ClientStream: stream, link: l}
	return l.stream, nil
}
