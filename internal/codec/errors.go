package codec

import (
	"errors"
	"fmt"
	"strings"
)

// ErrConversion matches every error of this package.
var ErrConversion = errors.New("pyhost: cannot convert")

// pathError gathers its path on the way out, so that success pays nothing.
type pathError struct {
	path   string
	reason error
}

const maxPathShown = 200

func failf(format string, args ...any) *pathError {
	return &pathError{reason: fmt.Errorf(format, args...)}
}

// failure keeps the path of an error that has been through a user's method.
func failure(err error) *pathError {
	switch inner := err.(type) { //nolint:errorlint // a wrapped one has its path in the text
	case nil:
		return nil
	case *pathError:
		return &pathError{inner.path, inner.reason}
	default:
		return &pathError{reason: err}
	}
}

func malformed() *pathError { return failf("the encoded value is malformed") }
func tooDeep() *pathError   { return failf("the value is nested deeper than %d levels", MaxDepth) }
func tooLarge() *pathError  { return failf("the value is larger than 1 GiB") }

func (e *pathError) under(format string, step any) *pathError {
	e.path = fmt.Sprintf(format, step) + e.path
	if len(e.path) > maxPathShown {
		e.path = strings.ToValidUTF8(e.path[:maxPathShown], "") + "..."
	}
	return e
}

// rooted finishes the path, and turns a nil pointer into a nil error.
func (e *pathError) rooted(root string) error {
	if e == nil {
		return nil
	}
	return e.under("%s", root)
}

func (e *pathError) Error() string {
	return fmt.Sprintf("%v %s: %v", ErrConversion, strings.TrimPrefix(e.path, "."), e.reason)
}

func (e *pathError) Unwrap() []error { return []error{ErrConversion, e.reason} }
