//go:build guest

package kubelet

import (
	"errors"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const mib = 1 << 20

func TestAPodIsAGroupWithItsName(t *testing.T) {
	t.Parallel()
	server := awaitContainer(t, "shop", "web", "server")
	awaitAll(t, func(_ exporter, s harness.Samples) error {
		group := s.Select("", "namespace", "shop", "pod", server.pod.Metadata.Name)
		return errors.Join(group.Between(mib/2, 64*mib, "workload_group_memory_working_set_bytes"), group.Between(0.001, 600, "workload_group_cpu_seconds_total"))
	})
}

func TestAContainersLayerAndLogHaveSizes(t *testing.T) {
	t.Parallel()
	runPod(t, "shop", "filler", `{containers: [{name: dd, image: "busybox:1", command: [sh, -c, "head -c 31457280 /dev/zero >/file && seq 1000 && exec sleep 9999"]}]}`)
	filler := awaitContainer(t, "shop", "filler", "dd")
	e := harness.StartExporter(t, "--collector.disk", "--collector.disk.budget=100%", "--metrics.step=5s", "--workload.include="+filler.id)
	e.AwaitScrape(t, podPatience, func(s harness.Samples) error {
		return errors.Join(
			s.Between(30*mib, 31*mib, "workload_disk_bytes", "containerID", filler.id, "type", "layer"),
			s.Between(1000*30, 1000*60, "workload_disk_bytes", "containerID", filler.id, "type", "log"),
			s.Between(1<<30, 1<<34, "workload_storage_size_bytes", "orchestrator", "containerd", "device", "/dev/vda"))
	})
}
