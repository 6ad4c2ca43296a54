package process

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

// apart keeps the terminal's Ctrl-C for the host. The child itself watches for the host's death.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
