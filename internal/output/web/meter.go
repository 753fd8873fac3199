package web

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// BreakdownLabels lists what requests can be counted by.
func BreakdownLabels() []string {
	return []string{"response_code", "http_method", "url", "url_template"}
}

// other stands for every path and method that a client made up.
const other = "other"

// traceparent is the header of W3C Trace Context. Versions after 00 may add fields.
var traceparent = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-|$)`)

// A meter has the metrics of the http collector.
type meter struct {
	breakdown                           []string
	requests, refusals                  *prometheus.CounterVec
	durations, sizes                    *prometheus.HistogramVec
	refusedRequests, refusedConnections prometheus.Counter
}

func newMeter(breakdown []string) *meter {
	const prefix = "workload_exporter_http_"
	m := &meter{
		breakdown: breakdown,
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "requests_total", Help: "HTTP requests answered.",
		}, breakdown),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "refusals_total", Help: "Requests and connections turned away at a limit.",
		}, []string{"limit"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "request_duration_seconds", Help: "Time taken to answer a request.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10},
		}, breakdown),
		sizes: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "response_size_bytes", Help: "Size of a reply's body, after compression.",
			Buckets: prometheus.ExponentialBuckets(100, 10, 7),
		}, breakdown),
	}
	m.refusedRequests, m.refusedConnections = m.refusals.WithLabelValues("requests"), m.refusals.WithLabelValues("connections")
	return m
}

func (m *meter) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.requests, m.refusals, m.durations, m.sizes}
}

// record counts a request. The zero route is that of an unknown path.
func (m *meter) record(w *meteredWriter, r *http.Request, route route, start time.Time) {
	url := other
	if route.serve != nil {
		url = r.URL.Path
	}
	values := make([]string, len(m.breakdown))
	for i, label := range m.breakdown {
		switch label {
		case "response_code":
			values[i] = strconv.Itoa(cmp.Or(w.status, http.StatusOK))
		case "http_method":
			values[i] = knownMethod(r.Method)
		case "url":
			values[i] = url
		case "url_template":
			values[i] = cmp.Or(route.template, url)
		}
	}
	trace := exemplarOf(r.Header.Get("Traceparent"))
	m.requests.WithLabelValues(values...).(prometheus.ExemplarAdder).AddWithExemplar(1, trace)
	m.durations.WithLabelValues(values...).(prometheus.ExemplarObserver).ObserveWithExemplar(time.Since(start).Seconds(), trace)
	m.sizes.WithLabelValues(values...).(prometheus.ExemplarObserver).ObserveWithExemplar(float64(w.bytes), trace)
}

func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return other
}

// exemplarOf returns nil, which leaves the last exemplar in place, unless the header is valid.
func exemplarOf(header string) prometheus.Labels {
	fields := traceparent.FindStringSubmatch(header)
	if fields == nil {
		return nil
	}
	version, trace, span, more := fields[1], fields[2], fields[3], fields[4] != ""
	if version == "ff" || version == "00" && more || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return nil
	}
	return prometheus.Labels{"trace_id": strings.Clone(trace), "span_id": strings.Clone(span)}
}

// meteredWriter notes what a handler sends.
type meteredWriter struct {
	http.ResponseWriter
	status, bytes int
}

func (w *meteredWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *meteredWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.bytes += n
	return n, err
}

// Unwrap lets an http.ResponseController reach the connection.
func (w *meteredWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
