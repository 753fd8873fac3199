package web

import (
	"bufio"
	"net"
	"net/http"
	"strings"

	"github.com/go-kit/log/level"
	"github.com/prometheus/common/expfmt"

	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
	"github.com/workloadexporter/workload_exporter/workload"
)

// metricsHandler serves the format that Accept asks for.
func (s *Server) metricsHandler() http.HandlerFunc {
	// Where a client likes several as well, the first wins.
	formats := []struct {
		contentType string
		encode      format.Encoder
	}{
		{"text/plain; version=0.0.4; charset=utf-8", format.Text},
		{"text/plain; version=1.0.0; charset=utf-8", format.Text},
		{"text/vnd.stargate.prometheus.client-data-exposition; version=0.0.4; charset=utf-8", format.Text},
		{expfmt.OpenMetricsType + "; version=1.0.0; charset=utf-8", format.OpenMetrics},
		{expfmt.OpenMetricsType + "; version=0.0.1; charset=utf-8", format.OpenMetrics},
		{string(expfmt.NewFormat(expfmt.TypeProtoDelim)), format.Protobuf},
		{"application/vnd.stargate.operational-metrics+json; version=1.0.0", format.JSON},
		{"application/json", format.JSON},
	}
	offers, allowed := make([]variant, len(formats)), make([]string, len(formats))
	for i, f := range formats {
		offers[i], _ = parseVariant(f.contentType)
		allowed[i] = f.contentType
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Accept, Accept-Encoding")
		chosen := 0
		if accept := strings.Join(r.Header.Values("Accept"), ","); strings.Trim(accept, ", \t") != "" {
			chosen = negotiate(accept, offers)
		}
		if chosen < 0 {
			refuse(w, refusal{Code: http.StatusNotAcceptable, Message: "Accept allows none of the formats", AllowedMediaTypes: allowed})
			return
		}
		s.scrape(w, r, formats[chosen].contentType, func(body *bufio.Writer, signals []workload.Signal) error {
			s.noteScrape(r)
			return formats[chosen].encode(body, s.families(signals))
		})
	}
}

func (s *Server) serveVarz(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Vary", "Accept-Encoding")
	s.scrape(w, r, "text/plain; charset=utf-8", func(body *bufio.Writer, signals []workload.Signal) error {
		s.noteScrape(r)
		return format.Varz(body, s.families(signals))
	})
}

// noteScrape leaves the port out of a client's name, since a scraper may connect anew each time.
func (s *Server) noteScrape(r *http.Request) {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.content.Scraped(host + " " + r.UserAgent() + " " + r.URL.RequestURI())
}

func (s *Server) serveState(w http.ResponseWriter, r *http.Request) {
	snapshot := s.content.Latest()
	if snapshot == nil {
		refuseTooEarly(w)
		return
	}
	w.Header().Set("Vary", "Accept-Encoding")
	s.scrape(w, r, "application/json", func(body *bufio.Writer, signals []workload.Signal) error {
		state := format.State{
			Snapshot: snapshot, Usage: s.content.Process.Usage(snapshot), Values: s.content.Collector.View(snapshot, signals...),
			Collectors: s.content.Signals, Demo: s.content.Demo, MetricsPath: s.config.TelemetryPath, History: s.content.History.Window(),
		}
		return state.Encode(body)
	})
}

// scrape answers a request for data with what write makes of the collectors that it chose.
func (s *Server) scrape(w http.ResponseWriter, r *http.Request, contentType string, write func(*bufio.Writer, []workload.Signal) error) {
	signals, err := s.chosenSignals(r.URL.RawQuery)
	if err != nil {
		refuse(w, refusal{Code: http.StatusBadRequest, Message: err.Error()})
		return
	}
	s.send(w, r, contentType, func(body *bufio.Writer) error { return write(body, signals) })
}

// send answers with what write produces, compressed as the client likes.
func (s *Server) send(w http.ResponseWriter, r *http.Request, contentType string, write func(*bufio.Writer) error) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	if err := s.codings.stream(w, r, write); err != nil {
		level.Debug(s.logger).Log("msg", "A reply was cut short", "path", r.URL.Path, "client", r.RemoteAddr, "err", err)
		// The status is sent already. Only a broken stream keeps the client from taking a part for the whole.
		if r.ProtoMajor == 1 {
			socketOf(r).reset()
		}
		panic(http.ErrAbortHandler)
	}
}
