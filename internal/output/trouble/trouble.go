// Package trouble decides which workloads are in trouble. /state gives its verdicts, and the live page only shows them.
package trouble

import (
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Trouble is one thing that is wrong with a workload. /state promises these names for good.
type Trouble string

// The troubles, the gravest first.
const (
	Down            Trouble = "down"
	OOMKilled       Trouble = "oom_killed"
	Unhealthy       Trouble = "unhealthy"
	NearMemoryLimit Trouble = "near_memory_limit"
	ForksRefused    Trouble = "forks_refused"
	Throttled       Trouble = "throttled"
	Stalled         Trouble = "stalled"
)

// The figures from which a workload counts as in trouble.
const (
	// lowHeadroomShare is the headroom's share of the memory limit that binds it.
	lowHeadroomShare = 0.1
	// heldBackShare is the share of the time for which a quota held the workload back.
	heldBackShare = 0.1
	// throttledShare stands in for that on an older kernel. It is the share of quota periods that were throttled.
	throttledShare = 0.25
	// stalledShare is the share of the time in which some task waited for a resource.
	stalledShare = 0.1
	// idleCores is the use below which a workload cannot have lost much to its group's quota.
	idleCores = 0.01
	// recent is how long an OOM kill or a refused fork counts.
	recent = 15 * time.Minute
)

// A Judge applies the rules to the workloads of one snapshot. A value that is unknown is never a trouble.
type Judge struct {
	now    time.Time
	groups []workload.Group
	killed map[string]bool // by id
}

// NewJudge returns the Judge of a snapshot.
func NewJudge(snapshot *workload.Snapshot) Judge {
	judge := Judge{now: snapshot.Time, groups: snapshot.Groups, killed: map[string]bool{}}
	for i := range snapshot.Incidents {
		incident := &snapshot.Incidents[i]
		if judge.isRecentKill(incident) {
			judge.killed[incident.ID] = true
		}
	}
	return judge
}

func (j Judge) isRecentKill(incident *runs.Incident) bool {
	return (incident.Kind == runs.OOMKillIncident || incident.Cause.IsOOM()) && j.now.Sub(incident.Time) < recent
}

// Incident returns the troubles that an incident still stands for, which outlast a workload that is gone. The list is never nil.
func (j Judge) Incident(incident *runs.Incident) []Trouble {
	return those(rule{OOMKilled, j.isRecentKill(incident)})
}

// Running returns the troubles of a workload that runs. The list is never nil.
func (j Judge) Running(w *workload.Workload) []Trouble {
	memory, stalls := &w.Memory, &w.Pressure.Rates
	return those(
		rule{OOMKilled, j.killed[w.ID]},
		rule{Unhealthy, w.Health == "unhealthy"},
		rule{NearMemoryLimit, HasLowHeadroom(memory)},
		rule{ForksRefused, !w.PIDs.LastRefusal.IsZero() && j.now.Sub(w.PIDs.LastRefusal) < recent},
		rule{Throttled, j.isThrottled(w)},
		rule{Stalled, max(stalls.CPU.Value, stalls.Memory.Value) >= stalledShare || stalls.IO.Value >= stalledShare && !w.IOLimited()},
	)
}

func (j Judge) isThrottled(w *workload.Workload) bool {
	rates := &w.CPU.Rates
	if rates.HeldBack.OK {
		return rates.HeldBack.Value >= heldBackShare && rates.Cores.Value > 0
	}
	return rates.Throttled.Value >= throttledShare || w.GroupThrottled(j.groups).Value >= throttledShare && rates.Cores.Value >= idleCores
}

// Inactive returns the troubles of a workload that does not run. The list is never nil.
func (j Judge) Inactive(w *workload.Inactive) []Trouble {
	return those(
		rule{Down, w.State == runs.FailedState || w.State == runs.RestartingState},
		rule{OOMKilled, j.killed[w.ID]},
	)
}

// HasLowHeadroom is the rule of NearMemoryLimit.
func HasLowHeadroom(memory *workload.Memory) bool {
	return memory.Headroom.OK && float64(memory.Headroom.Value) < lowHeadroomShare*float64(memory.HeadroomLimit.Value)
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
