package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// get sends a request to the daemon's socket and waits for the head of a good reply. It follows no redirect.
func (d *daemon) get(ctx context.Context, target string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+target, nil)
	if err != nil {
		return nil, err
	}
	transport := http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return d.dial(ctx) },
		DisableKeepAlives:      true,
		DisableCompression:     true,
		ResponseHeaderTimeout:  d.env.requestTimeout,
		MaxResponseHeaderBytes: 64 << 10,
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", request.URL.Path, clipped{err})
	}
	if reply.StatusCode != http.StatusOK {
		_ = reply.Body.Close()
		return nil, fmt.Errorf("GET %s: status %d", request.URL.Path, reply.StatusCode)
	}
	return reply, nil
}

// clipped shortens an error that may quote what a daemon sent.
type clipped struct{ error }

func (c clipped) Error() string { return fmt.Sprintf("%.300s", c.error.Error()) }
func (c clipped) Unwrap() error { return c.error }

var errStreamEnded = errors.New("the daemon closed its event stream")

func streamError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errStreamEnded
	}
	return fmt.Errorf("event stream: %w", clipped{err})
}
