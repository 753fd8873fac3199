package kubeapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Pod is what the API last said of one. It never changes.
type Pod struct {
	// UID is the one in its cgroup's name.
	UID, Name, Namespace string
	Created              time.Time
	// Owner is empty for a pod that has none, and also while OwnerUnknown.
	Owner        Owner
	OwnerUnknown bool
	Containers   []Container

	// JobUID is empty unless a Job controls it.
	JobUID string
	// Succeeded is its phase. JobFailed says that it has failed, and that its Job has given up.
	Succeeded, JobFailed bool
	// Deleted says that the API no longer has it, and FromStart that it was in the first listing.
	Deleted, FromStart bool
}

// An Owner is the object that a pod's app is named after.
type Owner struct{ Kind, Name string }

// A Container is one of a pod's, through all its restarts.
type Container struct {
	Name, Image   string
	CPURequest    procfs.Maybe[float64]
	MemoryRequest procfs.Maybe[uint64]
	// Runs are the two latest at most, the newest last.
	Runs []Run
	// State is empty for one that is history, or about to be.
	State runs.State
}

// A Run is one start of a container.
type Run struct {
	ID string
	// Restarts is how many came before it.
	Restarts uint64
}

// A trackedPod is what a session keeps of a pod.
type trackedPod struct {
	object *podObject
	owner  *owner
	view   *Pod
	// incomplete says that a request about its owner has yet to succeed.
	incomplete bool
	// jobRead says that its Job has been read since the pod's failure was accounted for.
	jobRead bool
	// deletionAsked is zero unless somebody has asked for that.
	deletionAsked time.Time
	// stated has the latest runs of its containers.
	stated map[containerID]statedRun
}

type statedRun struct {
	// image is what the spec had when the run was first seen. The kubelet stops the run if that changes.
	image string
	ended bool
}

// A member is a container's spec and status.
type member struct {
	*containerSpec
	status *containerStatus
	role   role
}

type role int

const (
	mainRole role = iota
	initRole
	sidecarRole
	debugRole
)

func (p *podObject) members() (members []member) {
	add := func(r role, specs []containerSpec, statuses []containerStatus) {
		for i := range specs {
			m := member{&specs[i], new(containerStatus), r}
			if at := slices.IndexFunc(statuses, func(s containerStatus) bool { return s.Name == m.Name }); at >= 0 {
				m.status = &statuses[at]
			}
			if r == initRole && m.RestartPolicy == "Always" {
				m.role = sidecarRole
			}
			members = append(members, m)
		}
	}
	add(initRole, p.Spec.InitContainers, p.Status.InitContainerStatuses)
	add(mainRole, p.Spec.Containers, p.Status.ContainerStatuses)
	add(debugRole, p.Spec.EphemeralContainers, p.Status.EphemeralContainerStatuses)
	return members
}

// nodeUID is the UID that the kubelet goes by.
func (m *metadata) nodeUID() string {
	return cmp.Or(m.Annotations.StaticUID, m.UID)
}

// update takes in the latest word on a pod.
func (s *session) update(ctx context.Context, object *podObject) *trackedPod {
	meta := &object.Metadata
	p := s.pods[meta.UID]
	if p == nil {
		p = &trackedPod{view: &Pod{FromStart: !s.hasListed}}
		s.pods[meta.UID] = p
	}
	if p.object != nil {
		object.recallLostContainers(p.object)
	}
	p.object = object
	// The timestamp is the end of the grace period by the server's clock, which may be ahead of the node's.
	if !meta.DeletionTimestamp.IsZero() && p.deletionAsked.IsZero() && !object.isStatic() {
		asked := meta.DeletionTimestamp.Add(-time.Duration(meta.DeletionGracePeriodSeconds) * time.Second)
		p.deletionAsked = slices.MinFunc([]time.Time{asked, time.Now().Truncate(time.Second)}, time.Time.Compare)
	}
	s.followOwner(ctx, p)
	p.view = p.describe()
	s.publish(p.view, s.newFacts(ctx, p))
	return p
}

// recallLostContainers is for a container that the kubelet has removed before it reported the end.
func (p *podObject) recallLostContainers(earlier *podObject) {
	before := earlier.members()
	for _, m := range p.members() {
		if i := slices.IndexFunc(before, func(old member) bool { return old.Name == m.Name }); i >= 0 && before[i].status.ContainerID != "" {
			m.status.recall(before[i].status)
		}
	}
}

func (s *containerStatus) recall(old *containerStatus) {
	last := s.LastState.Terminated
	switch {
	// After an eviction the status has no id, and may count a restart that has not happened.
	case s.ContainerID == "":
		s.ContainerID, s.RestartCount = old.ContainerID, old.RestartCount
		if last != nil && last.ContainerID == "" {
			s.State.Terminated, s.LastState.Terminated = last, nil
		}
	// After a failed probe it can go from one running container straight to the next.
	case last == nil && s.RestartCount == old.RestartCount+1 && old.State.Running != nil && s.State.Running != nil:
		s.LastState.Terminated = &termination{
			ContainerID: old.ContainerID, Reason: lostReason, StartedAt: old.State.Running.StartedAt, replacedAt: s.State.Running.StartedAt,
		}
	}
}

func (s *session) followOwner(ctx context.Context, p *trackedPod) {
	s.setOwner(p, s.ownerOf(p.object))
	if p.owner == nil {
		p.incomplete = false
		return
	}
	// A Job lifts its finalizer once it has counted the pod, and has by then decided whether to go on.
	jobMayHaveFailed := p.owner.isJob() && !p.owner.failed && !p.jobRead && p.hasFailed() &&
		!slices.Contains(p.object.Metadata.Finalizers, "batch.kubernetes.io/job-tracking")
	needed := p.owner.app == Owner{} || jobMayHaveFailed
	p.incomplete = needed && !s.readOwner(ctx, p.object.Metadata.Namespace, p.owner)
	p.jobRead = p.jobRead || jobMayHaveFailed && !p.incomplete
}

// hasFailed also holds for a pod that is deleted before its end, as a Job does when it gives up.
func (p *trackedPod) hasFailed() bool {
	return p.object.Status.Phase == "Failed" || !p.deletionAsked.IsZero() && p.object.Status.Phase != "Succeeded"
}

// remove is for a pod that the API no longer has. The kubelet stops what still runs of it.
func (s *session) remove(p *trackedPod) {
	var facts []Fact
	for _, m := range p.object.members() {
		if id := m.status.ContainerID; text.IsContainerID(string(id)) && !p.stated[id].ended {
			f := newFact(m, id)
			// A pod that has gone unseen may have crashed first, and a static pod outlives its mirror.
			f.Stop = runs.StopPossible
			if !p.deletionAsked.IsZero() {
				f.Stop, f.Reason = runs.StopAsked, "Its pod was deleted."
			}
			facts = append(facts, f)
		}
	}
	view := *p.view
	view.Deleted = true
	// Where somebody clears away a Job that had failed earlier, there is nothing left to show.
	view.JobFailed = view.JobFailed && !p.endedBeforeDeletion()
	s.publish(&view, facts)
	s.setOwner(p, nil)
	delete(s.pods, p.object.Metadata.UID)
}

func (p *trackedPod) endedBeforeDeletion() bool {
	return p.deletionAsked.IsZero() || p.object.Spec.RestartPolicy == "Never" && p.object.lastEnd(mainRole).Before(p.deletionAsked)
}

func (p *trackedPod) describe() *Pod {
	meta := &p.object.Metadata
	view := &Pod{
		UID: meta.nodeUID(), Name: meta.Name, Namespace: meta.Namespace, Created: meta.CreationTimestamp,
		Succeeded: p.object.Status.Phase == "Succeeded", FromStart: p.view.FromStart,
	}
	if o := p.owner; o != nil {
		view.Owner, view.OwnerUnknown, view.JobFailed = o.app, o.app == Owner{}, o.failed && p.hasFailed()
		if o.isJob() && !view.OwnerUnknown {
			view.JobUID = o.UID
		}
	}
	for _, m := range p.object.members() {
		requests := cmp.Or(m.status.Resources, &m.Resources).Requests
		c := Container{Name: m.Name, Image: m.image(), CPURequest: procfs.Maybe[float64](requests.CPU), Runs: m.runs(), State: p.stateOf(m, view.JobFailed)}
		if requests.Memory.OK {
			c.MemoryRequest = procfs.Some(uint64(requests.Memory.Value))
		}
		view.Containers = append(view.Containers, c)
	}
	return view
}

// image prefers the runtime's full name for it, unless that is only a digest.
func (m member) image() string {
	if m.status.Image == "" || strings.HasPrefix(m.status.Image, "sha256:") {
		return m.Image
	}
	return m.status.Image
}

func (m member) runs() (latest []Run) {
	id, restarts := m.status.ContainerID, uint64(m.status.RestartCount)
	if last := m.status.LastState.Terminated; last != nil && last.ContainerID != id && id != "" && restarts > 0 {
		latest = append(latest, Run{string(last.ContainerID), restarts - 1})
	}
	latest = append(latest, Run{string(id), restarts})
	return slices.DeleteFunc(latest, func(r Run) bool { return !text.IsContainerID(r.ID) })
}

func (p *trackedPod) stateOf(m member, jobFailed bool) runs.State {
	end, pod := m.status.State.Terminated, p.object
	succeeded := end != nil && end.ExitCode == 0
	switch {
	case m.role == debugRole || m.role == initRole && succeeded:
		return ""
	case jobFailed && m.role == mainRole && (!succeeded || len(pod.Spec.Containers) == 1):
		return runs.FailedState
	case !p.deletionAsked.IsZero():
		return ""
	case m.status.State.Running != nil:
		return runs.RunningState
	case pod.hasEnded() && p.owner != nil && (!p.owner.isJob() || p.hasFailed()):
		return "" // Its owner replaces it.
	case pod.Status.Reason == "Evicted" && end != nil && end.FinishedAt.IsZero():
		return runs.FailedState // After the exporter's restart, no id ties it to its run.
	case end == nil && m.status.LastState.Terminated == nil:
		return runs.CreatedState
	case pod.hasEnded() || end != nil && !pod.restarts(m, end):
		if p.owner.isJob() && !succeeded {
			return "" // The Job decides whether that is a failure.
		}
		return runs.StoppedState
	}
	return runs.RestartingState
}

// restarts reports whether the kubelet starts a container again after such an end, if the pod goes on.
func (p *podObject) restarts(m member, end *termination) bool {
	policy := cmp.Or(m.RestartPolicy, p.Spec.RestartPolicy)
	return policy == "Always" || policy == "OnFailure" && end.ExitCode != 0
}

// lastEnd is when the latest of the containers in a role has ended for good.
func (p *podObject) lastEnd(r role) (last time.Time) {
	for _, m := range p.members() {
		if end := m.status.State.Terminated; m.role == r && end != nil && end.FinishedAt.After(last) {
			last = end.FinishedAt
		}
	}
	return last
}
