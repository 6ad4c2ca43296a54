package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

type nodeOptions struct {
	node              cluster.NodeConfig
	pool              pyhost.PoolConfig
	certs, in, python string
	pools, expose     []string
	allowAll          bool
	drain             time.Duration
}

func newNodeCommand() *cobra.Command {
	var o nodeOptions
	cmd := &cobra.Command{
		Use:   "node --certs DIR --pool NAME=FILE --expose FUNCTION",
		Short: "Serve pools of interpreters to a cluster's clients",
		Long: `Serve pools of interpreters to the clients of package cluster.

Each interpreter of a pool first runs its FILE as __main__, with the file's
directory in sys.path. Clients need a certificate from "pyhost certs", and can
call only what is exposed. The node listens on loopback unless told otherwise,
and prints its address once it serves.

SIGTERM or Ctrl-C drains it: new calls go to other nodes, and it exits when those
that have begun are over. A second signal, or the end of --drain, cancels them.`,
		Example: `  pyhost node --certs certs/node --pool shop=shop.py --expose price --expose total
  pyhost node --certs certs/node --pool a=a.py --pool b=b.py --expose 'a=*' --expose b=json:dumps
  pyhost node --certs certs/node --pool shop=shop.py --expose '*' --in process \
      --listen 10.0.0.7:7420 --etcd 10.0.0.5:2379`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := o.resolve()
			if err != nil {
				return usage(err)
			}
			return o.run(cmd, files)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.certs, "certs", "", "the `DIR` with the node's credentials")
	f.StringArrayVar(&o.pools, "pool", nil, "serve a pool, given as `NAME=FILE`; may be repeated")
	f.StringSliceVar(&o.expose, "expose", nil, "let clients call `[POOL=]FUNCTION`: name, module:name, or * for the name; may be repeated")
	f.BoolVar(&o.allowAll, "allow-all", false, "let clients run any code")
	f.StringVar(&o.node.Listen, "listen", "127.0.0.1:7420", "listen at `HOST:PORT`; port 0 takes a free one")
	f.StringSliceVar(&o.node.Etcd.Endpoints, "etcd", nil, "join through the etcd at `HOST:PORT`; may be repeated")
	f.StringVar(&o.node.Etcd.Cluster, "cluster", "default", "the cluster's `NAME` in etcd")
	f.StringVar(&o.node.Advertise, "advertise", "", "register this `HOST:PORT` instead of where it listens")
	f.IntVar(&o.pool.Size, "size", 0, "interpreters in each pool (default one for each core)")
	f.IntVar(&o.pool.Interpreter.Threads, "threads", 1, "threads in each interpreter")
	f.StringVar(&o.in, "in", "sub", "where the interpreters live: sub or process")
	f.IntVar(&o.pool.MaxInFlight, "max-in-flight", 0, "refuse calls beyond this many in a pool (default none)")
	f.DurationVar(&o.node.Timeout, "timeout", 3*time.Second, "how long a client may be silent")
	f.DurationVar(&o.drain, "drain", 30*time.Second, "how long to wait for calls when told to stop")
	f.StringVar(&o.python, "python", "", "use the executable or venv at `PATH`")
	return cmd
}

// resolve fills in the services, but for their pools, and returns the file of each.
func (o *nodeOptions) resolve() (files map[string]string, err error) {
	placement, known := placements[o.in]
	switch {
	case o.certs == "":
		return nil, errors.New("--certs is needed, on loopback too; `pyhost certs` makes them")
	case len(o.pools) == 0:
		return nil, errors.New("nothing to serve: give --pool NAME=FILE")
	case !known || placement == pyhost.Main:
		return nil, fmt.Errorf("--in is %q; want sub or process", o.in)
	case o.drain < 0:
		return nil, fmt.Errorf("--drain is %v; want nothing negative", o.drain)
	}
	o.pool.Interpreter.Placement, o.node.Pools, files = placement, map[string]cluster.Service{}, map[string]string{}
	for _, pool := range o.pools {
		name, file, _ := strings.Cut(pool, "=")
		if name == "" || file == "" || files[name] != "" {
			return nil, fmt.Errorf("--pool is %q; want NAME=FILE, and each NAME once", pool)
		}
		files[name] = file
	}
	exposed := map[string][]string{} // under "" for every pool
	for _, function := range o.expose {
		pool, rest, named := strings.Cut(function, "=")
		if !named {
			pool, rest = "", function
		} else if files[pool] == "" {
			return nil, fmt.Errorf("--expose is %q, but there is no --pool %s", function, pool)
		}
		exposed[pool] = append(exposed[pool], rest)
	}
	for name := range files {
		service := cluster.Service{Expose: append(exposed[name], exposed[""]...), AllowAll: o.allowAll}
		if len(service.Expose) == 0 && !o.allowAll {
			return nil, fmt.Errorf("the pool %s exposes nothing: give --expose or --allow-all", name)
		}
		o.node.Pools[name] = service
	}
	return files, nil
}

func (o *nodeOptions) run(cmd *cobra.Command, files map[string]string) (err error) {
	if o.node.Credentials, err = cluster.LoadCredentials(o.certs); err != nil {
		return err
	}
	o.node.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	serving, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	rt, err := pyhost.Start(serving, pyhost.Config{Python: o.python, Logger: o.node.Logger})
	if err != nil {
		return err
	}
	node, err := o.start(serving, rt, files)
	if err == nil {
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), "Serving at", node.Addr()) // it serves even if nobody reads
		<-serving.Done()
	} else if serving.Err() != nil {
		err = nil // it was told to stop before it served
	}

	draining, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	draining, cancel := context.WithTimeout(draining, o.drain)
	defer cancel()
	if node != nil {
		o.node.Logger.Info("pyhost: draining; another signal cancels the calls", "limit", o.drain)
		if err = node.Close(draining); err != nil {
			err = fmt.Errorf("the drain was cut short by --drain or a second signal: %w", err)
		}
	}
	const exitHooks = 5 * time.Second
	exiting, cancel := context.WithTimeout(cmd.Context(), exitHooks)
	defer cancel()
	return errors.Join(err, rt.Close(exiting))
}

func (o *nodeOptions) start(ctx context.Context, rt *pyhost.Runtime, files map[string]string) (_ *cluster.Node, err error) {
	for name, service := range o.node.Pools {
		cfg := o.pool
		if cfg.Interpreter.Setup, err = setupFor(files[name]); err == nil {
			service.Pool, err = rt.NewPool(ctx, cfg)
		}
		if raised, ok := errors.AsType[*pyhost.Error](err); ok {
			fmt.Fprint(os.Stderr, raised.Traceback)
		}
		if err != nil {
			return nil, fmt.Errorf("the pool %s: %w", name, err)
		}
		o.node.Pools[name] = service
	}
	return cluster.Serve(ctx, o.node)
}

// setupFor reads the file now, so that interpreters which start later run the same code.
// A traceback quotes the last line, so the source is not on it.
func setupFor(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(path)
	return fmt.Sprintf(`__file__ = __import__("os").fsdecode(bytes.fromhex("%x"))
__import__("sys").path.insert(0, __import__("os").path.dirname(__file__))
__source__ = bytes.fromhex("%x")
exec(compile(globals().pop("__source__"), __file__, "exec"))`, path, source), err
}
