package workload

import (
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Source says which cgroups are workloads, and what they are called.
type Source interface {
	// Discover is called once a step, from one goroutine. It must not wait for a daemon.
	Discover() Discovery
}

// A Namer is a Source that can also name a cgroup which came and went between two steps.
type Namer interface {
	// Name is called after Discover, from the same goroutine. It returns the Target that the cgroup would have had, with
	// the id that its events have, or nil if it would not have been reported. While the Target is Pending, later steps ask
	// again. With sealed, all that is below the cgroup belongs to it, as in a container; else an inner workload comes first.
	// hasRun says that a process is known to have been there. The cgroup that has the path now may be a newer one that has
	// had none, which is otherwise no workload.
	Name(cgroup string, hasRun bool) (target *Target, sealed bool)
}

// Discovery is what a Source knows at one step. The sampler keeps none of its slices past the step.
type Discovery struct {
	// Targets have distinct ids and cgroups that do not overlap. They include cgroups that no longer hold a process.
	Targets []*Target
	// Withdrawn are left out of Targets though their cgroups are there: each that has yielded, at every step, and each
	// that has been filtered since the last. Any other target that has left has ended.
	Withdrawn []Withdrawal
	// Inactive are the workloads that the runtimes list as not running, in any order. A runtime that is down lists none.
	Inactive []*Inactive
	// Timers are in the order of their names, and nil while nobody can tell.
	Timers []Timer
	// Reports and Heard are the runtimes' facts since the last call.
	Reports  []runs.Report
	Heard    []runs.Heard
	Statuses []SourceStatus
	// Refusals are totals since the start.
	Refusals []Refusal
}

// A Withdrawal says why a cgroup that is still there is no longer a target. That is no exit.
type Withdrawal struct {
	Cgroup string
	Reason WithdrawalReason
}

// WithdrawalReason is why a Source has withdrawn a target.
type WithdrawalReason int

// The reasons for a withdrawal.
const (
	// Yielded is for a target that now holds another, as a CI runner's unit holds a job's container. Its return
	// is no start.
	Yielded WithdrawalReason = iota + 1
	// Filtered is for a target that a filter or the limit on workloads has dropped.
	Filtered
)

// Kind is the broad sort of a workload.
type Kind string

// The kinds of workload.
const (
	Container Kind = "container"
	Process   Kind = "process"
	VM        Kind = "vm"
)

// App is what a workload is an instance of. It outlives its workloads.
type App = runs.App

// Label is one of a workload's own labels.
type Label struct {
	Key, Value string
}

// A Target is a cgroup to measure, and its names. Its strings may hold any bytes.
//
// A Target never changes once a Source has returned it. Whatever is derived from it is kept for as long as the
// Source returns the same pointer.
type Target struct {
	App
	ID   string
	Kind Kind
	// Cgroup is the path below the cgroup root, with a leading slash.
	Cgroup string
	// Name, Image and Namespace are the runtime's, where it has them. A user's own workloads have the namespace user-UID.
	Name, Image, Namespace string
	// Pod is the Kubernetes pod that it is part of. OwnerKind is the kind of object that its app is named after, such as
	// "Deployment", and empty for a pod that has no owner or whose owner is not known.
	Pod, OwnerKind string
	// Provisional says that App only stands in for a name that may yet be given.
	Provisional bool
	// CPURequest, in cores, and MemoryRequest, in bytes, are what its orchestrator has set aside for it.
	CPURequest    procfs.Maybe[float64]
	MemoryRequest procfs.Maybe[uint64]
	// Created is when the runtime made the container, which may be long before this run of it. Zero: unknown.
	Created time.Time
	// Labels are in the bytewise order of "key=value".
	Labels []Label
	// Health is the result of the runtime's check: "starting", "healthy" or "unhealthy". Empty: no check.
	Health string
	// HealthGap, unless it is zero, says why the runtime cannot tell Health.
	HealthGap Gap
	// Restarts is the runtime's own count of automatic restarts.
	Restarts procfs.Maybe[uint64]
	// RestartsID, if not empty, is what that count goes by where each run has an ID of its own. Only the latest has the count.
	RestartsID string
	// CPUShares is what the runtime was asked for, on the scale of cgroup v1. Zero: it has no record of that.
	CPUShares uint64
	// Source is the daemon that is expected to report on its runs, as runs.Report has it. Run is that daemon's name for
	// any run in this cgroup, where there can be only one. Slot is that of runs.Who. Each may be empty.
	Source, Run, Slot string
	// Pending keeps a workload out of the snapshot while its name is being asked for.
	Pending bool
	// Stopped says that the runtime holds the workload to be down, though its cgroup may be populated.
	Stopped bool
	// Paused says that the runtime has halted it without freezing its cgroup, as libvirt does.
	Paused bool
	Attachment
}

// Who returns the names by which its runs go.
func (t *Target) Who() runs.Who {
	const shortID, longID = 12, 64
	namedByID := len(t.Appname) == shortID && len(t.ID) >= longID && strings.HasPrefix(t.ID, t.Appname)
	return runs.Who{
		App: t.App, ID: t.ID, Name: t.Name, Image: t.Image, Namespace: t.Namespace, Slot: t.Slot, Pod: t.Pod, OwnerKind: t.OwnerKind,
		Sandbox: t.Sandbox && t.Orchestrator == runs.Kubernetes, Unnamed: t.Pending || t.Provisional || namedByID,
	}
}

// Attachment says where a workload's network counters are. The zero value means every interface in the
// namespace of one of its own processes.
type Attachment struct {
	// PID, if not zero, is a process of the host whose namespace is read instead.
	PID int
	// PIDTime is when PID was recorded. A stranger that started after it has only inherited the number.
	PIDTime time.Time
	// Payload is the child cgroup that has the workload's own processes, where a supervisor runs beside them.
	Payload string
	// Interfaces narrows the workload to these. With no PID they are the host's.
	Interfaces []string
	// Mirrored swaps the directions: what a tap receives, its guest sent.
	Mirrored bool
	// Macvtaps are those of Interfaces that count as the guest does, whatever Mirrored says.
	Macvtaps []string
	// Sandbox makes this workload the owner of a namespace that it shares.
	Sandbox bool
	// Unbooted says that there are no counters to read yet.
	Unbooted bool
}

// SourceState is how far one source of names works.
type SourceState string

// The states of a source.
const (
	SourceUp     SourceState = "up"
	SourceAbsent SourceState = "absent" // No sign of the runtime on this node, which is no fault.
	SourceDown   SourceState = "down"
)

// SourceStatus is the state of one source of names.
type SourceStatus struct {
	Name  string
	State SourceState
	// Reason and Cure say why it is not up, and what to do.
	Reason, Cure string
}

// Refusal counts how often something was turned away for passing a limit.
type Refusal struct {
	Limit string
	Count uint64
}
