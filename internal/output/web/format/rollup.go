package format

import (
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The objects of /state for what is above and beside the workloads. Their fields are promised for good.

type stateGroup struct {
	Cgroup    string          `json:"cgroup"`
	Namespace string          `json:"namespace"`
	Pod       string          `json:"pod"`
	Rates     stateGroupRates `json:"rates"`
}

type stateGroupRates struct {
	CPUCores       *float64 `json:"cpu_cores"`
	ThrottledShare *float64 `json:"throttled_share"`
}

type stateRest struct {
	Cgroup string         `json:"cgroup"`
	Rates  stateRestRates `json:"rates"`
}

type stateRestRates struct {
	CPUCores *float64 `json:"cpu_cores"`
}

type stateUnreported struct {
	Cgroup          string   `json:"cgroup"`
	Flag            string   `json:"flag"`
	CPUCores        *float64 `json:"cpu_cores"`
	WorkingSetBytes *uint64  `json:"working_set_bytes"`
}

func describeGroup(g *workload.Group) stateGroup {
	return stateGroup{text.Valid(g.Cgroup), text.Valid(g.Namespace), text.Valid(g.Pod), stateGroupRates{orNull(&g.Cores), orNull(&g.Throttled)}}
}

func describeRest(r *workload.Rest) stateRest {
	return stateRest{text.Valid(r.Cgroup), stateRestRates{orNull(&r.Cores)}}
}

func describeUnreported(cgroups []workload.Unreported) []stateUnreported {
	described := make([]stateUnreported, len(cgroups))
	for i := range cgroups {
		u := &cgroups[i]
		described[i] = stateUnreported{text.Valid(u.Cgroup), "--workload.cgroup=" + text.Valid(u.Glob), orNull(&u.Cores), orNull(&u.WorkingSet)}
	}
	return described
}
