package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// Get sends a request to the daemon's socket and waits for the head of a good reply. It follows no redirect.
func (d *Daemon) Get(ctx context.Context, target string) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	answered := make(chan struct{})
	defer close(answered)
	go expire(answered, d.env.RequestTimeout, cancel)
	reply, err := d.GetSlow(ctx, target)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	reply.Body = body{reply.Body, cancel}
	return reply, nil
}

// A body ends its request's context when it is closed.
type body struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b body) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

type statusError int

func (s statusError) Error() string { return fmt.Sprint("status ", int(s)) }

// IsNotFound reports whether the daemon has answered that it has no such thing.
func IsNotFound(err error) bool {
	return errors.Is(err, statusError(http.StatusNotFound))
}

// GetSlow is Get for a question that may take minutes. Only ctx ends the wait.
func (d *Daemon) GetSlow(ctx context.Context, target string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+target, nil)
	if err != nil {
		return nil, err
	}
	transport := http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return d.Dial(ctx) },
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", request.URL.Path, Clip(err))
	}
	if reply.StatusCode != http.StatusOK {
		_ = reply.Body.Close()
		return nil, fmt.Errorf("GET %s: %w", request.URL.Path, statusError(reply.StatusCode))
	}
	return reply, nil
}

// Clip shortens an error that may quote what a daemon sent.
func Clip(err error) error {
	return clipped{err}
}

type clipped struct{ error }

func (c clipped) Error() string { return fmt.Sprintf("%.300s", c.error.Error()) }
func (c clipped) Unwrap() error { return c.error }

// ErrStreamEnded is the error of a session whose daemon has hung up.
var ErrStreamEnded = errors.New("the daemon closed its event stream")

// StreamError explains an error in reading a stream of events.
func StreamError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrStreamEnded
	}
	return fmt.Errorf("event stream: %w", Clip(err))
}
