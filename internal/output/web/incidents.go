package web

import (
	"bufio"
	"net/http"

	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
)

// serveIncidents answers from a stale snapshot too, since what has happened stays true.
func (s *Server) serveIncidents(w http.ResponseWriter, r *http.Request) {
	snapshot := s.content.Latest()
	if snapshot == nil {
		refuseTooEarly(w)
		return
	}
	w.Header().Set("Vary", "Accept-Encoding")
	s.send(w, r, "application/json", func(body *bufio.Writer) error { return format.Incidents(body, snapshot, s.content.Postmortems) })
}
