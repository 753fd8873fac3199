package web

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	historyPath    = "/history"
	sparklinesPath = "/history/sparklines"

	// maxIDBytes is what all of a workload's names may have together.
	maxIDBytes = 4096
)

func (s *Server) serveHistory(w http.ResponseWriter, r *http.Request) {
	if !s.offersHistory(w) {
		return
	}
	id, fault := historyID(r.URL.RawQuery)
	if fault != "" {
		refuse(w, refusal{Code: http.StatusBadRequest, Message: fault})
		return
	}
	var incident time.Time
	if query := r.URL.Query(); query.Has("incident") {
		var err error
		if incident, err = time.Parse(time.RFC3339, query.Get("incident")); err != nil {
			refuse(w, refusal{Code: http.StatusBadRequest, Message: "incident must be a time from /incidents"})
			return
		}
	}
	past, kept := s.content.History.Of(id)
	if !kept || !incident.IsZero() {
		past, kept = s.pastOfIncident(id, incident)
	}
	if !kept {
		message := fmt.Sprintf("no history is kept for this id: it must be the whole id of a workload that a step saw in the last %s, or before its incident", s.content.History.Window())
		refuse(w, refusal{Code: http.StatusNotFound, Message: message})
		return
	}
	w.Header().Set("Vary", "Accept-Encoding")
	s.send(w, r, "application/json", func(body *bufio.Writer) error { return format.History(body, &past) })
}

// pastOfIncident returns what is kept with a workload's incident at some time, or for zero with its latest that has any.
func (s *Server) pastOfIncident(id string, at time.Time) (history.Past, bool) {
	incidents := s.content.Latest().Incidents
	for i := range incidents {
		one := &incidents[i]
		if text.Valid(one.ID) != id || !at.IsZero() && one.Time.UnixMilli() != at.UnixMilli() {
			continue
		}
		if excerpt := s.content.Postmortems.Of(one).History; excerpt != nil {
			return excerpt.Past(workload.Target{App: one.App, ID: one.ID, Name: one.Name, Image: one.Image, Namespace: one.Namespace}), true
		}
	}
	return history.Past{}, false
}

func (s *Server) serveSparklines(w http.ResponseWriter, r *http.Request) {
	if !s.offersHistory(w) {
		return
	}
	w.Header().Set("Vary", "Accept-Encoding")
	span, lines := s.content.History.Sparklines()
	s.send(w, r, "application/json", func(body *bufio.Writer) error { return format.Sparklines(body, span, lines) })
}

// offersHistory answers the request if it does not.
func (s *Server) offersHistory(w http.ResponseWriter) bool {
	switch {
	case s.content.History.Window() == 0:
		refuse(w, refusal{Code: http.StatusNotFound, Message: "no history is kept, since --web.history is 0"})
	case s.content.Latest() == nil:
		refuseTooEarly(w)
	default:
		return true
	}
	return false
}

// historyID returns the id that a query names, or else what is wrong with it.
func historyID(rawQuery string) (id, fault string) {
	query, err := url.ParseQuery(rawQuery)
	switch id = query.Get("id"); {
	case err != nil:
		return "", "the query does not parse: percent-encode the id"
	case id == "":
		return "", "an id from /state is needed, as in /history?id=cron.service"
	case len(query["id"]) > 1:
		return "", "only one id may be given"
	case len(id) > maxIDBytes:
		return "", fmt.Sprintf("the id has %d bytes, and none has over %d", len(id), maxIDBytes)
	case !utf8.ValidString(id):
		return "", "the id is not UTF-8: spell it as /state does"
	}
	return id, ""
}
