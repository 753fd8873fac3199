// Package trouble decides which workloads are in trouble. /state gives its verdicts, and the live page only shows them.
package trouble

import (
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A Trouble is one thing that is wrong with a workload. /state promises these names for good.
type Trouble string

// The troubles, the gravest first.
const (
	Down            Trouble = "down"
	OOMKilled       Trouble = "oom_killed"
	Unhealthy       Trouble = "unhealthy"
	NearMemoryLimit Trouble = "near_memory_limit"
	Throttled       Trouble = "throttled"
	Stalled         Trouble = "stalled"
)

// The figures from which a workload counts as in trouble.
const (
	// lowHeadroomShare is the headroom's share of the memory limit that binds it.
	lowHeadroomShare = 0.1
	// throttledShare is the share of quota periods in which the workload was throttled.
	throttledShare = 0.25
	// stalledShare is the share of the time in which some task waited for a resource.
	stalledShare = 0.1
	// recentKill is how long an OOM kill counts.
	recentKill = 15 * time.Minute
)

// A Judge applies the rules to the workloads of one snapshot. A value that is unknown is never a trouble.
type Judge struct {
	groups []workload.Group
	killed map[string]bool // by id
}

// NewJudge returns the Judge of a snapshot.
func NewJudge(snapshot *workload.Snapshot) Judge {
	judge := Judge{groups: snapshot.Groups, killed: map[string]bool{}}
	for i := range snapshot.Incidents {
		incident := &snapshot.Incidents[i]
		isKill := incident.Kind == workload.OOMKillIncident || strings.HasPrefix(string(incident.Cause), string(workload.OOMCause))
		if isKill && snapshot.Time.Sub(incident.Time) < recentKill {
			judge.killed[incident.ID] = true
		}
	}
	return judge
}

// Running returns the troubles of a workload that runs. The list is never nil.
func (j Judge) Running(w *workload.Workload) []Trouble {
	memory, stalls := &w.Memory, &w.Pressure.Rates
	return those(
		rule{OOMKilled, j.killed[w.ID]},
		rule{Unhealthy, w.Health == "unhealthy"},
		rule{NearMemoryLimit, memory.Headroom.OK && float64(memory.Headroom.Value) < lowHeadroomShare*float64(memory.HeadroomLimit.Value)},
		rule{Throttled, max(w.CPU.Rates.Throttled.Value, w.GroupThrottled(j.groups).Value) >= throttledShare},
		rule{Stalled, max(stalls.CPU.Value, stalls.Memory.Value, stalls.IO.Value) >= stalledShare},
	)
}

// Inactive returns the troubles of a workload that does not run. The list is never nil.
func (j Judge) Inactive(w *workload.Inactive) []Trouble {
	return those(
		rule{Down, w.State == workload.FailedState || w.State == workload.RestartingState},
		rule{OOMKilled, j.killed[w.ID]},
	)
}

type rule struct {
	trouble Trouble
	applies bool
}

func those(rules ...rule) []Trouble {
	troubles := []Trouble{}
	for _, r := range rules {
		if r.applies {
			troubles = append(troubles, r.trouble)
		}
	}
	return troubles
}
