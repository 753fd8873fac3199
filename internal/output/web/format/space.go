package format

import (
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The objects of /state for disk space. Their fields are promised for good.

type stateStorage struct {
	Orchestrator string `json:"orchestrator"`
	Device       string `json:"device"`
}

type stateVolume struct {
	Orchestrator string `json:"orchestrator"`
	Volume       string `json:"volume"`
}

func describeStorage(s *workload.Storage) stateStorage {
	return stateStorage{s.Orchestrator, text.Valid(s.Device)}
}

func describeVolume(v *workload.Volume) stateVolume {
	return stateVolume{v.Orchestrator, text.Valid(v.Name)}
}
