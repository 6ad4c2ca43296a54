package link

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// echoNode sends every frame back, and reports why each link has ended.
type echoNode struct {
	address string
	tls     *tls.Config
	ended   chan error
}

func newEchoNode(t *testing.T) *echoNode {
	require.NoError(t, Prepare())
	public, key, _ := ed25519.GenerateKey(nil)
	self := &x509.Certificate{DNSNames: []string{"node"}, NotAfter: time.Now().Add(time.Hour)}
	der, trusted := must(x509.CreateCertificate(rand.Reader, self, self, public, key)), x509.NewCertPool()
	trusted.AddCert(must(x509.ParseCertificate(der)))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	n := &echoNode{listener.Addr().String(), &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, RootCAs: trusted, ServerName: "node",
	}, make(chan error, 100)}
	a := &Acceptor{TLS: n.tls, Silence: time.Minute, Greeting: func() []byte { return []byte("hello") }, Log: slog.New(slog.DiscardHandler)}
	a.Serve = func(l *Link) {
		n.ended <- l.Serve(func(f *wire.Frame) error { return l.SendAlone(l.Life, f) })
	}
	var accepting sync.WaitGroup
	accepting.Go(func() { a.Accept(t.Context(), listener) })
	t.Cleanup(accepting.Wait)
	return n
}

func (n *echoNode) dial(t *testing.T) *Link {
	l, greeting, err := Dial(t.Context(), n.address, n.tls, time.Minute)
	require.NoError(t, err)
	require.Equal(t, "hello", string(greeting))
	return l
}

func (n *echoNode) requireEchoes(t *testing.T, sizes ...int) {
	l, back := n.dial(t), make(chan *wire.Frame, len(sizes))
	var serving sync.WaitGroup
	defer serving.Wait()
	defer l.End(nil)
	serving.Go(func() { _ = l.Serve(func(f *wire.Frame) error { back <- f; return nil }) })
	for i, size := range sizes {
		require.NoError(t, l.Send(t.Context(), &wire.Frame{Kind: wire.Run, Data: bytes.Repeat([]byte{byte(i)}, size)}))
	}
	for i, size := range sizes {
		require.True(t, bytes.Equal(bytes.Repeat([]byte{byte(i)}, size), (<-back).Data), "%d bytes", size)
	}
}

func TestFramesOfEverySizeArriveInOrder(t *testing.T) {
	sizes := []int{0, 1, 5 << 20}
	for short := range 40 { // one of these fills its last chunk exactly
		sizes = append(sizes, chunkSize-short, 2*chunkSize-short)
	}
	newEchoNode(t).requireEchoes(t, sizes...)
}

// The handler stands for putting a large frame together, while the next fills the window.
func TestTimeSpentOnAFrameIsNotThePeersSilence(t *testing.T) {
	t.Parallel()
	n := newEchoNode(t)
	const silence = 600 * time.Millisecond
	l, _, err := Dial(t.Context(), n.address, n.tls, silence)
	require.NoError(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	sent, done := make(chan struct{}), errors.New("done")
	serving.Go(func() {
		defer close(sent)
		for _, size := range []int{0, window + 5<<20} {
			_ = l.Send(t.Context(), &wire.Frame{Kind: wire.Run, Data: make([]byte, size)}) // Serve says why not
		}
	})
	require.ErrorIs(t, l.Serve(func(f *wire.Frame) error {
		if len(f.Data) > 0 {
			return done
		}
		<-sent
		_, _ = actors.Await(l.Life, l.Life, time.After(3*silence))
		return nil
	}), done)
}

func TestAStarvedSideWaitsLongerForItsPeer(t *testing.T) {
	for late, want := range map[time.Duration]int{0: beats, time.Hour: 4 * beats} {
		l, ticks := &Link{Beat: time.Hour, in: new(conn)}, make(chan time.Time, 100)
		l.Life, l.End = context.WithCancelCause(t.Context())
		for range cap(ticks) {
			ticks <- time.Now().Add(-late)
		}
		l.watch(ticks)
		assert.Equal(t, want, cap(ticks)-len(ticks))
		assert.ErrorContains(t, context.Cause(l.Life), "silent")
	}
}

func actorCount() (n int) {
	for _, bucket := range must(sharedRemoting()).system.ProcessRegistry.LocalPIDs.LocalPIDs {
		n += bucket.Count()
	}
	return n
}

func TestLinksLeaveNoActor(t *testing.T) {
	n := newEchoNode(t)
	before := actorCount()
	for range 20 {
		l := n.dial(t)
		l.End(context.Canceled) // before the endpoint has opened
		require.ErrorIs(t, l.Serve(nil), context.Canceled)
		require.Error(t, l.Send(t.Context(), &wire.Frame{Kind: wire.Run}))
		n.requireEchoes(t, 1)
		require.Error(t, <-n.ended)
		require.Error(t, <-n.ended)
	}
	require.Eventually(t, func() bool { return actorCount() <= before }, 10*time.Second, time.Millisecond)
}

func TestAnotherVersionIsAClearError(t *testing.T) {
	n := newEchoNode(t)
	c := must(tls.Dial("tcp", n.address, n.tls))
	defer func() { _ = c.Close() }()
	must(wire.Write(c, &wire.Frame{Kind: wire.Start, Ref: wire.Version + 1, Data: []byte("terms of another shape")}, nil))
	reply := must(readOpening(c))
	require.ErrorIs(t, reply.Err(NoOrigin), wire.ErrVersion)
	assert.ErrorContains(t, reply.Err(NoOrigin), "same release")
}

// rawClient speaks Proto.Actor's protocol to the node without the endpoint writer.
func (n *echoNode) rawClient(t *testing.T) remote.RemotingClient {
	l := n.dial(t)
	conn := must(grpc.NewClient("passthrough:///node", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return l.out, nil })))
	t.Cleanup(func() { _, _, _ = conn.Close(), l.in.Close(), l.out.Close() })
	return remote.NewRemotingClient(conn)
}

func TestWhatWouldCrashOrStopTheReceiverEndsOnlyTheLink(t *testing.T) {
	n, system := newEchoNode(t), must(sharedRemoting()).system
	chunk := func(data []byte) []byte { return must(proto.Marshal(wrapperspb.Bytes(data))) }
	for cause, message := range map[string]*remote.RemoteMessage{
		"future.Type": batchOf("future.Type", &remote.MessageEnvelope{}),
		"actor.Stop":  batchOf("actor.Stop", &remote.MessageEnvelope{}),
		"too large":   batchOf(chunkType, &remote.MessageEnvelope{MessageData: chunk(make([]byte, chunkSize+1))}),
		"unknown kind": batchOf(chunkType, // it comes to the inbox, whatever its indexes
			&remote.MessageEnvelope{TypeId: 9, Target: 9, Sender: 9, SerializerId: 9, MessageData: chunk(make([]byte, 99))}),
	} {
		message.GetMessageBatch().Targets = []*actor.PID{system.NewLocalPID("EndpointSupervisor")}
		client := n.rawClient(t)
		_, err := client.ListProcesses(t.Context(), new(remote.ListProcessesRequest))
		require.Equal(t, codes.Unimplemented, status.Code(err))
		require.NoError(t, must(client.Receive(t.Context())).Send(message))
		require.ErrorContains(t, <-n.ended, cause)
	}
	n.requireEchoes(t, 1)
}
