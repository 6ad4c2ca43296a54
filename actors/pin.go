//go:build pin

package actors

// Never built. It makes `go mod tidy` keep a current gRPC in go.mod: otherwise
// users would inherit the old one that protoactor-go asks for.
import _ "google.golang.org/grpc/codes"
