package format

import (
	"bufio"
	"encoding/json"

	"github.com/workloadexporter/workload_exporter/internal/output/processes"
	"github.com/workloadexporter/workload_exporter/internal/text"
)

// The objects of /processes. Their fields are promised for good.

type processesDocument struct {
	ID        *string   `json:"id"`
	Cgroup    string    `json:"cgroup"`
	Time      *string   `json:"time"`
	Count     *int      `json:"count"`
	Processes []process `json:"processes"`
	Reason    *string   `json:"reason"`
	Cure      *string   `json:"cure"`
}

type process struct {
	PID            int      `json:"pid"`
	Name           string   `json:"name"`
	State          string   `json:"state"`
	Threads        uint64   `json:"threads"`
	CPUCores       *float64 `json:"cpu_cores"`
	MemoryRSSBytes *uint64  `json:"memory_rss_bytes"`
	Started        *string  `json:"started"`
}

// Processes writes a reading of a cgroup. id is as the outputs spell it, and empty for a cgroup in the rest.
func Processes(w *bufio.Writer, id, cgroup string, reading *processes.Reading) error {
	document := processesDocument{Cgroup: text.Valid(cgroup), Time: timeOrNull(reading.Time), Processes: []process{}}
	if id != "" {
		document.ID = &id
	}
	if reading.Err != nil {
		document.Reason, document.Cure = textOrNull(reading.Err.Error()), new(processes.Cure)
	} else {
		document.Count = &reading.Count
	}
	for i := range reading.Processes {
		p := &reading.Processes[i]
		document.Processes = append(document.Processes, process{
			PID: p.PID, Name: text.Valid(p.Name), State: p.StateName(), Threads: p.Threads,
			CPUCores: orNull(&p.Cores), MemoryRSSBytes: orNull(&p.RSS), Started: timeOrNull(p.Started),
		})
	}
	return json.NewEncoder(w).Encode(document)
}
