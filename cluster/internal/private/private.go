// Package private reaches the three things that protoactor-go and gRPC keep to
// themselves and a library cannot do without. Any goroutine may use it.
package private

import (
	"fmt"
	"reflect"
	_ "unsafe" // for linkname

	"google.golang.org/grpc/grpclog"
)

// Field returns an unexported field of the struct that owner points to.
func Field[T any](owner any, name string) (value T, err error) {
	if f := reflect.ValueOf(owner).Elem().FieldByName(name); f.IsValid() {
		if value, ok := reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem().Interface().(T); ok {
			return value, nil
		}
	}
	return value, fmt.Errorf("pyhost: this version of protoactor-go is not supported: %T has no %s", owner, name)
}

//go:linkname grpcLogger google.golang.org/grpc/grpclog/internal.LoggerV2Impl
var grpcLogger grpclog.LoggerV2

// GRPCLogger returns what grpclog.SetLoggerV2 was last given, or nil if gRPC has moved it.
func GRPCLogger() grpclog.LoggerV2 { return grpcLogger }
