package web

import (
	"bufio"
	"net/http"
	"net/url"

	"github.com/workloadexporter/workload_exporter/internal/output/web/format"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const processesPath = "/processes"

func (s *Server) serveProcesses(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	id, named := query.Get("id"), query.Get("cgroup")
	if err != nil || len(query["id"])+len(query["cgroup"]) != 1 || id+named == "" {
		refuse(w, refusal{Code: http.StatusBadRequest, Message: "one id or one cgroup from /state is needed, percent-encoded, as in /processes?id=cron.service"})
		return
	}
	snapshot := s.content.Latest()
	if snapshot == nil {
		refuseTooEarly(w)
		return
	}
	cgroup, unknown := cgroupOfWorkload(snapshot, id), "no running workload has this id: it must be a whole id from /state"
	if id == "" {
		cgroup, unknown = cgroupOfRest(snapshot, named), "this cgroup is neither in rest nor in node.largest_in_rest of /state"
	}
	if cgroup == "" {
		refuse(w, refusal{Code: http.StatusNotFound, Message: unknown})
		return
	}
	reading, err := s.lister.Read(r.Context(), cgroup)
	if err != nil {
		s.meter.refusedRequests.Inc()
		refuseForNow(w, err.Error())
		return
	}
	s.admit(w, r, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Accept-Encoding")
		s.send(w, r, "application/json", func(body *bufio.Writer) error { return format.Processes(body, id, cgroup, reading) })
	})
}

// cgroupOfWorkload takes an id as the outputs spell it.
func cgroupOfWorkload(snapshot *workload.Snapshot, id string) string {
	for i := range snapshot.Workloads {
		if w := &snapshot.Workloads[i]; text.Valid(w.ID) == id {
			return w.Cgroup
		}
	}
	return ""
}

// cgroupOfRest returns the snapshot's own string, so that no text of a request ever becomes a path.
func cgroupOfRest(snapshot *workload.Snapshot, named string) string {
	for _, rest := range snapshot.Rest {
		if text.Valid(rest.Cgroup) == named {
			return rest.Cgroup
		}
	}
	for _, unreported := range snapshot.Node.LargestInRest {
		if text.Valid(unreported.Cgroup) == named {
			return unreported.Cgroup
		}
	}
	return ""
}
