// Package saved is the format of the state file, apart from the records of runs. Each phase of a step writes and reads its
// own part of it.
//
// These types mirror no others on purpose: a file that any release has written must open in every later one. Add
// fields freely. Anything else takes a new version and a migration.
//
// Durations are uptimes in the boot that wrote the file. What is unknown is null or left out.
package saved

import "time"

// State is the readings that change at every step, and so are saved only at a clean stop.
type State struct {
	Workloads  []Workload   `json:"workloads"`
	CPU        Distribution `json:"node_cpu"`
	WorkingSet Distribution `json:"node_working_set"`
	Rest       []Rest       `json:"rest,omitempty"`
}

// Workload is one cgroup that the sampler follows.
type Workload struct {
	Cgroup Text   `json:"cgroup"`
	Inode  uint64 `json:"inode"`

	CountedCPU *uint64    `json:"counted_cpu_usec,omitempty"`
	Started    *uint64    `json:"start_ticks"`
	StartTime  *float64   `json:"start_time"`
	Attachment Attachment `json:"attachment"`
	Reading    Reading    `json:"reading"`

	CPUMarks    []Marks    `json:"cpu_marks,omitempty"`
	MemoryMarks []Marks    `json:"memory_marks,omitempty"`
	Histogram   *Histogram `json:"histogram,omitempty"`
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

// Rest is the CPU time that no app has in one child of the cgroup root, or under "/" in none.
type Rest struct {
	Cgroup Text   `json:"cgroup"`
	Inode  uint64 `json:"inode"`
	// Used is the last reading of the whole cgroup or node. Balance has yet to be served, or below zero to be paid back.
	Used    *time.Duration `json:"used"`
	Served  time.Duration  `json:"served"`
	Balance time.Duration  `json:"balance"`
}
