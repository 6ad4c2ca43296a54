// Service is an HTTP server whose pages are rendered by jinja2, from Python code
// and templates that are embedded in the binary.
//
//	make packages
//	go run ./examples/service
//	curl 'localhost:8080/?q=tea' localhost:8080/catalog
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/pyhost/pyhost"
)

//go:embed all:python
var embedded embed.FS

type product struct {
	Name  string `py:"name"`
	Cents int    `py:"cents"`
}

// products is what Python calls. A real one would pass ctx, the request's, to a database.
func products(_ context.Context, query string) iter.Seq2[product, error] {
	return func(yield func(product, error) bool) {
		for _, p := range []product{{"Green tea", 450}, {"Black tea", 395}, {"Salt & pepper", 210}, {"Crème brûlée", 625}} {
			if strings.Contains(strings.ToLower(p.Name), strings.ToLower(query)) && !yield(p, nil) {
				return
			}
		}
	}
}

type service struct {
	packages string // a directory with jinja2, in case Python has none
	timeout  time.Duration
	products func(ctx context.Context, query string) iter.Seq2[product, error]
	logger   *slog.Logger

	in *pyhost.Interpreter
}

func (s *service) open(ctx context.Context, rt *pyhost.Runtime) error {
	code, err := fs.Sub(embedded, "python")
	if err != nil {
		return err
	}
	s.in, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
		FS:      code,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Logger:  s.logger,
		Threads: 8,
		Modules: []pyhost.Module{{Name: "store", Members: map[string]any{"products": s.products}}},
	})
	if err != nil {
		return err
	}
	if _, err := pyhost.Call[any](ctx, s.in, "sys:path.append", s.packages); err != nil {
		return err
	}
	if err := s.in.Exec(ctx, "import jinja2"); err != nil {
		return fmt.Errorf("%w; `make packages` installs it", err)
	}
	return s.in.Exec(ctx, "import shop")
}

func (s *service) search(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("q")
	if !utf8.ValidString(query) {
		http.Error(w, "q is not UTF-8", http.StatusBadRequest)
		return
	}
	page, err := pyhost.Call[string](r.Context(), s.in, "shop:search", query)
	if err != nil {
		s.fail(w, r, err, false)
		return
	}
	_, _ = io.WriteString(w, page)
}

func (s *service) catalog(w http.ResponseWriter, r *http.Request) {
	// Opened here, so that its context lasts for the whole response and not for one item.
	all, begun := s.products(r.Context(), ""), false
	for line, err := range pyhost.Stream[string](r.Context(), s.in, "shop:catalog", pyhost.Pass(all)) {
		if err != nil {
			s.fail(w, r, err, begun)
			return
		}
		begun = true
		if _, err := io.WriteString(w, line); err != nil || http.NewResponseController(w).Flush() != nil {
			return // the client has left, and this closes the generator
		}
	}
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, err error, begun bool) {
	detail := err.Error()
	if raised, ok := errors.AsType[*pyhost.Error](err); ok {
		detail = raised.Traceback
	}
	s.logger.ErrorContext(r.Context(), "request failed", "path", r.URL.Path, "error", detail)
	switch {
	case begun:
		panic(http.ErrAbortHandler) // too late for a status, but half a page must not pass for a whole one
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, "the page took too long", http.StatusGatewayTimeout)
	default:
		http.Error(w, "the page failed", http.StatusInternalServerError)
	}
}

func (s *service) page(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), s.timeout)
		defer cancel()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		handler(w, r.WithContext(ctx))
	}
}

// serve returns once ctx has ended and the requests in progress are over.
func (s *service) serve(ctx context.Context, listener net.Listener) (err error) {
	defer listener.Close()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(context.WithoutCancel(ctx))) }()
	if err := s.open(ctx, rt); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page(s.search))
	mux.Handle("GET /catalog", s.page(s.catalog))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: s.timeout + 10*time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	s.logger.Info("serving", "url", "http://"+listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

// installedPackages is where `make packages` puts jinja2.
func installedPackages() string {
	cache, _ := os.UserCacheDir()
	return filepath.Join(cache, "pyhost", "packages", "jinja2")
}

func run() error {
	s := &service{products: products, logger: slog.Default()}
	address := flag.String("listen", "localhost:8080", "the address to serve on")
	flag.DurationVar(&s.timeout, "timeout", 2*time.Second, "how long a page may take")
	flag.StringVar(&s.packages, "packages", installedPackages(), "a directory that has jinja2, if Python has not")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return s.serve(ctx, listener)
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
