package worker

import (
	"os"
	"os/signal"
	"syscall"
)

// outlive returns once the host has died, which the kernel announces with SIGCONT.
func outlive(host int) {
	woken := make(chan os.Signal, 1)
	signal.Notify(woken, syscall.SIGCONT)
	for os.Getppid() == host {
		<-woken
	}
}
