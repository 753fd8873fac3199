package kubeapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// A right is a verb on a resource, as a role grants it.
type right string

const (
	listPods       right = "list pods"
	watchPods      right = "watch pods"
	getReplicaSets right = "get replicasets"
	getJobs        right = "get jobs"
	listEvents     right = "list events"
)

// maxRetryAfter bounds the pause that a server can ask for.
const maxRetryAfter = 5 * time.Minute

var errNoAddress = errors.New("the API server's address is not known, since $KUBERNETES_SERVICE_HOST is not set")

// A refusal is any answer but success. The server's own text is left out, since it can quote an object.
type refusal struct {
	right      right
	code       int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the API server's answer to %q is %d %s", r.right, r.code, http.StatusText(r.code))
}

func refusalIn(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

// A client makes requests of one API server. It follows no redirect, and takes no proxy.
type client struct {
	address   string
	transport *http.Transport
	tokenFile string
	timeout   time.Duration
}

// newClient takes the address that a pod is given, if there is no other. Plain HTTP is for `kubectl proxy`, and gets no
// token.
func newClient(address, credentials string, timeout time.Duration) (*client, error) {
	if address == "" {
		host := os.Getenv("KUBERNETES_SERVICE_HOST")
		if host == "" {
			return nil, errNoAddress
		}
		address = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	c := &client{address: strings.TrimSuffix(address, "/"), timeout: timeout}
	// Without pings, a server that has vanished would look like a quiet node.
	c.transport = &http.Transport{ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute}, IdleConnTimeout: time.Minute}
	if strings.HasPrefix(address, "https:") {
		path := filepath.Join(credentials, "ca.crt")
		authority, err := filecache.ReadRegular(path, limits.MaxFileBytes)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
		}
		c.transport.TLSClientConfig, c.tokenFile = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, filepath.Join(credentials, "token")
	}
	return c, nil
}

func (c *client) newRequest(ctx context.Context, r right, target string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address+target, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "workload_exporter/"+version.Version)
	request.Header.Set("Accept", "application/json")
	if r == getReplicaSets {
		request.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
	}
	if c.tokenFile != "" {
		// The kubelet replaces it about once an hour.
		token, err := filecache.ReadRegular(c.tokenFile, limits.MaxFileBytes)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	return request, nil
}

// open returns a good reply's body. The timeout is for its head alone.
func (c *client) open(ctx context.Context, r right, path string, query url.Values) (*stream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &stream{right: r, ctx: ctx, cancel: cancel}
	request, err := c.newRequest(ctx, r, path+"?"+query.Encode())
	if err != nil {
		return nil, s.fail(err)
	}
	timer := time.AfterFunc(c.timeout, func() { cancel(fmt.Errorf("no answer in %v", c.timeout)) })
	reply, err := c.transport.RoundTrip(request) //nolint:bodyclose // The stream closes it.
	timer.Stop()
	if err != nil {
		return nil, s.fail(cmp.Or(context.Cause(ctx), err))
	}
	s.body = reply.Body
	if reply.StatusCode != http.StatusOK {
		s.close()
		seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16) // Zero: none was asked for.
		return nil, refusal{r, reply.StatusCode, min(time.Duration(seconds)*time.Second, maxRetryAfter)}
	}
	s.left, s.decoder = limits.MaxMessageBytes, json.NewDecoder(s)
	return s, nil
}

// get returns one object.
func get[T any](ctx context.Context, c *client, r right, path string, query url.Values) (object T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	s, err := c.open(ctx, r, path, query)
	if err != nil {
		return object, err
	}
	defer s.close()
	object, err = next[T](s)
	if err != nil {
		return object, s.fail(err)
	}
	return object, nil
}

// A stream is a reply's body, of which no more than one object is in memory at a time.
type stream struct {
	right   right
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	decoder *json.Decoder
	// left is how much more may be read for the present object.
	left int
}

func (s *stream) Read(buffer []byte) (int, error) {
	if s.left <= 0 {
		return 0, fmt.Errorf("an object is %w: the limit is %d bytes", limits.ErrTooLarge, limits.MaxMessageBytes)
	}
	n, err := s.body.Read(buffer)
	s.left -= n
	return n, err
}

func next[T any](s *stream) (value T, err error) {
	s.left = limits.MaxMessageBytes
	err = s.decoder.Decode(&value)
	return value, err
}

var errMalformed = errors.New("the reply is not what a Kubernetes API server sends")

// expect reads one of JSON's brackets.
func (s *stream) expect(bracket json.Delim) error {
	token, err := s.decoder.Token()
	if err == nil && token != bracket {
		return errMalformed
	}
	return err
}

// fail closes the stream, and says in which request err came about. It drops an error that quotes the reply.
func (s *stream) fail(err error) error {
	s.close()
	_, syntax := errors.AsType[*json.SyntaxError](err)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	_, badTime := errors.AsType[*time.ParseError](err)
	if syntax || mistyped || badTime {
		err = errMalformed
	}
	return fmt.Errorf("%s: %w", s.right, daemon.Clip(err))
}

func (s *stream) close() {
	if s.body != nil {
		_ = s.body.Close()
	}
	s.cancel(nil)
}
