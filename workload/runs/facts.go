package runs

import (
	"cmp"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// The json names in this file are those of recordings and of the state file. Add to them, and change none.

// Facts are what the sources have to state at one step. Their order does not matter, and a runtime may repeat
// itself. The kernel states each kill and each second of CPU time once.
// A time is when the thing happened, never when it was heard of, and zero where that is not known.
type Facts struct {
	Reports []Report `json:"reports,omitzero"`
	Heard   []Heard  `json:"heard,omitzero"`
	Lives   []Life   `json:"lives,omitzero"`
	Kills   []Kill   `json:"kills,omitzero"`
	Spent   []Spent  `json:"spent,omitzero"`
}

// Spent is CPU time that no living cgroup tells any more.
type Spent struct {
	Who
	CPUTime time.Duration `json:"cpu_time"`
}

// A Step is the facts of one step, and when it was taken. A recording has one on each line.
type Step struct {
	// Timed are the apps that have a timer. It is nil while nobody can tell.
	Timed  []AppName     `json:"-"`
	Time   time.Time     `json:"time"`
	Uptime time.Duration `json:"uptime"`
	Facts
}

// App is what a workload is an instance of. It outlives its workloads.
type App struct {
	Appname      string `json:"appname,omitzero"`
	Entrypoint   string `json:"entrypoint,omitzero"`
	Orchestrator string `json:"orchestrator,omitzero"`
}

// Who names a workload.
type Who struct {
	App
	ID        string `json:"id,omitzero"`
	Name      string `json:"name,omitzero"`
	Image     string `json:"image,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	// Pod and OwnerKind are those of a Kubernetes pod's container. OwnerKind is what App is named after, such as "CronJob".
	Pod       string `json:"pod,omitzero"`
	OwnerKind string `json:"owner_kind,omitzero"`
	// Sandbox is for the container that only holds a pod's namespaces.
	Sandbox bool `json:"sandbox,omitzero"`
	// Slot is the place that one container after another fills, each under a new id. For a container that a unit exists
	// to run, as a Quadlet does, it is the unit's id: the unit's run and the container's are then one run.
	Slot string `json:"slot,omitzero"`
	// Unnamed says that App only stands in for a name that the runtime has not given.
	Unnamed bool `json:"unnamed,omitzero"`
}

// A Report is a runtime's word on one run: an event, or its record of the run. It has only what that word says.
type Report struct {
	Who
	// Source is the daemon that speaks, such as "systemd" or "Docker:/run/user/1000/docker.sock". Evidence calls it by
	// what comes before a colon.
	Source string `json:"source"`
	// Run is the source's name for the run: an InvocationID, the start time in a container's record, or the id of a
	// container that runs only once. An event may have none, and then belongs to the run that was the latest at its time.
	Run string `json:"run,omitzero"`
	// At is a time at which this run was the workload's latest: that of the event, or the moment before the record was
	// asked for.
	At time.Time `json:"at,omitzero"`
	// Cgroup is where the run was, or most likely was.
	Cgroup string `json:"cgroup,omitzero"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// JustStarted says that it began shortly before At, where Started is not known.
	JustStarted bool `json:"just_started,omitzero"`
	// Over says that it has ended. Ended implies it.
	Over   bool   `json:"over,omitzero"`
	Result Result `json:"result,omitzero"`
	// ExitCode is 128 and the number for a death by a signal, as a shell has it. Signal is known only where the runtime
	// tells such a death from "exit 137".
	ExitCode procfs.Maybe[int] `json:"exit_code,omitzero"`
	Signal   procfs.Maybe[int] `json:"signal,omitzero"`

	Stop Stop `json:"stop,omitzero"`
	// Signalled is when someone sent a signal through the runtime, and Sent its number if the runtime gives it.
	Signalled time.Time `json:"signalled,omitzero"`
	Sent      int       `json:"sent,omitzero"`
	// OOMAt is when the runtime saw the kernel kill one of the run's processes. OOMKilled is its record that this
	// happened at some time in the run.
	OOMAt     time.Time `json:"oom_at,omitzero"`
	OOMKilled bool      `json:"oom_killed,omitzero"`
	// Reason is a sentence for the evidence, in our own words. A runtime's own text can quote commands and logs.
	Reason string `json:"reason,omitzero"`

	// These are the runtime's own account of this run alone.
	CPUTime     procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	MemoryPeak  procfs.Maybe[uint64]        `json:"memory_peak,omitzero"`
	MemoryLimit procfs.Maybe[uint64]        `json:"memory_limit,omitzero"`
}

// A Result is what a runtime has on record for a run that has ended, beyond its status.
type Result string

// The results. Most runtimes have none.
const (
	// Succeeded is also systemd's result for a death by SIGTERM, SIGINT, SIGHUP or SIGPIPE.
	Succeeded Result = "success"
	// Expected is for a status or signal that the workload's own settings call success.
	Expected    Result = "expected"
	Failed      Result = "failure"
	TimedOut    Result = "timeout"
	OutOfMemory Result = "oom-kill"
	// KilledByOOMD is for a kill that the runtime itself puts down to systemd-oomd.
	KilledByOOMD Result = "oomd-kill"
	NotStarted   Result = "not-started"
	LostToCrash  Result = "node-down"
	// Skipped is for a start that a condition has called off. That is no run, though it may have had a cgroup.
	Skipped Result = "skipped"
)

// Stop is what a runtime knows of a request to stop a run. Of two statements, the higher holds.
type Stop int

// The statements on a stop.
const (
	// StopUnstated means that none was asked for only if the source was heard throughout the run's end.
	StopUnstated Stop = iota
	// StopPossible is for an end that may well have been asked for, though the source cannot hear such requests.
	StopPossible
	// StopRuledOut is for a run that is known to have ended by itself, whatever the source has missed.
	StopRuledOut
	StopAsked
	StopForHealth
	StopForEviction
)

// Heard says that a source has stated all that its daemon announced from Since to Until. The time between two of these
// is a gap, in which a stop may have been asked for. A source states one at every step while it is connected, with or
// after the reports that it covers, and holds Until back while it has a notice unread or a question open.
type Heard struct {
	Source string    `json:"source"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	// Listed is when the source last began to list all that runs. It has reported each of those with an At no earlier, so
	// any other run is over.
	Listed time.Time `json:"listed,omitzero"`
	// ShuttingDown says that the node is being shut down in good order.
	ShuttingDown bool `json:"shutting_down,omitzero"`
}

// A Life is what the kernel has shown of a workload's cgroup, from when it filled until it emptied.
type Life struct {
	Who
	Cgroup string `json:"cgroup"`
	// Inode and Found name the life. Found is the node's uptime at the step that first knew of it.
	Inode uint64        `json:"inode"`
	Found time.Duration `json:"found"`
	// Source is expected to report on it, and Run is that source's name for it. Either may be empty.
	Source string `json:"source,omitzero"`
	Run    string `json:"run,omitzero"`

	// After is a time at which it had not begun, and zero for one that was there first. First and Last are times at which
	// it was read and had a process. Before is one at which it was over, and zero while it lasts.
	After  time.Time `json:"after,omitzero"`
	First  time.Time `json:"first,omitzero"`
	Last   time.Time `json:"last,omitzero"`
	Before time.Time `json:"before,omitzero"`
	// Began and Ended are known where they were watched.
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
	// Reboot is set for a life that the end of its boot has taken.
	Reboot Reboot `json:"reboot,omitzero"`

	// NoKill says that it was read after its end, and had counted no OOM kill.
	NoKill bool `json:"no_kill,omitzero"`
	// KilledByDaemon says that systemd-oomd has set about killing it.
	KilledByDaemon bool   `json:"killed_by_daemon,omitzero"`
	Health         string `json:"health,omitzero"`

	// CPUBefore is what the cgroup had used that is not this life's to add to its app.
	CPUBefore   procfs.Maybe[time.Duration] `json:"cpu_before,omitzero"`
	CPUTime     procfs.Maybe[time.Duration] `json:"cpu_time,omitzero"`
	MemoryPeak  procfs.Maybe[uint64]        `json:"memory_peak,omitzero"`
	MemoryLimit procfs.Maybe[uint64]        `json:"memory_limit,omitzero"`
}

// Reboot is what is known of how a boot ended.
type Reboot string

// The kinds of reboot.
const (
	// Crashed says that the exporter never got to stop, and ShutDown that it saw a shutdown begin.
	Crashed   Reboot = "crashed"
	ShutDown  Reboot = "shut-down"
	Unwatched Reboot = "unwatched"
)

// A Kill is OOM kills that one cgroup counted between two times.
type Kill struct {
	// Who has no ID where the kill was in no known workload. Its App may then be that of a pod.
	Who
	// Cgroup counted it. With Departed, the victim's own cgroup was below that one and is gone.
	Cgroup   string `json:"cgroup"`
	Inode    uint64 `json:"inode,omitzero"`
	Departed bool   `json:"departed,omitzero"`
	// Eliminated says that the parent counted it, and that no other child can have been the victim.
	Eliminated bool      `json:"eliminated,omitzero"`
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to"`
	// Count is of processes. Whole says that the kernel took all of a cgroup's together.
	Count uint64 `json:"count"`
	Whole bool   `json:"whole,omitzero"`

	// Hits are the memory limits that were hit meanwhile, of the victim's cgroup or above it. Unplaced counts those in
	// cgroups that are gone, which may have been the victim's or another's. With Blind, there may have been more.
	Hits     []Hit  `json:"hits,omitzero"`
	Unplaced uint64 `json:"unplaced,omitzero"`
	Blind    bool   `json:"blind,omitzero"`
}

// A Hit is a memory limit that has called the OOM killer. The node's own shortage is nobody's hit.
type Hit struct {
	Cgroup string               `json:"cgroup"`
	Limit  procfs.Maybe[uint64] `json:"limit,omitzero"`
}

// slot is the key under which a workload's runs follow each other.
func (w *Who) slot() string {
	return cmp.Or(w.Slot, w.ID)
}

func (r *Report) isOver() bool {
	return r.Over || !r.Ended.IsZero()
}

func (r *Report) showsRun() bool {
	return r.Run != "" || !r.Started.IsZero() || r.isOver()
}

func (r *Report) times() []*time.Time {
	return []*time.Time{&r.At, &r.Started, &r.Ended, &r.Signalled, &r.OOMAt}
}

func (l *Life) times() []*time.Time {
	return []*time.Time{&l.After, &l.First, &l.Last, &l.Before, &l.Began, &l.Ended}
}

func (k *Kill) times() []*time.Time {
	return []*time.Time{&k.From, &k.To}
}
