package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/codec"
)

// Service is a pool, and what clients may do with it. It is a plain value.
type Service struct {
	// Pool stays its owner's, to use, reload, resize and close.
	Pool *pyhost.Pool
	// Expose has the functions that clients may call, and the classes that their
	// arguments may have, named as for [pyhost.Call]. "module:*", or "*" for
	// __main__, stands for the callables in the module's __all__, or without one
	// for the public ones that it defines. [Serve] looks each up, and fails if it cannot.
	Expose []string
	// AllowAll lets clients call anything, and use Exec and Eval. They can then do
	// whatever the node's process can.
	AllowAll bool
}

//go:embed public.py
var publicSource string

// service is a Service whose names are known. It is immutable.
type service struct {
	bridge.Pool
	name string
	// exposed is nil if all is allowed.
	exposed map[string]bool
}

func newService(ctx context.Context, name string, s Service) (*service, error) {
	switch {
	case s.Pool == nil:
		return nil, errors.New("it has no Pool")
	case s.AllowAll:
		return &service{Pool: bridge.Serve(s.Pool), name: name}, nil
	case len(s.Expose) == 0:
		return nil, errors.New("it exposes nothing; name the functions that clients may call")
	}
	exposed := map[string]bool{}
	for _, pattern := range s.Expose {
		if err := codec.CheckFunction(pattern); err != nil {
			return nil, err
		}
		module, function, qualified := strings.Cut(pattern, ":")
		if !qualified {
			module, function = "__main__", pattern
		}
		functions, err := expand(ctx, s.Pool, pattern, module, function)
		if err != nil {
			return nil, fmt.Errorf("exposing %q: %w", pattern, err)
		}
		for _, function := range functions {
			if exposed[module+":"+function] = true; module == "__main__" {
				exposed[function] = true
			}
		}
	}
	return &service{bridge.Serve(s.Pool), name, exposed}, nil
}

func expand(ctx context.Context, pool *pyhost.Pool, pattern, module, function string) ([]string, error) {
	if strings.Contains(module, "*") || (function != "*" && strings.Contains(function, "*")) {
		return nil, errors.New(`"*" stands only for all of one module`)
	}
	if function != "*" {
		callable, err := pyhost.Call[bool](ctx, pool, "builtins:callable", codec.Global(pattern))
		if err == nil && !callable {
			err = errors.New("it is not callable")
		}
		return []string{function}, err
	}
	// In a namespace of its own, so that nothing is left in the interpreter.
	functions, err := pyhost.Eval[[]string](ctx, pool, fmt.Sprintf("(lambda g: exec(%+q, g) or g['public'](%+q))({})", publicSource, module))
	if err == nil && len(functions) == 0 {
		err = errors.New("the module defines no public function")
	}
	return functions, err
}

func (s *service) allow(function string) error {
	if s.exposed != nil && !s.exposed[function] {
		return fmt.Errorf("%w %.200q in the pool %q", ErrNotExposed, function, s.name)
	}
	return nil
}

// check comes before Python sees anything of a request.
func (s *service) check(r engine.Request) error {
	switch {
	case r.Op == engine.Call:
		if err := s.allow(r.Text); err != nil {
			return err
		}
		return codec.CheckForeign(r.Data, s.allow)
	case s.exposed != nil || (r.Op != engine.Eval && r.Op != engine.Exec):
		return fmt.Errorf("%w Exec and Eval in the pool %q", ErrNotExposed, s.name)
	}
	return nil
}
