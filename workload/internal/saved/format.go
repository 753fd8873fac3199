// Package saved is the format of the state file. Each phase of a step writes and reads its own part of it.
//
// These types mirror no others on purpose: a file that any release has written must open in every later one. Add
// fields freely. Anything else takes a new version and a migration.
//
// Times are nanoseconds of uptime in the boot that wrote the file. What is unknown is null or left out.
package saved

import "time"

// Version is what this release writes.
const Version = 2

// State is the whole file.
type State struct {
	Version int           `json:"version"`
	BootID  string        `json:"boot_id"`
	Uptime  time.Duration `json:"uptime"`
	Time    time.Time     `json:"time"`
	// Counting says that starts, exits and kills were being counted, so that the next start can go on from here.
	Counting bool `json:"counting"`

	Workloads  []Workload   `json:"workloads"`
	Apps       []App        `json:"apps"`
	Unbooked   []Unbooked   `json:"unbooked"`
	TopLevel   []TopLevel   `json:"slices"`
	CPU        Distribution `json:"node_cpu"`
	WorkingSet Distribution `json:"node_working_set"`

	Rest []Rest `json:"rest,omitempty"`
	// Incidents are oldest first.
	Incidents      []Incident `json:"incidents,omitempty"`
	IncidentsSince time.Time  `json:"incidents_since,omitzero"`
}

// Workload is one cgroup that the sampler follows.
type Workload struct {
	Who
	Cgroup Text   `json:"cgroup"`
	Inode  uint64 `json:"inode"`

	Running     bool       `json:"running"`
	Kills       *uint64    `json:"oom_kills"`
	KillsMissed bool       `json:"oom_kills_missed,omitempty"`
	CountedCPU  *uint64    `json:"counted_cpu_usec,omitempty"`
	Health      Text       `json:"health,omitempty"`
	Started     *uint64    `json:"start_ticks"`
	StartTime   *float64   `json:"start_time"`
	Attachment  Attachment `json:"attachment"`
	Reading     Reading    `json:"reading"`

	CPUMarks    []Marks    `json:"cpu_marks,omitempty"`
	MemoryMarks []Marks    `json:"memory_marks,omitempty"`
	Histogram   *Histogram `json:"histogram,omitempty"`
}

// AppName names an app.
type AppName struct {
	Appname      Text `json:"appname"`
	Entrypoint   Text `json:"entrypoint"`
	Orchestrator Text `json:"orchestrator"`
	Namespace    Text `json:"namespace,omitempty"`
}

// Who names a workload.
type Who struct {
	ID        Text    `json:"id"`
	App       AppName `json:"app"`
	Name      Text    `json:"name,omitempty"`
	Image     Text    `json:"image,omitempty"`
	Namespace Text    `json:"namespace,omitempty"`
}

// Attachment says where a workload's network counters were.
type Attachment struct {
	PID        int    `json:"pid,omitempty"`
	Payload    Text   `json:"payload,omitempty"`
	Interfaces []Text `json:"interfaces,omitempty"`
	Mirrored   bool   `json:"mirrored,omitempty"`
}

// Reading is the counters that the next rates start from.
type Reading struct {
	At *time.Duration `json:"at"`
	// CPU is usage, user, system, periods, throttled periods and throttled time.
	CPU     [6]*uint64 `json:"cpu"`
	Devices []Device   `json:"devices,omitempty"`
	// Stalls is the time that some tasks waited for cpu, memory and io.
	Stalls [3]*uint64 `json:"stalls"`

	NetworkAt *time.Duration `json:"network_at"`
	Namespace uint64         `json:"namespace"`
	NICs      []NIC          `json:"nics,omitempty"`

	NodeAt *time.Duration `json:"node_at"`
	// Node is user, nice, system, irq and softirq.
	Node *[5]uint64 `json:"node"`
}

// Device is the io on one block device.
type Device struct {
	Name Text `json:"name"`
	// Total is bytes read, bytes written, reads and writes.
	Total [4]uint64 `json:"total"`
}

// NIC is the traffic of one interface.
type NIC struct {
	Name Text `json:"name"`
	// Each is bytes, packets, errors and drops.
	Received [4]uint64 `json:"received"`
	Sent     [4]uint64 `json:"sent"`
}

// Marks is the extremes of one step.
type Marks struct {
	At   time.Duration `json:"at"`
	High float64       `json:"high"`
	Low  float64       `json:"low"`
}

// Histogram has one count more than it has bounds.
type Histogram struct {
	Bounds []float64 `json:"bounds"`
	Counts []uint64  `json:"counts"`
	Sum    float64   `json:"sum"`
}

// Distribution is a histogram over the node, in both kinds of bucket.
type Distribution struct {
	Histogram
	Schema int32         `json:"schema"`
	Zeros  uint64        `json:"zeros"`
	Native map[int]int64 `json:"native"`
}

// Counts is what has happened to an app or a workload.
type Counts struct {
	Starts  uint64         `json:"starts"`
	Exits   uint64         `json:"exits"`
	Kills   uint64         `json:"oom_kills"`
	CPUTime *time.Duration `json:"cpu_time,omitempty"`
}

// App is the counters of one app.
type App struct {
	Name AppName `json:"app"`
	Counts
	HeldUntil time.Duration `json:"held_until"`
	Active    time.Duration `json:"active"`
	ExitCode  *int          `json:"exit_code"`
	LastKill  time.Time     `json:"last_oom_kill,omitzero"`

	Causes         []Cause   `json:"causes,omitempty"`
	LastExit       time.Time `json:"last_exit,omitzero"`
	LastCause      string    `json:"last_cause,omitempty"`
	LastMemoryPeak *uint64   `json:"last_memory_peak,omitempty"`
}

// Cause is the exits of one app for one cause.
type Cause struct {
	Cause     string        `json:"cause"`
	Count     uint64        `json:"count"`
	HeldUntil time.Duration `json:"held_until"`
}

// Unbooked is what has happened to a workload, and is still waiting for its name or its cause.
type Unbooked struct {
	Who
	Counts
	// Named says that Who is no mere stand-in.
	Named bool `json:"named,omitempty"`
	// Outcomes has exits of every cause, and not only those that are incidents.
	Outcomes []Incident `json:"outcomes,omitempty"`
}

// Incident is something that has happened to a workload.
type Incident struct {
	Who
	Time              time.Time      `json:"time"`
	FirstTime         time.Time      `json:"first_time"`
	Count             uint64         `json:"count"`
	Kind              string         `json:"kind"`
	Cause             string         `json:"cause,omitempty"`
	ExitCode          *int           `json:"exit_code,omitempty"`
	Signal            *int           `json:"signal,omitempty"`
	Ran               *time.Duration `json:"ran,omitempty"`
	CPUTime           *time.Duration `json:"cpu_time,omitempty"`
	MemoryPeak        *uint64        `json:"memory_peak,omitempty"`
	MemoryLimit       *uint64        `json:"memory_limit,omitempty"`
	MemoryLimitCgroup Text           `json:"memory_limit_cgroup,omitempty"`
}

// TopLevel is the OOM kills in one child of the cgroup root.
type TopLevel struct {
	Path      Text    `json:"path"`
	Inode     uint64  `json:"inode"`
	Kills     *uint64 `json:"oom_kills"`
	Ahead     uint64  `json:"ahead"`
	Unclaimed uint64  `json:"unclaimed"`
}

// Rest is the CPU time that no app has in one child of the cgroup root, or under "/" in none.
type Rest struct {
	Cgroup Text   `json:"cgroup"`
	Inode  uint64 `json:"inode"`
	// Used is the last reading of the whole cgroup or node. Balance has yet to be served, or below zero to be paid back.
	Used    *time.Duration `json:"used"`
	Served  time.Duration  `json:"served"`
	Balance time.Duration  `json:"balance"`
}
