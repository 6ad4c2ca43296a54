//go:build !((amd64 || arm64) && !go1.28)

package gofunc

import "reflect"

func inRegisters(any, *reflected, []reflect.Type, reflect.Type) shortCut { return nil }
