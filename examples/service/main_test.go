package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start serves on loopback until the test ends, and returns a function that requests a path.
func start(t *testing.T, timeout time.Duration, source func(context.Context, string) iter.Seq2[product, error]) func(path string) *http.Response {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &service{packages: installedPackages(), timeout: timeout, products: source, logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	done := make(chan error, 1)
	go func() { done <- s.serve(t.Context(), listener) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	return func(path string) *http.Response {
		response, err := client.Get("http://" + listener.Addr().String() + path)
		require.NoError(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
}

func body(t *testing.T, response *http.Response, status int) string {
	t.Helper()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, status, response.StatusCode)
	return string(text)
}

func TestPages(t *testing.T) {
	get := start(t, time.Minute, products)
	page := body(t, get("/?q=TEA"), http.StatusOK)
	assert.Contains(t, page, "<li>Green tea: $4.50</li>\n<li>Black tea: $3.95</li>\n</ul>")
	assert.Contains(t, body(t, get("/catalog"), http.StatusOK), "<li>Salt &amp; pepper: $2.10</li>\n<li>Crème brûlée: $6.25</li>\n</ul>\n</html>")

	page = body(t, get("/?q="+url.QueryEscape("<b>{{ 6*7 }}")), http.StatusOK)
	assert.Contains(t, page, "<h1>Results for “&lt;b&gt;{{ 6*7 }}”</h1>")
	assert.NotContains(t, page, "<b>")
	assert.Contains(t, page, "Nothing matches")
	assert.Contains(t, body(t, get("/?q=%FF"), http.StatusBadRequest), "UTF-8")
}

func TestFailuresLeaveTheServiceWorking(t *testing.T) {
	get := start(t, time.Second, func(ctx context.Context, query string) iter.Seq2[product, error] {
		return func(yield func(product, error) bool) {
			switch query {
			case "slow":
				<-ctx.Done()
				yield(product{}, ctx.Err())
			case "broken":
				yield(product{}, errors.New("a private detail"))
			default:
				products(ctx, query)(yield)
			}
		}
	})
	body(t, get("/?q=slow"), http.StatusGatewayTimeout)
	assert.NotContains(t, body(t, get("/?q=broken"), http.StatusInternalServerError), "private")
	assert.Contains(t, body(t, get("/?q=green"), http.StatusOK), "Green tea")
}

func TestCatalogIsStreamed(t *testing.T) {
	next := make(chan error, 1)
	get := start(t, time.Minute, func(ctx context.Context, _ string) iter.Seq2[product, error] {
		return func(yield func(product, error) bool) {
			if yield(product{Name: "first"}, nil) {
				select {
				case err := <-next:
					yield(product{Name: "second"}, err)
				case <-ctx.Done():
				}
			}
		}
	})
	finish := func(outcome error) (string, error) {
		page := bufio.NewReader(get("/catalog").Body)
		for line := ""; !strings.Contains(line, "first"); {
			var err error
			line, err = page.ReadString('\n')
			require.NoError(t, err)
		}
		next <- outcome // the second exists only once the client has the first
		rest, err := io.ReadAll(page)
		return string(rest), err
	}
	rest, err := finish(nil)
	require.NoError(t, err)
	assert.Contains(t, rest, "second")
	_, err = finish(errors.New("the database has gone"))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
