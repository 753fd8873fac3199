package demo

import (
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	podsSlice = "/kubepods.slice"
	// podSlice has the limits that the pod's two containers share.
	podSlice = podsSlice + "/kubepods-pod6f1c2b7e_93d4_4a58_b0c7_2e5d8a41f936.slice"
	podName  = "checkout-0"
)

func inPod(name, image string) func(int) workload.Target {
	return func(run int) workload.Target {
		t := container(name, podName, name, image)(run)
		t.Namespace, t.Cgroup = "shop", path.Join(podSlice, "cri-containerd-"+t.ID+".scope")
		t.Pod, t.CPURequest, t.MemoryRequest = podName, procfs.Some(0.25), procfs.Some[uint64](128*mib)
		return t
	}
}

func podServer() role {
	return role{
		target:   inPod("server", "registry.example.com/shop/checkout:1.8.2"),
		schedule: schedule{elapsed: 26 * hour},
		tasks:    16, network: podName,
		load: func(now, _ float64) load {
			busy := visits(now)
			return load{cores: 0.12 * busy, heap: 210 * mib * wave(now, 43, 0.08), cache: 24 * mib, received: 70 * kib * busy, sent: 150 * kib * busy}
		},
	}
}

func podProxy() role {
	return role{
		target:    inPod("proxy", "registry.example.com/mesh/proxy:1.31.0"),
		schedule:  schedule{elapsed: 26*hour - 2},
		memoryMax: 128 * mib, tasks: 9, network: podName, sidecar: true,
		load: func(now, _ float64) load {
			return load{cores: 0.02 * visits(now), heap: 38 * mib, cache: 10 * mib}
		},
	}
}
