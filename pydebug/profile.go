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
	profiler, err := pyprof.Start(r.Context(), rt, pyprof.Config{})
	if err != nil {
		refuse(w, err, http.StatusServiceUnavailable)
		return
	}
	select {
	case <-ctx.Done():
	case <-profiler.Done():
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="python.pprof"`)
	_ = profiler.Stop(w) // the client has gone
}
