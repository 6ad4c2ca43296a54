// Package private reaches the two things that protoactor-go keeps to itself and a library
// cannot do without: the endpoint reader, and the etcd provider's client. Any goroutine
// may use it.
package private

import (
	"fmt"
	"reflect"
)

// Field returns the pointer that is a T among the fields of the struct that owner points
// to. It goes by type and not by name, and whatever it is given does not panic.
func Field[T any](owner any) (value T, err error) {
	if v := reflect.Indirect(reflect.ValueOf(owner)); v.Kind() == reflect.Struct {
		for _, f := range v.Fields() {
			if f.Kind() != reflect.Pointer || f.IsNil() {
				continue
			}
			if value, ok := reflect.NewAt(f.Type().Elem(), f.UnsafePointer()).Interface().(T); ok {
				return value, nil
			}
		}
	}
	return value, fmt.Errorf("pyhost: this version of protoactor-go is not supported, because %T has no %v; use the one in pyhost's go.mod",
		owner, reflect.TypeFor[T]())
}
