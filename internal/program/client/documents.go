package client

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// These are the parts of the exporter's documents that the commands show. null leaves a pointer nil, and all else zero.

type app struct {
	Appname      string `json:"appname"`
	Entrypoint   string `json:"entrypoint"`
	Orchestrator string `json:"orchestrator"`
	Namespace    string `json:"namespace"`
}

type who struct {
	app
	ID   string `json:"id"`
	Name string `json:"name"`
	Pod  string `json:"pod"`
	// Cgroup names a part of the rest, or where a kill in no workload was counted.
	Cgroup string `json:"cgroup"`
}

type state struct {
	Time        time.Time `json:"time"`
	AgeSeconds  float64   `json:"age_seconds"`
	StepSeconds float64   `json:"step_seconds"`
	Stale       bool      `json:"stale"`
	Sources     []struct {
		Name  string `json:"name"`
		State string `json:"state"`
	} `json:"sources"`
	Node      node       `json:"node"`
	Rest      []rest     `json:"rest"`
	Workloads []workload `json:"workloads"`
	Inactive  []workload `json:"inactive"`
	Jobs      []job      `json:"jobs"`
}

type job struct {
	who
	Result      string    `json:"result"`
	Cause       string    `json:"cause"`
	LastEnd     time.Time `json:"last_end"`
	LastSuccess time.Time `json:"last_success"`
	NextTrigger time.Time `json:"next_trigger"`
}

type node struct {
	Hostname        string   `json:"hostname"`
	CgroupV2        bool     `json:"cgroup_v2"`
	CPUs            *float64 `json:"cpus"`
	MemoryBytes     *float64 `json:"memory_bytes"`
	CPUCores        *float64 `json:"cpu_cores"`
	WorkingSetBytes *float64 `json:"working_set_bytes"`
	LargestInRest   []struct {
		Cgroup          string   `json:"cgroup"`
		CPUCores        *float64 `json:"cpu_cores"`
		WorkingSetBytes *float64 `json:"working_set_bytes"`
	} `json:"largest_in_rest"`
}

type rest struct {
	Cgroup string `json:"cgroup"`
	Rates  rates  `json:"rates"`
	Values struct {
		WorkingSet *float64 `json:"workload_rest_memory_working_set_bytes"`
	} `json:"values"`
}

type workload struct {
	who
	State    string   `json:"state"`
	Cause    string   `json:"cause"`
	Troubles []string `json:"troubles"`
	Rates    rates    `json:"rates"`
	Values   struct {
		WorkingSet *float64 `json:"workload_memory_working_set_bytes"`
		Limit      *float64 `json:"workload_memory_limit_bytes"`
		Headroom   *float64 `json:"workload_memory_headroom_bytes"`
	} `json:"values"`
}

type rates struct {
	CPUCores       *float64 `json:"cpu_cores"`
	Throttled      *float64 `json:"throttled_share"`
	GroupThrottled *float64 `json:"group_throttled_share"`
	CPUStall       *float64 `json:"cpu_stall_share"`
	MemoryStall    *float64 `json:"memory_stall_share"`
	IOStall        *float64 `json:"io_stall_share"`
	Received       *float64 `json:"network_receive_bytes"`
	Sent           *float64 `json:"network_transmit_bytes"`
	Read           *float64 `json:"io_read_bytes"`
	Written        *float64 `json:"io_written_bytes"`
}

// An ending is what a run and an incident have in common.
type ending struct {
	who
	Cause string `json:"cause"`
	// Summary follows the name in a sentence.
	Summary    string   `json:"summary"`
	ExitCode   *int     `json:"exit_code"`
	Signal     *int     `json:"signal"`
	MemoryPeak *float64 `json:"memory_peak_bytes"`
}

type runList struct {
	Runs []run `json:"runs"`
}

type run struct {
	ending
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended"`
	Evidence []string  `json:"evidence"`
}

type incidentList struct {
	StepTime  time.Time  `json:"time"`
	Since     time.Time  `json:"since"`
	Incidents []incident `json:"incidents"`
}

type incident struct {
	ending
	Kind          string    `json:"kind"`
	Time          time.Time `json:"time"`
	FirstTime     time.Time `json:"first_time"`
	Count         int       `json:"count"`
	RanSeconds    *float64  `json:"ran_seconds"`
	Processes     []process `json:"processes"`
	ProcessesTime time.Time `json:"processes_time"`
}

type processList struct {
	Time      time.Time `json:"time"`
	Count     int       `json:"count"`
	Processes []process `json:"processes"`
	Reason    string    `json:"reason"`
	Cure      string    `json:"cure"`
}

type process struct {
	PID      int       `json:"pid"`
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Threads  int       `json:"threads"`
	CPUCores *float64  `json:"cpu_cores"`
	RSS      *float64  `json:"memory_rss_bytes"`
	Started  time.Time `json:"started"`
	Gone     bool      `json:"gone"`
}

type history struct {
	Times      []float64  `json:"times"`
	WorkingSet []*float64 `json:"workload_memory_working_set_bytes"`
}

func (c *client) state(ctx context.Context) (*state, error) {
	s, err := fetch[state](ctx, c, "/state", nil)
	if err == nil && s.Time.IsZero() {
		return nil, fmt.Errorf("%s does not answer as an exporter does: check --url", c.base.Redacted())
	}
	return s, err
}

// now is by the exporter's clock, from which all other times are.
func (s *state) now() time.Time {
	return s.Time.Add(seconds(s.AgeSeconds))
}

// blindness says why the state has no workloads though some may run, and what to do. Empty: it has them.
func (s *state) blindness() string {
	switch {
	case s.Stale:
		return fmt.Sprintf("the exporter has taken no step for %s, so what runs now is not known: see `journalctl -u workload_exporter`", untied(span(seconds(s.AgeSeconds))))
	case !s.Node.CgroupV2:
		return "the exporter finds no cgroup v2, so what runs now is not known: see `workload_exporter check`"
	}
	return ""
}

func (r *rates) throttled() *float64 { return highest(r.Throttled, r.GroupThrottled) }
func (r *rates) stall() *float64     { return highest(r.CPUStall, r.MemoryStall, r.IOStall) }
func (r *rates) network() *float64   { return sum(r.Received, r.Sent) }
func (r *rates) disk() *float64      { return sum(r.Read, r.Written) }

// compareKnown puts what is unknown below every value.
func compareKnown(a, b *float64) int {
	return cmp.Compare(*cmp.Or(a, new(-1.0)), *cmp.Or(b, new(-1.0)))
}

// highest returns one of its arguments.
func highest(values ...*float64) (found *float64) {
	for _, v := range values {
		if compareKnown(v, found) > 0 {
			found = v
		}
	}
	return found
}

// sum is unknown if any part is, or there is none.
func sum(parts ...*float64) (total *float64) {
	for _, part := range parts {
		if part == nil {
			return nil
		}
		total = cmp.Or(total, new(0.0))
		*total += *part
	}
	return total
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second))
}
