// Package client has the commands that ask a running exporter: top (top.go, toptables.go) and why (why.go, story.go, overview.go).
//
// They fetch (client.go) its documents (documents.go), find what a name means (names.go), and put that in words (words.go)
// on a screen (screen.go, table.go). The server decides troubles and causes, and words the evidence.
package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/common/config"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

// requestTimeout covers a request and its repeats while the exporter has no room.
const requestTimeout = 30 * time.Second

// Options are the arguments of a command.
type Options struct {
	URL string
	// ConfigFile has the format of promtool's --http.config.file.
	ConfigFile string
	Name       string
	// Sort, out of SortKeys, and Filter are for top.
	Sort, Filter string
}

type client struct {
	base *url.URL
	http *http.Client
}

func newClient(options Options) (*client, error) {
	address := options.URL
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--url must be like http://localhost:9753")
	}
	c := &client{base: base}
	if c.http, err = newHTTPClient(options.ConfigFile); err != nil {
		return nil, fmt.Errorf("--http.config.file: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return c, nil
}

func newHTTPClient(configFile string) (*http.Client, error) {
	if configFile == "" {
		return config.NewClientFromConfig(config.DefaultHTTPClientConfig, "")
	}
	content, err := os.ReadFile(configFile)
	if err != nil {
		return nil, err
	}
	settings, err := config.LoadHTTPConfig(string(content))
	if err != nil {
		return nil, text.ExplainYAML(content, err)
	}
	settings.SetDirectory(filepath.Dir(configFile))
	return config.NewClientFromConfig(*settings, "")
}

// fetch decodes a route's reply. Its error is one line that ends in the cure.
func fetch[Document any](ctx context.Context, c *client, route string, query url.Values) (*Document, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := c.get(ctx, route, query)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, c.refused(route, reply)
	}
	document := new(Document)
	if err := json.NewDecoder(reply.Body).Decode(document); err != nil {
		return nil, fmt.Errorf("the reply of %s to %s cannot be read (%s): check that --url is the exporter's", c.base.Redacted(), route, plain(err.Error()))
	}
	return document, nil
}

// get repeats a request for as long as the exporter asks for that, and there is time for its reply.
func (c *client) get(ctx context.Context, route string, query url.Values) (*http.Response, error) {
	const pause, longestReply = time.Second, 10 * time.Second
	address := c.base.JoinPath(route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; time.Sleep(pause) {
		reply, err := c.http.Do(request)
		if err != nil || reply.Header.Get("Retry-After") == "" || time.Since(began) > requestTimeout-longestReply {
			return reply, err
		}
		_ = reply.Body.Close()
	}
}

func (c *client) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	cure := "start it with `systemctl start workload_exporter`, or give its address with --url"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreadable := errors.AsType[*os.PathError](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		cure = "it has no TLS, so write http:// in --url"
	case untrusted:
		cure = "give ca_file or server_name under tls_config in --http.config.file"
	case strings.Contains(err.Error(), "tls: "):
		cure = "give cert_file and key_file under tls_config in --http.config.file"
	case unreadable:
		cure = "check the files that --http.config.file names"
	case errors.Is(err, context.DeadlineExceeded):
		cure = "see `systemctl status workload_exporter`, and check --url"
	}
	return fmt.Errorf("cannot reach the exporter at %s (%s): %s", c.base.Redacted(), plain(err.Error()), cure)
}

// A refusal is a reply whose status is not 200.
type refusal struct {
	status int
	line   string
}

func (r *refusal) Error() string { return r.line }

func isNotFound(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == http.StatusNotFound
}

func (c *client) refused(route string, reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<10))
	reason := struct{ Message string }{reply.Status}
	_ = json.Unmarshal(body, &reason) // The toolkit's and a proxy's refusals are not JSON, and keep the status.
	cure := "check that --url is that of an exporter of this version"
	switch status := reply.StatusCode; {
	case strings.HasPrefix(reply.Header.Get("WWW-Authenticate"), "Basic"):
		cure = "give the right username and password under basic_auth in --http.config.file"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cure = "give a token from `workload_exporter token` as credentials under authorization in --http.config.file"
	case status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests:
		cure = "try again in a moment"
	case strings.Contains(string(body), "HTTPS server"):
		cure = "it has TLS, so write https:// in --url"
	}
	return &refusal{reply.StatusCode, fmt.Sprintf("%s refused %s (%s): %s", c.base.Redacted(), route, plain(reason.Message), cure)}
}
