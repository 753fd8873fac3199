package page_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A document is a JSON object with its fields left undecoded.
type document map[string]json.RawMessage

// set encodes a field's value.
func (d document) set(field string, value any) {
	d[field], _ = json.Marshal(value) // The tests' values can all be encoded.
}

// A proxy serves an exporter under a path prefix, and nothing outside it. It can change or replace the reply of a route.
type proxy struct {
	url string

	mu       sync.Mutex
	requests map[string]int
	edits    map[string]func(document) error
	handlers map[string]http.HandlerFunc
}

func startProxy(t testing.TB, exporter *harness.Exporter) *proxy {
	const prefix = "/nodes/7"
	p := &proxy{requests: map[string]int{}, edits: map[string]func(document) error{}, handlers: map[string]http.HandlerFunc{}}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: exporter.Address})
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: p.modify,
	}
	server := httptest.NewServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.requests[r.URL.Path]++
		handler := p.handlers[r.URL.Path]
		p.mu.Unlock()
		if handler == nil {
			handler = forward.ServeHTTP
		}
		handler(w, r)
	})))
	t.Cleanup(server.Close)
	p.url = server.URL + prefix + "/"
	return p
}

// edit changes each reply of a route from now on. With nil, it no longer does.
func (p *proxy) edit(route string, edit func(document) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.edits[route] = edit
}

// answer takes a route over from the exporter. With nil, it gives it back.
func (p *proxy) answer(route string, handler http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[route] = handler
}

// dataRequests counts the requests for each route but the page's own files.
func (p *proxy) dataRequests() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := maps.Clone(p.requests)
	maps.DeleteFunc(requests, func(route string, _ int) bool { return route == "/" || strings.HasPrefix(route, "/static/") })
	return requests
}

func (p *proxy) polls() int {
	return p.dataRequests()["/state"]
}

// awaitPolls waits until the page has asked for so many more snapshots, and so has shown all but the last.
func (p *proxy) awaitPolls(t testing.TB, more int) {
	t.Helper()
	before := p.polls()
	harness.Eventually(t, func() error { return harness.Between("further polls", float64(p.polls()-before), float64(more), 1000) })
}

func (p *proxy) modify(reply *http.Response) error {
	p.mu.Lock()
	edit := p.edits[reply.Request.URL.Path]
	p.mu.Unlock()
	if edit == nil || reply.StatusCode != http.StatusOK {
		return nil
	}
	defer reply.Body.Close()
	var content document
	if err := json.NewDecoder(reply.Body).Decode(&content); err != nil {
		return err
	}
	if err := edit(content); err != nil {
		return err
	}
	body, err := json.Marshal(content)
	reply.Body = io.NopCloser(bytes.NewReader(body))
	reply.Header.Del("Content-Length")
	return err
}

// editEach changes each item of one of a document's lists.
func editEach(list string, edit func(i int, item document)) func(document) error {
	return func(content document) error {
		var items []document
		err := json.Unmarshal(content[list], &items)
		for i, item := range items {
			edit(i, item)
		}
		content.set(list, items)
		return err
	}
}
