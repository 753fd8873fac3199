package format

import (
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/trouble"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// The objects of /state, less their lists of other objects and their values. Their fields are promised for good.

type stateHead struct {
	Version        string            `json:"version"`
	Demo           bool              `json:"demo"`
	MetricsPath    string            `json:"metrics_path"`
	Collectors     []workload.Signal `json:"collectors"`
	Time           string            `json:"time"`
	AgeSeconds     float64           `json:"age_seconds"`
	StepSeconds    float64           `json:"step_seconds"`
	HistorySeconds float64           `json:"history_seconds"`
	Stale          bool              `json:"stale"`
	Exporter       stateExporter     `json:"exporter"`
	Sources        []stateSource     `json:"sources"`
}

type stateExporter struct {
	OpenFiles     *uint64 `json:"open_files"`
	ResidentBytes *uint64 `json:"resident_bytes"`
}

type stateSource struct {
	Name   string               `json:"name"`
	State  workload.SourceState `json:"state"`
	Reason string               `json:"reason"`
	Cure   string               `json:"cure"`
}

type stateGap struct {
	Subject workload.Subject `json:"subject"`
	Reason  string           `json:"reason"`
	Cure    string           `json:"cure"`
}

type stateNode struct {
	Hostname         string            `json:"hostname"`
	CgroupV2         bool              `json:"cgroup_v2"`
	PSI              bool              `json:"psi"`
	ProcessesVisible bool              `json:"processes_visible"`
	Controllers      []string          `json:"controllers"`
	CPUs             *uint64           `json:"cpus"`
	MemoryBytes      *uint64           `json:"memory_bytes"`
	Containers       *uint64           `json:"containers"`
	Processes        *uint64           `json:"processes"`
	VMs              *uint64           `json:"vms"`
	Throttled        *uint64           `json:"throttled"`
	NearMemoryLimit  *uint64           `json:"near_memory_limit"`
	CPUCores         *float64          `json:"cpu_cores"`
	WorkingSetBytes  *float64          `json:"working_set_bytes"`
	LargestInRest    []stateUnreported `json:"largest_in_rest"`
	Gaps             []stateGap        `json:"gaps"`
}

type stateApp struct {
	Appname      string `json:"appname"`
	Entrypoint   string `json:"entrypoint"`
	Orchestrator string `json:"orchestrator"`
}

type stateLifecycle struct {
	stateApp
	Namespace   string  `json:"namespace"`
	LastOOMKill *string `json:"last_oom_kill"`
}

type stateInactive struct {
	ID string `json:"id"`
	stateApp
	Kind      workload.Kind     `json:"kind"`
	Name      string            `json:"name"`
	Image     string            `json:"image"`
	Namespace string            `json:"namespace"`
	Pod       string            `json:"pod"`
	State     runs.State        `json:"state"`
	Cause     *string           `json:"cause"`
	Summary   *string           `json:"summary"`
	Ended     *string           `json:"ended"`
	Troubles  []trouble.Trouble `json:"troubles"`
}

type stateWorkload struct {
	ID string `json:"id"`
	stateApp
	Kind          workload.Kind     `json:"kind"`
	State         runs.State        `json:"state"`
	Name          string            `json:"name"`
	Image         string            `json:"image"`
	Namespace     string            `json:"namespace"`
	Pod           string            `json:"pod"`
	OwnerKind     string            `json:"owner_kind"`
	Cgroup        string            `json:"cgroup"`
	Labels        map[string]string `json:"labels"`
	Network       *string           `json:"network"`
	Health        *string           `json:"health"`
	Troubles      []trouble.Trouble `json:"troubles"`
	CPULimited    *bool             `json:"cpu_limited"`
	MemoryLimited *bool             `json:"memory_limited"`
	Rates         stateRates        `json:"rates"`
	Gaps          []stateGap        `json:"gaps"`
}

type stateRates struct {
	CPUCores             *float64 `json:"cpu_cores"`
	ThrottledShare       *float64 `json:"throttled_share"`
	GroupThrottledShare  *float64 `json:"group_throttled_share"`
	CPUStallShare        *float64 `json:"cpu_stall_share"`
	MemoryStallShare     *float64 `json:"memory_stall_share"`
	IOStallShare         *float64 `json:"io_stall_share"`
	NetworkReceiveBytes  *float64 `json:"network_receive_bytes"`
	NetworkTransmitBytes *float64 `json:"network_transmit_bytes"`
	IOReadBytes          *float64 `json:"io_read_bytes"`
	IOWrittenBytes       *float64 `json:"io_written_bytes"`
}

func describeSources(statuses []workload.SourceStatus) []stateSource {
	sources := make([]stateSource, len(statuses))
	for i, s := range statuses {
		sources[i] = stateSource{s.Name, s.State, text.Valid(s.Reason), text.Valid(s.Cure)}
	}
	return sources
}

func describeGaps(gaps []workload.Gap) []stateGap {
	described := make([]stateGap, len(gaps))
	for i, gap := range gaps {
		described[i] = stateGap{gap.Subject, text.Valid(gap.Reason), text.Valid(gap.Cure)}
	}
	return described
}

func describeNode(n *workload.Node, stale bool) stateNode {
	node := stateNode{
		Hostname: text.Valid(n.Hostname), CgroupV2: n.CgroupV2, PSI: n.PSI, ProcessesVisible: n.ProcessesVisible,
		Controllers: append([]string{}, n.Controllers...), Gaps: describeGaps(n.Gaps), LargestInRest: []stateUnreported{},
	}
	if stale {
		return node
	}
	node.CPUs, node.MemoryBytes = orNull(&n.CPUs), orNull(&n.MemoryBytes)
	node.LargestInRest = describeUnreported(n.LargestInRest)
	if s := n.Summary; s != nil {
		node.Containers, node.Processes, node.VMs = &s.Containers, &s.Processes, &s.VMs
		node.Throttled, node.NearMemoryLimit = orNull(&s.Throttled), orNull(&s.NearMemoryLimit)
		if s.CPU.Latest.N > 0 {
			node.CPUCores = &s.CPU.Latest.Sum
		}
		if s.WorkingSet.Latest.N > 0 {
			node.WorkingSetBytes = &s.WorkingSet.Latest.Sum
		}
	}
	return node
}

func describeApp(app workload.App) stateApp {
	return stateApp{text.Valid(app.Appname), text.Valid(app.Entrypoint), text.Valid(app.Orchestrator)}
}

func describeLifecycle(l *runs.Counters) stateLifecycle {
	return stateLifecycle{describeApp(l.App), text.Valid(l.Namespace), timeOrNull(l.LastOOMKill)}
}

func describeInactive(w *workload.Inactive, judge trouble.Judge) stateInactive {
	return stateInactive{
		ID: text.Valid(w.ID), stateApp: describeApp(w.App), Kind: w.Kind,
		Name: text.Valid(w.Name), Image: text.Valid(w.Image), Namespace: text.Valid(w.Namespace), Pod: text.Valid(w.Pod),
		State: w.State, Cause: textOrNull(string(w.Cause)), Summary: textOrNull(w.Summary), Ended: timeOrNull(w.Ended), Troubles: judge.Inactive(w),
	}
}

func describeWorkload(w *workload.Workload, snapshot *workload.Snapshot, judge trouble.Judge) stateWorkload {
	labels := make(map[string]string, len(w.Labels))
	for _, label := range w.Labels {
		labels[text.Valid(label.Key)] = text.Valid(label.Value)
	}
	return stateWorkload{
		ID: text.Valid(w.ID), stateApp: describeApp(w.App), Kind: w.Kind, State: w.State,
		Name: text.Valid(w.Name), Image: text.Valid(w.Image), Namespace: text.Valid(w.Namespace), Cgroup: text.Valid(w.Cgroup),
		Pod: text.Valid(w.Pod), OwnerKind: text.Valid(w.OwnerKind),
		Labels: labels, Network: textOrNull(w.Network), Health: textOrNull(w.Health),
		Troubles: judge.Running(w), CPULimited: orNull(new(w.CPULimited(&snapshot.Node))), MemoryLimited: orNull(new(w.MemoryLimited())),
		Rates: describeRates(w, snapshot.Groups), Gaps: describeGaps(w.Gaps),
	}
}

func describeRates(w *workload.Workload, groups []workload.Group) stateRates {
	received, sent := w.NetworkRates()
	read, written := w.DiskRates()
	stalls := &w.Pressure.Rates
	return stateRates{
		CPUCores: orNull(&w.CPU.Rates.Cores), ThrottledShare: orNull(&w.CPU.Rates.Throttled),
		GroupThrottledShare: orNull(new(w.GroupThrottled(groups))),
		CPUStallShare:       orNull(&stalls.CPU), MemoryStallShare: orNull(&stalls.Memory), IOStallShare: orNull(&stalls.IO),
		NetworkReceiveBytes: orNull(&received), NetworkTransmitBytes: orNull(&sent), IOReadBytes: orNull(&read), IOWrittenBytes: orNull(&written),
	}
}

func orNull[T any](m *procfs.Maybe[T]) *T {
	if !m.OK {
		return nil
	}
	return &m.Value
}

func timeOrNull(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format(timeLayout))
}

func textOrNull(s string) *string {
	if s == "" {
		return nil
	}
	return new(text.Valid(s))
}
