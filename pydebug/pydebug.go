// Package pydebug shows a runtime over HTTP: its actors, pools, GILs, queues and
// Python stacks, and its profiles. It registers nothing by itself.
package pydebug

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/pyhost/pyhost"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"fold": fold}).Parse(pageSource))

// Handler returns a handler that works under any prefix, and that any goroutine may use.
//
//	PREFIX/                    a page
//	PREFIX/json                the same as JSON
//	PREFIX/profile?seconds=30  a profile from package pyprof, of at most an hour
//
// PREFIX?view=page, ?view=json and ?view=profile are the same, and need no subtree.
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
			refuse(w, fmt.Errorf("pydebug: want GET, not %s", r.Method), http.StatusMethodNotAllowed)
			return
		}
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			refuse(w, fmt.Errorf("pydebug: the query is malformed: %w", err), http.StatusBadRequest)
			return
		}
		// A write fails only if the client has gone.
		switch view := viewOf(r.URL.Path, query); view {
		case "page":
			header.Set("Content-Type", "text/html; charset=utf-8")
			header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
			_ = page.Execute(w, newReport(r.Context(), rt))
		case "json":
			header.Set("Content-Type", "application/json")
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			_ = encoder.Encode(newReport(r.Context(), rt))
		case "profile":
			serveProfile(w, r, query, rt)
		default:
			refuse(w, fmt.Errorf("pydebug: view is %q; want page, json or profile", view), http.StatusBadRequest)
		}
	})
}

// viewOf lets the query decide first, since the prefix itself may end in a view's name.
func viewOf(path string, query url.Values) string {
	if view := query.Get("view"); view != "" {
		return view
	}
	if last := path[strings.LastIndexByte(path, '/')+1:]; last == "json" || last == "profile" {
		return last
	}
	return "page"
}

func refuse(w http.ResponseWriter, err error, status int) {
	w.Header().Set("X-Go-Pprof", "1") // so that go tool pprof prints the text
	http.Error(w, err.Error(), status)
}
