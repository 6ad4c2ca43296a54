package ordinary

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// programs has what is special about those in testdata/programs.
var programs = map[string]struct {
	status int
	// notInSub is why CPython cannot run it in a subinterpreter.
	notInSub string
	// throughExec is set if it does not depend on being the process's only program.
	throughExec bool
}{
	"abrupt_exit":  {status: 5},
	"database":     {throughExec: true},
	"event_loop":   {throughExec: true},
	"forks":        {notInSub: "fork is refused"},
	"late_exit":    {status: 6},
	"signals":      {notInSub: "signal.signal is refused"},
	"subprocesses": {throughExec: true},
	"tls":          {throughExec: true},
	"uncaught":     {status: 1},
	"under_pytest": {status: 1},
}

func TestProgramsBehaveAsUnderPython(t *testing.T) {
	paths, err := filepath.Glob("testdata/programs/*.py")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	env := []string{"CERTIFICATE=" + writeCertificate(t), "PYTHONPATH=" + findPytest(t)}
	run := func(t *testing.T, cmd *exec.Cmd) outcome {
		cmd.Env = append(cmd.Env, env...)
		return outcomeOf(t, cmd)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".py")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs(path)
			require.NoError(t, err)
			want := run(t, runIn(t, plain, path))
			require.Equal(t, fmt.Sprint("exit status ", programs[name].status), want.status)
			require.NotEmpty(t, want.stdout)
			for in := range placements {
				if in == "sub" && programs[name].notInSub != "" {
					continue
				}
				t.Run("run in "+in, func(t *testing.T) {
					assert.Equal(t, want, run(t, runIn(t, in, path)))
				})
				if programs[name].throughExec {
					t.Run("Exec in "+in, func(t *testing.T) { assert.Equal(t, want, run(t, hostIn(t, in, path))) })
				}
			}
		})
	}
}

// asHost names a placement, and makes the test binary a host that executes a file there.
const asHost = "PYHOST_TEST_AS_HOST"

func hostIn(t *testing.T, in, path string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := process(t, self, path)
	cmd.Env = append(cmd.Env, asHost+"="+in)
	return cmd
}

func hostProgram(placement pyhost.Placement, path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		return err
	}
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: placement})
	if err == nil {
		err = in.Exec(ctx, string(source))
	}
	return errors.Join(err, rt.Close(ctx))
}

func findPytest(t *testing.T) string {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "pyhost", "packages", "pytest")
	require.DirExists(t, dir+"/pytest", "`make packages` installs it")
	return dir
}

// writeCertificate returns a file with a self-signed certificate for loopback, and its key.
func writeCertificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "loopback"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "loopback.pem")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}
