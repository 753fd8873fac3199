package web

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"

	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const runsPath = "/runs"

// serveRuns answers from a stale snapshot too, since what has happened stays true.
func (s *Server) serveRuns(w http.ResponseWriter, r *http.Request) {
	query, err := parseRunsQuery(r.URL.RawQuery)
	if err != nil {
		refuse(w, refusal{Code: http.StatusBadRequest, Message: err.Error()})
		return
	}
	snapshot := s.content.Latest()
	if snapshot == nil {
		refuseTooEarly(w)
		return
	}
	matches := func(name, value string) bool { return !query.Has(name) || query.Get(name) == text.Valid(value) }
	var wanted []*runs.Run
	for _, run := range snapshot.Runs {
		if matches("id", run.ID) && matches("appname", run.Appname) {
			wanted = append(wanted, run)
		}
	}
	w.Header().Set("Vary", "Accept-Encoding")
	s.send(w, r, "application/json", func(body *bufio.Writer) error { return format.Runs(body, wanted) })
}

func parseRunsQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, fmt.Errorf("the query must be percent-encoded: %w", err)
	}
	for name, values := range query {
		switch {
		case name != "id" && name != "appname":
			return nil, fmt.Errorf("there is no parameter %.64q: id and appname narrow the list", name)
		case len(values) > 1:
			return nil, fmt.Errorf("%s is given more than once", name)
		case values[0] == "":
			return nil, fmt.Errorf("%s is empty: give one from /state, or leave it out", name)
		}
	}
	return query, nil
}
