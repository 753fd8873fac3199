package kubeapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// eventsHorizon is how long after an end its events are worth a request. It keeps a restart from asking about history.
	eventsHorizon = 10 * time.Minute
	// killMargin is what the kubelet may take beyond the grace period to end a container.
	killMargin = 5 * time.Second
)

// A Fact is a report on one run of a container. Its Who has only the container's id, name and image.
type Fact struct {
	runs.Report
	PodUID string
}

func newFact(m member, id containerID) Fact {
	return Fact{Report: runs.Report{Who: runs.Who{ID: string(id), Name: m.Name, Image: m.image()}, Source: Source, Run: string(id)}}
}

// newFacts states each start and each end once, since what later happens to a pod says nothing of a run that is over.
func (s *session) newFacts(ctx context.Context, p *trackedPod) (facts []Fact) {
	earlier := p.stated
	p.stated = map[containerID]statedRun{}
	events := sync.OnceValues(func() ([]event, bool) { return s.readEvents(ctx, &p.object.Metadata) })
	for _, m := range p.object.members() {
		for _, run := range m.runs() {
			id := containerID(run.ID)
			stated, known := earlier[id]
			stated.image = cmp.Or(stated.image, m.Image)
			f := newFact(m, id)
			switch end := p.object.endOf(m, id); {
			case stated.ended:
			case end != nil:
				stated.ended = true
				f.setEnd(end)
				if f.Result != runs.NotStarted {
					ending{pod: p, member: m, termination: end, imageChanged: stated.image != m.Image, events: events}.explain(&f.Report)
				}
				facts = append(facts, f)
			case !known && m.status.State.Running != nil && id == m.status.ContainerID:
				f.Started, f.At = m.status.State.Running.StartedAt, m.status.State.Running.StartedAt
				facts = append(facts, f)
			}
			p.stated[id] = stated
		}
	}
	return facts
}

// endOf returns nil for a run whose end is not on record yet, or not whole.
func (p *podObject) endOf(m member, id containerID) *termination {
	last, end := m.status.LastState.Terminated, m.status.State.Terminated
	if last != nil && last.ContainerID == id && end == nil || id != m.status.ContainerID {
		return last
	}
	// When the kubelet takes a pod down, it first reports the containers and the sandbox, and only with the phase why.
	_, hasSandbox := p.Status.Conditions.holds("PodReadyToStartContainers")
	if !hasSandbox && !p.hasEnded() {
		return nil
	}
	return end
}

func (f *Fact) setEnd(end *termination) {
	f.Over = true
	// A container that never ran has started in 1970.
	if end.StartedAt.Unix() > 0 {
		f.Started = end.StartedAt
	}
	switch end.Reason {
	case lostReason, "Unknown":
		// The kubelet has lost the container, or the runtime its task. The code and the time are made up.
		f.At = cmp.Or(end.replacedAt, f.Started)
	case "StartError", "ContainerCannotRun":
		f.Result, f.Reason = runs.NotStarted, "The runtime could not start its command."
		f.Started, f.At, f.Ended = time.Time{}, end.FinishedAt, end.FinishedAt
	default:
		f.At, f.Ended, f.ExitCode, f.OOMKilled = end.FinishedAt, end.FinishedAt, procfs.Some(end.ExitCode), end.Reason == "OOMKilled"
	}
}

// An ending is all that is on record about the end of one run.
type ending struct {
	pod *trackedPod
	member
	*termination
	imageChanged bool
	events       func() ([]event, bool)
}

// explain states whether somebody had asked for the end.
func (e ending) explain(r *runs.Report) {
	pod, status := e.pod.object, &e.pod.object.Status
	withPod, overBy := e.endsWithPod(), e.overBy()
	switch {
	case withPod && status.Reason == "Evicted":
		r.Stop, r.Reason = runs.StopForEviction, evictedFor(status.Message)
	case withPod && status.Reason == "DeadlineExceeded":
		r.Stop, r.Result, r.Reason = runs.StopRuledOut, runs.TimedOut, "Its pod had passed its activeDeadlineSeconds."
	case !e.pod.deletionAsked.IsZero() && (overBy.IsZero() || !overBy.Before(e.pod.deletionAsked)):
		r.Stop, r.Reason = runs.StopAsked, deletedFor(status.Conditions)
	case withPod && (status.Reason == "Terminated" || status.Reason == "Preempting"):
		r.Stop, r.Reason = runs.StopAsked, "The kubelet stopped its pod, for a shutdown of the node or to make room for a critical pod."
	case overBy.IsZero():
		r.Stop = runs.StopPossible
	case e.role == sidecarRole && pod.isDoneAt(overBy):
		r.Stop, r.Reason = runs.StopAsked, "It is a sidecar, and the pod's other containers had ended."
	case e.imageChanged:
		r.Stop, r.Reason = runs.StopAsked, "Its image was changed."
	default:
		e.explainByEvents(r, withPod)
	}
}

// endsWithPod tells a container that was taken down with its pod from one that had ended earlier.
func (e ending) endsWithPod() bool {
	pod := e.pod.object
	if !pod.hasEnded() || e.termination != e.status.State.Terminated {
		return false
	}
	last := slices.MaxFunc([]time.Time{pod.lastEnd(initRole), pod.lastEnd(mainRole)}, time.Time.Compare)
	if e.role == initRole {
		return e.FinishedAt.IsZero() || pod.lastEnd(mainRole).IsZero() && e.FinishedAt.Equal(last)
	}
	return e.FinishedAt.IsZero() || last.Sub(e.FinishedAt) <= time.Duration(pod.Spec.TerminationGracePeriodSeconds)*time.Second+killMargin
}

// isDoneAt reports whether the pod had nothing left to run but its sidecars.
func (p *podObject) isDoneAt(t time.Time) bool {
	done := true
	for _, m := range p.members() {
		end := m.status.State.Terminated
		final := end != nil && !p.restarts(m, end) && !end.FinishedAt.After(t)
		if m.role == initRole && final && end.ExitCode != 0 {
			return true
		}
		done = done && (final || m.role != mainRole)
	}
	return done
}

// explainByEvents is for the stops that a pod's status does not show: one for a failed probe, and an eviction for a
// limit of storage, after which the kubelet may well report success.
func (e ending) explainByEvents(r *runs.Report, withPod bool) {
	pod := e.pod.object
	cutShort := withPod && e.role != initRole && pod.restarts(e.member, e.termination)
	mayBeEvicted := cutShort || withPod && pod.limitsStorage()
	r.Stop = runs.StopRuledOut
	if r.OOMKilled && e.ExitCode == 137 || !e.mayBeKilled() && !mayBeEvicted {
		return
	}
	var events []event
	var answered bool
	if time.Since(e.overBy()) < eventsHorizon {
		events, answered = e.events()
	}
	for _, one := range events {
		switch {
		case withPod && one.Reason == "Evicted" && !one.FirstTimestamp.After(e.overBy()):
			r.Stop, r.Reason = runs.StopForEviction, evictedFor(shortageIn(one.Message))
			return
		case one.Reason != "Killing" || !strings.HasSuffix(one.InvolvedObject.FieldPath, "{"+e.Name+"}") || !one.falls(r.Started, e.overBy()):
		case strings.Contains(one.Message, "failed liveness probe"):
			r.Stop, r.Reason = runs.StopForHealth, "The kubelet stopped it for failing its liveness probe."
		case strings.Contains(one.Message, "failed startup probe"):
			r.Stop, r.Reason = runs.StopForHealth, "The kubelet stopped it for failing its startup probe."
		}
	}
	// The kubelet drops events when a pod has many, so the lack of one proves nothing. These codes are what a stop gives.
	looksStopped := e.ExitCode == 0 || e.ExitCode == 137 || e.ExitCode == 143
	if r.Stop == runs.StopRuledOut && (cutShort || looksStopped && (e.mayBeKilled() || !answered)) {
		r.Stop = runs.StopPossible
	}
}

// falls goes by the first and the latest of the repeats that an event stands for. One in the second of the start may be
// the previous run's.
func (e event) falls(started, ended time.Time) bool {
	return slices.ContainsFunc([]time.Time{e.FirstTimestamp, e.LastTimestamp}, func(t time.Time) bool {
		return !started.IsZero() && t.After(started) && !t.After(ended)
	})
}

func evictedFor(s shortage) string {
	if s == "" {
		return "The kubelet evicted its pod."
	}
	return "The kubelet evicted its pod, since " + string(s) + "."
}

func deletedFor(c conditions) string {
	switch reason, _ := c.holds("DisruptionTarget"); reason {
	case "EvictionByEvictionAPI":
		return "Its pod was deleted through the eviction API, as in a drain."
	case "PreemptionByScheduler":
		return "Its pod was deleted to make room for one of a higher priority."
	case "DeletionByTaintManager":
		return "Its pod was deleted for a taint of the node."
	}
	return "Its pod was deleted."
}
