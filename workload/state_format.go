package workload

import (
	"errors"
	"net/url"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// The saved state, version 1. These types mirror no others on purpose: a file that any release has written must
// open in every later one. Add fields freely. Anything else takes a new version and a migration.
//
// Times are nanoseconds of uptime in the boot that wrote the file. What is unknown is null or left out.
const stateVersion = 1

type savedState struct {
	Version int           `json:"version"`
	BootID  string        `json:"boot_id"`
	Uptime  time.Duration `json:"uptime"`
	Time    time.Time     `json:"time"`
	// Counting says that starts, exits and kills were being counted, so that the next start can go on from here.
	Counting bool `json:"counting"`

	Workloads  []savedWorkload   `json:"workloads"`
	Apps       []savedApp        `json:"apps"`
	Unbooked   []savedUnbooked   `json:"unbooked"`
	Slices     []savedSlice      `json:"slices"`
	CPU        savedDistribution `json:"node_cpu"`
	WorkingSet savedDistribution `json:"node_working_set"`
}

type savedWorkload struct {
	ID     rawText   `json:"id"`
	Name   savedName `json:"app"`
	Cgroup rawText   `json:"cgroup"`
	Inode  uint64    `json:"inode"`

	Running     bool            `json:"running"`
	Kills       *uint64         `json:"oom_kills"`
	KillsMissed bool            `json:"oom_kills_missed,omitempty"`
	Started     *uint64         `json:"start_ticks"`
	StartTime   *float64        `json:"start_time"`
	Attachment  savedAttachment `json:"attachment"`
	Reading     savedReading    `json:"reading"`

	CPUMarks    []savedMarks    `json:"cpu_marks,omitempty"`
	MemoryMarks []savedMarks    `json:"memory_marks,omitempty"`
	Histogram   *savedHistogram `json:"histogram,omitempty"`
}

type savedName struct {
	Appname      rawText `json:"appname"`
	Entrypoint   rawText `json:"entrypoint"`
	Orchestrator rawText `json:"orchestrator"`
}

type savedAttachment struct {
	PID        int       `json:"pid,omitempty"`
	Payload    rawText   `json:"payload,omitempty"`
	Interfaces []rawText `json:"interfaces,omitempty"`
	Mirrored   bool      `json:"mirrored,omitempty"`
}

type savedReading struct {
	At *time.Duration `json:"at"`
	// CPU is usage, user, system, periods, throttled periods and throttled time.
	CPU     [6]*uint64    `json:"cpu"`
	Devices []savedDevice `json:"devices,omitempty"`
	// Stalls is the time that some tasks waited for cpu, memory and io.
	Stalls [3]*uint64 `json:"stalls"`

	NetworkAt *time.Duration `json:"network_at"`
	Namespace uint64         `json:"namespace"`
	NICs      []savedNIC     `json:"nics,omitempty"`

	NodeAt *time.Duration `json:"node_at"`
	// Node is user, nice, system, irq and softirq.
	Node *[5]uint64 `json:"node"`
}

type savedDevice struct {
	Name rawText `json:"name"`
	// Total is bytes read, bytes written, reads and writes.
	Total [4]uint64 `json:"total"`
}

type savedNIC struct {
	Name rawText `json:"name"`
	// Each is bytes, packets, errors and drops.
	Received [4]uint64 `json:"received"`
	Sent     [4]uint64 `json:"sent"`
}

type savedMarks struct {
	At   time.Duration `json:"at"`
	High float64       `json:"high"`
	Low  float64       `json:"low"`
}

type savedHistogram struct {
	Bounds []float64 `json:"bounds"`
	Counts []uint64  `json:"counts"`
	Sum    float64   `json:"sum"`
}

type savedDistribution struct {
	savedHistogram
	Schema int32         `json:"schema"`
	Zeros  uint64        `json:"zeros"`
	Native map[int]int64 `json:"native"`
}

type savedCounts struct {
	Name   savedName `json:"app"`
	Starts uint64    `json:"starts"`
	Exits  uint64    `json:"exits"`
	Kills  uint64    `json:"oom_kills"`
}

type savedApp struct {
	savedCounts
	HeldUntil time.Duration `json:"held_until"`
	Active    time.Duration `json:"active"`
	ExitCode  *int          `json:"exit_code"`
	LastKill  time.Time     `json:"last_oom_kill,omitzero"`
}

// savedUnbooked is what has happened to a workload that is still waiting for its name.
type savedUnbooked struct {
	savedCounts
	ID rawText `json:"id"`
}

type savedSlice struct {
	Path      rawText `json:"path"`
	Inode     uint64  `json:"inode"`
	Kills     *uint64 `json:"oom_kills"`
	Ahead     uint64  `json:"ahead"`
	Unclaimed uint64  `json:"unclaimed"`
}

// rawText is percent-encoded, because JSON strings cannot hold bytes that are not UTF-8.
type rawText string

// MarshalText implements encoding.TextMarshaler.
func (t rawText) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Fragment: string(t)}).EscapedFragment()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *rawText) UnmarshalText(text []byte) error {
	raw, err := url.PathUnescape(string(text))
	*t = rawText(raw)
	return err
}

func saveName(app App) savedName {
	return savedName{Appname: rawText(app.Appname), Entrypoint: rawText(app.Entrypoint), Orchestrator: rawText(app.Orchestrator)}
}

func (n savedName) app() App {
	return App{Appname: string(n.Appname), Entrypoint: string(n.Entrypoint), Orchestrator: string(n.Orchestrator)}
}

func pointer[T any](m procfs.Maybe[T]) *T {
	if !m.OK {
		return nil
	}
	return &m.Value
}

func maybe[T any](p *T) procfs.Maybe[T] {
	if p == nil {
		return procfs.Maybe[T]{}
	}
	return procfs.Some(*p)
}

func convert[From, To any](list []From, one func(From) To) []To {
	var converted []To
	for _, element := range list {
		converted = append(converted, one(element))
	}
	return converted
}

var errHistogram = errors.New("a histogram's counts do not add up")

func (s *savedState) check() error {
	for i := range s.Workloads {
		if h := s.Workloads[i].Histogram; h != nil && len(h.Counts) != len(h.Bounds)+1 {
			return errHistogram
		}
	}
	return errors.Join(s.CPU.check(), s.WorkingSet.check())
}

func (d *savedDistribution) check() error {
	// No float64 falls in a bucket further out, at any schema.
	const maxBucket = 1 << 19
	classic, native := uint64(0), d.Zeros
	for _, count := range d.Counts {
		classic += count
	}
	for bucket, count := range d.Native {
		if count < 0 || bucket < -maxBucket || bucket > maxBucket {
			return errHistogram
		}
		native += uint64(count)
	}
	if len(d.Counts) != len(d.Bounds)+1 || classic != native {
		return errHistogram
	}
	return nil
}
