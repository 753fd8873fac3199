package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-kit/log"
	"github.com/prometheus/common/version"
	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/push"
)

const (
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
	retryFor     = 5 * time.Minute
	maxReply     = 64 << 10
)

// A client posts exports to a collector, one at a time.
type client struct {
	config *Config
	http   *http.Client

	unreachable, refused, partial logging.Outage
}

func newClient(config *Config, logger log.Logger) *client {
	return &client{
		config: config,
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:                  http.ProxyFromEnvironment,
				TLSClientConfig:        config.tls,
				IdleConnTimeout:        90 * time.Second,
				MaxResponseHeaderBytes: maxReply,
			},
			Timeout: config.timeout,
			// A redirect would take the headers to another server, or turn the POST into a GET that succeeds.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		unreachable: logging.Outage{Logger: logger, Began: "The OTLP endpoint is unavailable; retrying", Ended: "The OTLP endpoint is available again"},
		refused:     logging.Outage{Logger: logger, Began: "The OTLP endpoint refuses exports", Ended: "The OTLP endpoint accepts exports again"},
		partial:     logging.Outage{Logger: logger, Began: "The OTLP endpoint reports a partial success", Ended: "The OTLP endpoint accepts whole exports again"},
	}
}

func (c *client) close() { c.http.CloseIdleConnections() }

// deliver reports whether the collector accepted body. When ctx ends there is one more try, which graceful bounds.
func (c *client) deliver(ctx, graceful context.Context, body []byte) bool {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstRetry, longestRetry
	deadline := time.Now().Add(retryFor)
	for {
		last := ctx.Err() != nil
		reply := c.post(graceful, body)
		if !reply.retry {
			c.unreachable.Note(nil)
			if reply.err != nil && !c.config.cumulative {
				reply.err = fmt.Errorf("%w. If it takes no deltas, as Prometheus does not, set %s=cumulative", reply.err, temporalityVariable)
			}
			c.refused.Note(reply.err)
			return reply.err == nil
		}
		c.unreachable.Note(reply.err)
		pause := max(pauses.NextBackOff(), reply.retryAfter)
		left := time.Until(deadline)
		if last || pause > left {
			// The next export, too, must respect the collector's wish for a rest.
			push.Sleep(ctx, min(reply.retryAfter, left))
			return false
		}
		push.Sleep(ctx, pause)
	}
}

// An outcome is the result of one request.
type outcome struct {
	err        error
	retry      bool
	retryAfter time.Duration
}

func (c *client) post(ctx context.Context, body []byte) outcome {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.url, bytes.NewReader(body))
	if err != nil {
		return outcome{err: withoutURL(err)}
	}
	request.Header = c.config.headers.Clone()
	request.Header.Set("Content-Type", "application/x-protobuf")
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", serviceName+"/"+version.Version)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if c.config.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return outcome{err: errors.New(c.redact(withoutURL(err).Error())), retry: true}
	}
	defer response.Body.Close()
	// The status has decided. To retry after a broken body would count the deltas twice.
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))

	status := response.StatusCode
	if status/100 == 2 {
		c.partial.Note(c.partialSuccess(reply))
		return outcome{}
	}
	// The body stays out of the log: servers quote the credentials that they refuse.
	result := outcome{err: fmt.Errorf("HTTP status %d %s", status, http.StatusText(status))}
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		result.retry, result.retryAfter = true, parseRetryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	return result
}

func (c *client) partialSuccess(reply []byte) error {
	var response collectorpb.ExportMetricsServiceResponse
	readable := proto.Unmarshal(reply, &response) == nil
	partial := response.GetPartialSuccess()
	if !readable || (partial.GetRejectedDataPoints() == 0 && partial.GetErrorMessage() == "") {
		return nil
	}
	return fmt.Errorf("%d data points rejected: %.500q", partial.GetRejectedDataPoints(), c.redact(partial.GetErrorMessage()))
}

// redact takes the configured headers' values out of a server's words. Of "Bearer abc" it may quote just "abc".
func (c *client) redact(message string) string {
	const shortestSecret = 4
	for _, values := range c.config.headers {
		for word := range strings.FieldsSeq(strings.Join(values, " ")) {
			if len(word) >= shortestSecret {
				message = strings.ReplaceAll(message, word, "<secret>")
			}
		}
	}
	return message
}

// withoutURL leaves the URL out of an error, since its query may hold a key.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// parseRetryAfter reads seconds or a date. Anything else is no wait.
func parseRetryAfter(header string, now time.Time) time.Duration {
	if n, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(n) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}
