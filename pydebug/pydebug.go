// Package pydebug shows a runtime over HTTP: its actors, pools, GILs, queues and
// Python stacks, and its profiles. It registers nothing by itself.
package pydebug

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/pyhost/pyhost"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// Handler returns a handler that works under any prefix, and that any goroutine may use.
//
//	PREFIX/                    a page
//	PREFIX/json                the same as JSON
//	PREFIX/profile?seconds=30  a profile from package pyprof, of at most an hour
//
// PREFIX?view=json and PREFIX?view=profile are the same, and need no subtree.
//
// It shows the names of files and functions to whoever asks, so guard it as you
// would net/http/pprof.
func Handler(rt *pyhost.Runtime) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "pydebug: want GET, not "+r.Method, http.StatusMethodNotAllowed)
			return
		}
		// A write fails only if the client has gone.
		switch view := viewOf(r); view {
		case "":
			header.Set("Content-Type", "text/html; charset=utf-8")
			header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
			_ = page.Execute(w, newReport(r.Context(), rt))
		case "json":
			header.Set("Content-Type", "application/json")
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			_ = encoder.Encode(newReport(r.Context(), rt))
		case "profile":
			serveProfile(w, r, rt)
		default:
			http.Error(w, fmt.Sprintf("pydebug: view is %q; want json or profile", view), http.StatusBadRequest)
		}
	})
}

func viewOf(r *http.Request) string {
	if last := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]; last == "json" || last == "profile" {
		return last
	}
	return r.URL.Query().Get("view")
}
