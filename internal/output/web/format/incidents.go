package format

import (
	"bufio"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/postmortem"
	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/output/trouble"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// The objects of /incidents. Their fields are promised for good.

type incidentsHead struct {
	Time  string  `json:"time"`
	Since *string `json:"since"`
}

type incident struct {
	Time      *string           `json:"time"`
	FirstTime *string           `json:"first_time"`
	Count     uint64            `json:"count"`
	Kind      runs.IncidentKind `json:"kind"`
	Cause     *string           `json:"cause"`
	Summary   string            `json:"summary"`
	Troubles  []trouble.Trouble `json:"troubles"`

	who
	Cgroup *string `json:"cgroup"`

	ExitCode          *int     `json:"exit_code"`
	Signal            *int     `json:"signal"`
	RanSeconds        *float64 `json:"ran_seconds"`
	MemoryLimitBytes  *uint64  `json:"memory_limit_bytes"`
	MemoryLimitCgroup *string  `json:"memory_limit_cgroup"`
	MemoryPeakBytes   *uint64  `json:"memory_peak_bytes"`
	CPUSeconds        *float64 `json:"cpu_seconds"`

	Processes     []largeProcess `json:"processes"`
	ProcessesTime *string        `json:"processes_time"`
}

type largeProcess struct {
	PID            int    `json:"pid"`
	Name           string `json:"name"`
	MemoryRSSBytes uint64 `json:"memory_rss_bytes"`
	Gone           bool   `json:"gone"`
}

// Incidents writes the document of /incidents, one incident at a time.
func Incidents(w *bufio.Writer, snapshot *workload.Snapshot, postmortems *postmortem.Store) error {
	d, judge := newDocumentWriter(w), trouble.NewJudge(snapshot)
	d.open(incidentsHead{snapshot.Time.UTC().Format(timeLayout), timeOrNull(snapshot.IncidentsSince)})
	return d.closingList("incidents", len(snapshot.Incidents), func(i int) any {
		one := &snapshot.Incidents[i]
		return describeIncident(one, postmortems.Of(one).Processes, judge)
	})
}

func describeIncident(i *runs.Incident, look *processes.Look, judge trouble.Judge) incident {
	described := incident{
		Time: timeOrNull(i.Time), FirstTime: timeOrNull(i.FirstTime), Count: i.Count, Kind: i.Kind, Cause: textOrNull(string(i.Cause)),
		who: describeWho(&i.Who), Cgroup: textOrNull(i.Cgroup), ExitCode: orNull(&i.ExitCode), Signal: orNull(&i.Signal), RanSeconds: secondsOrNull(i.Ran),
		MemoryLimitBytes: orNull(&i.MemoryLimit), MemoryLimitCgroup: textOrNull(i.MemoryLimitCgroup),
		MemoryPeakBytes: orNull(&i.MemoryPeak), CPUSeconds: secondsOrNull(i.CPUTime), Summary: text.Valid(i.Summary()),
		Troubles: judge.Incident(i),
	}
	if look != nil {
		described.ProcessesTime = timeOrNull(look.Time)
		for _, p := range look.Largest {
			described.Processes = append(described.Processes, largeProcess{p.PID, text.Valid(p.Name), p.RSS, p.Gone})
		}
	}
	return described
}

func secondsOrNull(d procfs.Maybe[time.Duration]) *float64 {
	if !d.OK {
		return nil
	}
	return new(float64(d.Value.Milliseconds()) / 1e3)
}
