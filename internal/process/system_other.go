//go:build !linux

package process

import "syscall"

const (
	ownProgram     = ""
	canBeChild     = false // see cpython.Config.InInit
	measuresMemory = false
)

// apart keeps the terminal's Ctrl-C for the host.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func resident(int) int64 { return 0 }
