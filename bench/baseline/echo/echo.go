// Package echo is a plain gRPC service that returns its argument.
package echo

import (
	"context"
	"crypto/tls"
	"net"
	"runtime"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// window is fixed in the tuned variant, which then sends no pings to estimate it.
const window = 8 << 20

var service = grpc.ServiceDesc{ServiceName: "Echo", HandlerType: (*any)(nil), Methods: []grpc.MethodDesc{{
	MethodName: "Echo",
	Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		value := new(wrapperspb.Int64Value)
		return value, decode(value)
	},
}}}

// Serve serves until the listener fails. tuned adds what gRPC offers for speed.
func Serve(listener net.Listener, cfg *tls.Config, tuned bool) error {
	options := []grpc.ServerOption{grpc.Creds(credentials.NewTLS(cfg))}
	if tuned {
		options = append(options, grpc.NumStreamWorkers(uint32(runtime.GOMAXPROCS(0))),
			grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))
	}
	server := grpc.NewServer(options...)
	server.RegisterService(&service, nil)
	return server.Serve(listener)
}

// Client is one connection, which any goroutine may use.
type Client struct{ *grpc.ClientConn }

// Dial connects on the first call.
func Dial(address string, cfg *tls.Config, tuned bool) (Client, error) {
	options := []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(cfg))}
	if tuned {
		options = append(options, grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window))
	}
	conn, err := grpc.NewClient(address, options...)
	return Client{conn}, err
}

// Echo returns n, from the server.
func (c Client) Echo(ctx context.Context, n int) (int, error) {
	var reply wrapperspb.Int64Value
	err := c.Invoke(ctx, "/Echo/Echo", wrapperspb.Int64(int64(n)), &reply)
	return int(reply.Value), err
}
