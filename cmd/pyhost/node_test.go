package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func commandIn(t *testing.T, dir, line string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, strings.Fields(line)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), asCommand+"=1")
	return cmd
}

func nodeDir(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "mon café")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, commandIn(t, dir, "certs certs").Run())
	for name, source := range map[string]string{
		"shop.py":   "\ufeffimport rates\r\ndef price(n): return n * rates.RATE\r\ndef secret(): pass\r\n",
		"rates.py":  "RATE = 3\n",
		"broken.py": "1 / 0\n",
		"slow.py":   "import time\nprint('starting', flush=True)\nwhile True: time.sleep(0.01)\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600))
	}
	return dir
}

func TestNodeServesWhatEachPoolExposesUntilItIsStopped(t *testing.T) {
	dir, ctx := nodeDir(t), t.Context()
	node := commandIn(t, dir, "node --certs certs/node --listen :0 --size 1 --pool a=shop.py --pool b=shop.py --expose price --expose b=secret")
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	var address string
	_, err = fmt.Fscanf(stdout, "Serving at %s", &address)
	require.NoError(t, err)

	credentials, err := cluster.LoadCredentials(filepath.Join(dir, "certs", "client"))
	require.NoError(t, err)
	client, err := cluster.Connect(ctx, cluster.ClientConfig{Credentials: credentials, Nodes: []string{address}})
	require.NoError(t, err)
	defer func() { require.NoError(t, client.Close(ctx)) }()
	price, err := pyhost.Call[int](ctx, client.Pool("a"), "price", 2)
	require.NoError(t, err)
	assert.Equal(t, 6, price)
	_, err = pyhost.Call[any](ctx, client.Pool("a"), "secret")
	assert.ErrorIs(t, err, cluster.ErrNotExposed)
	_, err = pyhost.Call[any](ctx, client.Pool("b"), "secret")
	assert.NoError(t, err)

	require.NoError(t, node.Process.Signal(syscall.SIGTERM))
	require.NoError(t, node.Wait())
}

func TestNodeStopsQuietlyWhileItStarts(t *testing.T) {
	node := commandIn(t, nodeDir(t), "node --certs certs/node --listen :0 --size 1 --pool a=slow.py --allow-all")
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	_, err = fmt.Fscanf(stdout, "starting\n")
	require.NoError(t, err)
	require.NoError(t, node.Process.Signal(syscall.SIGTERM))
	require.NoError(t, node.Wait())
}

func TestNodeSaysWhatIsWrong(t *testing.T) {
	dir := nodeDir(t)
	const node = "node --listen :0 --size 1 --certs certs/node "
	for _, c := range []struct {
		line, says string
		status     int
	}{
		{"node --pool a=shop.py --expose price", "--certs is needed", 2},
		{node, "nothing to serve", 2},
		{node + "--pool shop.py", "want NAME=FILE", 2},
		{node + "--pool a=shop.py", "exposes nothing", 2},
		{node + "--pool a=shop.py --expose b=price", "no --pool b", 2},
		{node + "--pool a=shop.py --allow-all --in main", "want sub or process", 2},
		{node + "--pool a=absent.py --allow-all", "no such file", 1},
		{node + "--pool a=broken.py --allow-all", `broken.py", line 1`, 1},
		{node + "--pool a=shop.py --allow-all --certs certs/client", "will not do for a node", 1},
		{node + "--pool a=shop.py --expose prise", `exposing "prise"`, 1},
		{"certs", "accepts 1 arg", 2},
		{"certs certs", "will not overwrite", 1},
	} {
		cmd := commandIn(t, dir, c.line)
		out, _ := cmd.CombinedOutput()
		assert.Contains(t, string(out), c.says, c.line)
		assert.NotContains(t, string(out), "fromhex", c.line)
		assert.Equal(t, c.status, cmd.ProcessState.ExitCode(), c.line)
	}
}
