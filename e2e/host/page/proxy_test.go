package page_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// A document is a JSON object with its fields left undecoded.
type document map[string]json.RawMessage

// A proxy serves an exporter under a path prefix, and nothing outside it.
type proxy struct {
	url string
	// polls counts the requests for /state, and edit, if set, changes the replies.
	polls atomic.Int64
	edit  atomic.Pointer[func(document) error]
}

func startProxy(t testing.TB, exporter *harness.Exporter) *proxy {
	const prefix = "/nodes/7"
	p := &proxy{}
	server := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: exporter.Address})
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: p.modify,
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + prefix + "/"
	return p
}

func (p *proxy) editState(edit func(document) error) {
	p.edit.Store(&edit)
}

func (p *proxy) modify(reply *http.Response) error {
	if reply.Request.URL.Path != "/state" {
		return nil
	}
	p.polls.Add(1)
	edit := p.edit.Load()
	if edit == nil {
		return nil
	}
	defer reply.Body.Close()
	var state document
	if err := json.NewDecoder(reply.Body).Decode(&state); err != nil {
		return err
	}
	if err := (*edit)(state); err != nil {
		return err
	}
	body, err := json.Marshal(state)
	reply.Body = io.NopCloser(bytes.NewReader(body))
	reply.Header.Del("Content-Length")
	return err
}
