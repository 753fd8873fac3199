//go:build guest

package runtimes

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const (
	mib = 1 << 20
	// fill writes to a container's layer, its volume and its log.
	fill = "dd if=/dev/zero of=/file bs=1M count=30 && dd if=/dev/zero of=/data/file bs=1M count=20 && seq 1000"
)

var diskFlags = []string{"--collector.disk", "--collector.disk.budget=100%"}

func about(s harness.Samples, want float64, name string, labels ...string) error {
	return s.Between(want*0.95, want*1.05, name, labels...)
}

// hasStorage compares with what statfs gives for the guest's one disk.
func hasStorage(t *testing.T, s harness.Samples, runtime string) error {
	var block, blocks, available, inodes float64
	_, err := fmt.Sscan(harness.Run(t, "stat", "--file-system", "--format=%S %b %a %c", "/var/lib"), &block, &blocks, &available, &inodes)
	s = s.Select("", "orchestrator", runtime, "device", "/dev/vda")
	return errors.Join(err, s.Equal(block*blocks, "workload_storage_size_bytes"), s.Equal(inodes, "workload_storage_inodes"),
		s.Between(block*available*0.8, block*available*1.2, "workload_storage_available_bytes"))
}

// TestDiskSpaceOfDockerAndPodman turns on Podman's socket, which other tests want off, so it must not be parallel.
func TestDiskSpaceOfDockerAndPodman(t *testing.T) {
	podman := inguest.RootPodman(t)
	podman.StartSocket(t)
	type container struct{ runtime, id, state string }
	var containers []container
	for _, state := range []string{"running", "stopped"} {
		script := map[string]string{"running": fill + " && touch /data/done && exec sleep 9999", "stopped": fill + " && touch /data/done"}[state]
		options := []string{"--network=none", "--volume=" + state + ":/data"}
		containers = append(containers,
			container{"docker", inguest.RunContainer(t, state, append(options, inguest.Busybox, "sh", "-c", script)...), state},
			container{"podman", podman.RunContainer(t, state, append(options, "--log-driver=k8s-file", inguest.PodmanBusybox, "sh", "-c", script)...), state})
	}
	harness.Eventually(t, func() error {
		_, err := harness.Output("bash", "-c", "ls /var/lib/{docker,containers/storage}/volumes/{running,stopped}/_data/done")
		return err
	})

	began := float64(time.Now().Unix())
	startExporter(t, diskFlags...).AwaitScrape(t, harness.WaitLimit, func(s harness.Samples) (err error) {
		for _, c := range containers {
			own, volume := s.Select("", "containerID", c.id), s.Select("", "orchestrator", c.runtime, "volume", c.state)
			err = errors.Join(err, own.Equal(1, "workload_state", "state", c.state),
				about(own, 30*mib, "workload_disk_bytes", "type", "layer"),
				own.Between(1000*4, 1000*100, "workload_disk_bytes", "type", "log"),
				own.Between(began, began+600, "workload_disk_timestamp_seconds"),
				own.Equal(1, "workload_volume_info", "volume", c.state),
				about(volume, 20*mib, "workload_volume_bytes"),
				volume.Between(began, began+600, "workload_volume_timestamp_seconds"),
				hasStorage(t, s, c.runtime))
		}
		return err
	})
}

func TestDiskSpaceOfContainerd(t *testing.T) {
	t.Parallel()
	const image = "docker.io/library/filler:1"
	harness.Run(t, "systemctl", "start", "containerd")
	inguest.ImportPodImage(t, image, inguest.BusyboxTar(t), inguest.ImageConfig{Env: []string{"PATH=/bin"}})
	inguest.Undo(t, "ctr", "--namespace=k8s.io", "container", "delete", "filler")
	inguest.Undo(t, "ctr", "--namespace=k8s.io", "task", "delete", "--force", "filler")
	inguest.Sh(t, "ctr -n k8s.io run --detach --null-io "+image+" filler sleep 9999 && "+
		"ctr -n k8s.io task exec --exec-id=fill filler dd if=/dev/zero of=/file bs=1M count=30 </dev/null")
	startExporter(t, append(diskFlags, "--workload.sources=containerd")...).ScrapeUntil(t, func(s harness.Samples) error {
		return errors.Join(about(s, 30*mib, "workload_disk_bytes", "containerID", "filler", "type", "layer"), hasStorage(t, s, "containerd"))
	})
}
