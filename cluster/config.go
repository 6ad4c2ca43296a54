package cluster

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/cluster/internal/roster"
)

// MaxSize is how many bytes a call may take when encoded, and its result too: 256 MiB.
// More is a [pyhost.ErrConversion].
const MaxSize = link.MaxFrame

const defaultTimeout = 3 * time.Second

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// Etcd is where nodes register and clients look for them. It is a plain value, and
// its zero value means no etcd.
type Etcd struct {
	// Endpoints are host:port, with or without "https://". etcd's certificate must
	// be from the Credentials' Authority.
	Endpoints []string
	// Cluster tells clusters apart that share an etcd. The default is "default".
	Cluster string
}

func (e Etcd) roster(credentials Credentials, timeout time.Duration, log *slog.Logger) (roster.Config, error) {
	// A short Timeout is for peers. An election in etcd takes longer.
	cfg := roster.Config{Name: cmp.Or(e.Cluster, "default"), TLS: credentials.config(""), Timeout: max(timeout, 2*defaultTimeout), Log: log}
	if !plainName.MatchString(cfg.Name) {
		return cfg, fmt.Errorf("pyhost: the cluster's name is %q; want letters, digits, '_', '.' and '-'", cfg.Name)
	}
	for _, endpoint := range e.Endpoints {
		address := strings.TrimPrefix(endpoint, "https://")
		if checkAddress(address) != nil {
			return cfg, fmt.Errorf("pyhost: etcd's endpoint is %q; want host:port or https://host:port, since it needs TLS too", endpoint)
		}
		cfg.Endpoints = append(cfg.Endpoints, "https://"+address)
	}
	return cfg, nil
}

// checkAddress is for one that is to be dialled.
func checkAddress(address string) error {
	host, port, _ := net.SplitHostPort(address) // both are empty after an error
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("pyhost: %q is not an address to connect to; want host:port", address)
	}
	return nil
}

func timeoutOrDefault(timeout time.Duration) (time.Duration, error) {
	if timeout = cmp.Or(timeout, defaultTimeout); timeout < link.MinSilence {
		return 0, fmt.Errorf("pyhost: the Timeout is %v; the least is %v", timeout, link.MinSilence)
	}
	return timeout, nil
}

// Prepare starts Proto.Actor's remoting, which the first [Serve] or [Connect] does
// otherwise. That puts gRPC's global logger back to its default, without a lock. So a
// program that uses gRPC itself calls Prepare first, and grpclog.SetLoggerV2 after it.
// Any goroutine may call it, and later calls do nothing.
func Prepare() error { return link.Prepare() }
