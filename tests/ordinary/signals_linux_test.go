package ordinary

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const prelude = `
import asyncio, atexit, os, signal, sys, threading, time
atexit.register(print, "atexit")
def ready(): os.write(1, b"ready\n")
`

// disturbed runs cmd, and calls disturb once that has said that it is ready.
func disturbed(t *testing.T, cmd *exec.Cmd, disturb func()) outcome {
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stdout := bufio.NewReader(pipe)
	line, _ := stdout.ReadString('\n')
	require.Equal(t, "ready\n", line)
	disturb()
	rest, _ := io.ReadAll(stdout)
	_ = cmd.Wait() // its status is the outcome
	return outcome{string(rest), cmd.ProcessState.String()}
}

func TestSignalsFromOutside(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		source string
		want   outcome
		inSub  bool
	}{
		"not handled": {syscall.SIGTERM, "ready(); time.sleep(1000)", outcome{"", "signal: terminated"}, true},
		"handled": {
			syscall.SIGTERM, "signal.signal(signal.SIGTERM, lambda *_: sys.exit(3)); ready()\nwhile True: time.sleep(0.01)",
			outcome{"atexit\n", "exit status 3"}, false,
		},
		"Ctrl-C in an event loop": {syscall.SIGINT, `
async def main():
    try:
        asyncio.get_running_loop().call_later(0.01, ready)
        await asyncio.sleep(1000)
    finally:
        await asyncio.sleep(0)
        print("tidied")
asyncio.run(main())`, outcome{"tidied\natexit\n", "signal: interrupt"}, true},
		"Ctrl-C in a join": {syscall.SIGINT, `
stop = threading.Event()
thread = threading.Thread(target=stop.wait)
try:
    thread.start(); ready(); thread.join()
except KeyboardInterrupt:
    stop.set()
    print("caught")`, outcome{"caught\natexit\n", "exit status 0"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, in := range []string{plain, "sub", "main", "process"} {
				if in != "sub" || c.inSub {
					cmd := runIn(t, in, "-c", prelude+c.source)
					assert.Equal(t, c.want, disturbed(t, cmd, func() { assert.NoError(t, cmd.Process.Signal(c.signal)) }), in)
				}
			}
		})
	}
}

func TestAProgramDiesOfWhatPythonDiesOf(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"os.abort()": "signal: aborted", "os.kill(os.getpid(), signal.SIGUSR1); time.sleep(1000)": "signal: user defined signal 1",
	} {
		for _, in := range []string{plain, "sub", "main"} {
			source := "import os, resource, signal, time; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); " + source
			assert.Equal(t, want, outcomeOf(t, runIn(t, in, "-c", source)).status, in)
		}
	}
}

// inTerminal puts cmd in the foreground of a new terminal, and returns its keyboard.
func inTerminal(t *testing.T, cmd *exec.Cmd) io.Writer {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return keyboard
}

func TestCtrlCInATerminalReachesWhatTheProgramStarted(t *testing.T) {
	t.Parallel()
	for _, in := range []string{plain, "sub", "main", "process"} {
		cmd := runIn(t, in, "-c", `import os, sys; print(sys.stdin.isatty(), os.system("echo ready; exec sleep 1000"))`)
		keyboard := inTerminal(t, cmd)
		assert.Equal(t, outcome{"True 2\n", "exit status 0"}, disturbed(t, cmd, func() { _, _ = io.WriteString(keyboard, "\x03") }), in)
	}
}

func TestCtrlZStopsAChildUntilItIsContinued(t *testing.T) {
	t.Parallel()
	cmd := runIn(t, "process", "-c", prelude+`
os.symlink(f"/proc/{os.getpid()}/status", "status")
signal.signal(signal.SIGCONT, lambda *_: sys.exit(3))
ready()
while True: time.sleep(0.01)`)
	keyboard := inTerminal(t, cmd)
	assert.Equal(t, outcome{"atexit\n", "exit status 3"}, disturbed(t, cmd, func() {
		_, _ = io.WriteString(keyboard, "\x1a")
		require.NoError(t, unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
		assert.Eventually(t, func() bool { // only its parent can wait for it
			status, _ := os.ReadFile(cmd.Dir + "/status")
			return strings.Contains(string(status), "(stopped)")
		}, time.Minute, time.Millisecond)
		assert.NoError(t, cmd.Process.Signal(syscall.SIGCONT))
	}))
}
