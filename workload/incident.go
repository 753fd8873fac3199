package workload

import (
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// IncidentKind is what sort of trouble an Incident is.
type IncidentKind string

// The kinds of incident.
const (
	// ExitIncident is an exit whose cause is none of completed, stopped and unknown.
	ExitIncident IncidentKind = "exit"
	// OOMKillIncident is an OOM kill that its workload survived.
	OOMKillIncident IncidentKind = "oom_kill"
	// UnhealthyIncident is a health check that turned unhealthy.
	UnhealthyIncident IncidentKind = "unhealthy"
)

// An Incident is something that went wrong with a workload. Repeats of one app, kind and cause within ten minutes are
// one Incident, whose other fields are the latest's. An empty string is unknown.
type Incident struct {
	Time, FirstTime time.Time
	Count           uint64
	Kind            IncidentKind
	Cause           Cause

	ID string
	App
	Namespace, Name, Image string

	ExitCode, Signal procfs.Maybe[int]
	Ran, CPUTime     procfs.Maybe[time.Duration]
	MemoryPeak       procfs.Maybe[uint64]
	// MemoryLimit is the limit that an OOM kill was at, and MemoryLimitCgroup the cgroup that has it.
	MemoryLimit       procfs.Maybe[uint64]
	MemoryLimitCgroup string
}

// publishIncidents shares one list among snapshots until it changes.
func (s *Sampler) publishIncidents(snapshot *Snapshot) {
	if list, changed := s.incidents.EndStep(s.reader.Step.Began.Wall); changed {
		s.publishedIncidents = make([]Incident, len(list))
		for i := range list {
			one := &list[len(list)-1-i]
			s.publishedIncidents[i] = Incident{
				Time: one.Time, FirstTime: one.FirstTime, Count: one.Count, Kind: IncidentKind(one.Kind), Cause: Cause(one.Cause),
				ID: one.ID, App: appOfPhase(one.App), Namespace: one.Namespace, Name: one.Name, Image: one.Image,
				ExitCode: one.ExitCode, Signal: one.Signal, Ran: one.Ran, CPUTime: one.CPUTime, MemoryPeak: one.MemoryPeak,
				MemoryLimit: one.MemoryLimit, MemoryLimitCgroup: one.MemoryLimitCgroup,
			}
		}
	}
	snapshot.Incidents, snapshot.IncidentsSince = s.publishedIncidents, s.incidents.Since()
}
