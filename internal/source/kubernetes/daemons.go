package kubernetes

import (
	"cmp"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// freshFor is the age past which a runtime's report is a record of the past, for which no verdict waits.
	freshFor = time.Minute
	// teardownTime is how long the kubelet may take to stop a sandbox after the pod's last container. A busy runtime holds
	// it up, so this is as much as fits in the minute for which a verdict waits.
	teardownTime = 50 * time.Second
)

// An openEnd is an exit that a pod's runtime has reported. The runtime cannot tell a crash from a stop, but a stop takes
// the whole pod.
type openEnd struct {
	pod           *pod
	container, id string
	at            time.Time
	succeeded     bool
	// emptied says that a step has since found only the sandbox. The pod still had a container at occupiedAt.
	emptied    bool
	occupiedAt time.Time
}

// amend is for the reports of a pod's runtime. It gives them the owner's names, and has their verdicts wait for ours.
func (k *kubernetes) amend(reports []adapter.Report) []adapter.Report {
	for i := range reports {
		r := &reports[i].Report
		if r.Pod == "" {
			continue
		}
		one := k.pods.named(r.Namespace, r.Pod, r.ID)
		if one == nil {
			r.Unnamed = k.pods.api != nil
			continue
		}
		t := k.pods.target(one, r.Entrypoint, r.ID)
		r.App, r.OwnerKind, r.Unnamed = t.App, t.OwnerKind, t.Provisional
		at := cmp.Or(r.Ended, r.Started, r.At)
		if r.Sandbox || k.pods.now.Sub(at) > freshFor {
			continue
		}
		if r.Started.After(one.lastStart) {
			one.lastStart, one.lastStarted = r.Started, r.Entrypoint
		}
		if one.api == nil && r.Stop == runs.StopPossible && !r.Ended.IsZero() {
			k.openEnds = append(k.openEnds, &openEnd{
				pod: one, container: r.Entrypoint, id: r.ID, at: r.Ended, succeeded: r.ExitCode == procfs.Some(0), occupiedAt: r.Ended,
			})
		} else if one.api == nil || k.pods.byID[r.ID] != nil {
			continue
		}
		reports = append(reports, k.report(one, r.Entrypoint, r.ID, runs.Report{At: at}))
	}
	return reports
}

// named finds a container's pod, or returns nil. Of namesakes, as a StatefulSet has them, it takes the last that was seen.
func (p *pods) named(namespace, name, id string) (found *pod) {
	if r := p.byID[id]; r != nil {
		return r.pod
	}
	for _, one := range p.byUID {
		if one.name == name && one.namespace == namespace && (found == nil || one.seenAt > found.seenAt) {
			found = one
		}
	}
	return found
}

// closeEnds states of each open end whether its pod has gone on, as soon as that shows.
func (k *kubernetes) closeEnds() (reports []adapter.Report) {
	k.openEnds = slices.DeleteFunc(k.openEnds, func(e *openEnd) bool {
		one, age := e.pod, k.pods.now.Sub(e.at)
		alive, followed := one.seenAt == k.env.Step, one.lastStart.After(e.at)
		if e.emptied = e.emptied || one.cgroups == 1; !e.emptied {
			e.occupiedAt = k.pods.now
		}
		closing := runs.Report{At: e.at, Over: true}
		switch {
		// The kubelet also starts a container again that it has stopped for a failed probe, to which 0 is a common answer.
		case e.succeeded && followed && one.lastStarted != e.container && one.isFirstRun(one.lastStarted),
			!e.succeeded && (followed || alive && k.pods.now.Sub(e.occupiedAt) > teardownTime):
			closing.Stop, closing.Reason = runs.StopRuledOut, "Its pod went on."
		case alive && !followed && age < longestBackOff:
			return false
		}
		reports = append(reports, k.report(one, e.container, e.id, closing))
		return true
	})
	return reports
}

func (p *pod) isFirstRun(container string) bool {
	r := p.latest(container)
	return r == nil || r.restarts.Value == 0
}
