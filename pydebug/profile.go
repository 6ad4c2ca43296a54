package pydebug

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pyprof"
)

const defaultLength, maxLength = 30 * time.Second, time.Hour

// lastSamplesWithin is how long a request that has ended waits for the children's last samples.
const lastSamplesWithin = 250 * time.Millisecond

func lengthOf(query url.Values) (time.Duration, error) {
	if !query.Has("seconds") {
		return defaultLength, nil
	}
	seconds, err := strconv.ParseFloat(query.Get("seconds"), 64)
	if err == nil && seconds >= 0.001 && seconds <= maxLength.Seconds() {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	return 0, fmt.Errorf("pydebug: seconds is %q; want a number from 0.001 to %g", query.Get("seconds"), maxLength.Seconds())
}

func serveProfile(w http.ResponseWriter, r *http.Request, query url.Values, rt *pyhost.Runtime) {
	length, err := lengthOf(query)
	if err != nil {
		refuse(w, err, http.StatusBadRequest)
		return
	}
	if r.Method == http.MethodHead {
		length = 0 // nobody would see the samples
	}
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// A writer that cannot do this may still be in time.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + server.WriteTimeout))
	}
	ctx, cancel := context.WithTimeout(r.Context(), length)
	defer cancel()
	sampling, stop := context.WithCancel(r.Context())
	defer stop()
	profiler, err := pyprof.Start(sampling, rt, pyprof.Config{})
	if err != nil {
		refuse(w, err, http.StatusServiceUnavailable)
		return
	}
	select {
	case <-ctx.Done():
	case <-profiler.Done():
	}
	if stop(); !finishes(r.Context(), profiler) {
		refuse(w, fmt.Errorf("pydebug: the profile was not finished: %w", r.Context().Err()), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="python.pprof"`)
	_ = profiler.Stop(w) // the client has gone
}

// finishes does not let a silent child keep a request that has ended.
func finishes(ctx context.Context, profiler *pyprof.Profiler) bool {
	select {
	case <-profiler.Done():
		return true
	case <-ctx.Done():
	}
	select {
	case <-profiler.Done():
		return true
	case <-time.After(lastSamplesWithin):
		return false
	}
}
