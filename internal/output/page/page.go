// Package page serves the live page. Its files hold no data: the page asks /state and the other JSON routes.
//
// The scripts in static are modules that need no build. Begin with main.js.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"time"
)

//go:embed index.html static
var embedded embed.FS

// policy allows the page its own files and the exporter's routes, and makes the browser refuse to parse a string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the routes of Paths.
func Handler() http.Handler {
	routes := files()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, ok := routes[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		body, err := embedded.ReadFile(name)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		header := w.Header()
		header.Set("Content-Type", contentType(name))
		header.Set("Content-Security-Policy", policy)
		header.Set("Referrer-Policy", "no-referrer")
		// The browser asks again each time, so that an upgrade never mixes old files with new.
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
	})
}

// Paths returns the page's routes, "/" first.
func Paths() []string {
	return slices.Sorted(maps.Keys(files()))
}

// files maps each route to its file.
func files() map[string]string {
	routes := map[string]string{"/": "index.html"}
	names, _ := fs.Glob(embedded, "static/*") // Only a malformed pattern fails.
	for _, name := range names {
		routes["/"+name] = name
	}
	return routes
}

// contentType does not ask package mime, whose answers vary with the host's /etc/mime.types.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "application/octet-stream"
}
