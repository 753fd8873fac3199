package inguest

import (
	"errors"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

var eruGauges = []string{
	"cpu_host_usage", "cpu_host_user_usage", "cpu_host_sys_usage",
	"cpu_container_usage", "cpu_container_user_usage", "cpu_container_sys_usage",
	"mem_usage", "mem_max_usage", "mem_rss", "mem_percent", "mem_rss_percent",
	"bytes_send", "bytes_recv", "packets_send", "packets_recv", "err_in", "err_out", "drop_in", "drop_out",
	"io_service_bytes_read", "io_service_bytes_write", "io_serviced_read", "io_serviced_write",
	"io_service_bytes_read_per_second", "io_service_bytes_write_per_second",
	"io_serviced_read_per_second", "io_serviced_write_per_second",
}

// ImportExporterImage packs the binary for Docker as the Dockerfile's last stage does. The image suite builds the real thing.
func ImportExporterImage(tb testing.TB, name string) {
	tb.Helper()
	StartDocker(tb)
	Sh(tb, `tar -cC /job/bin workload_exporter | docker import -c 'USER 65534:65534' -c 'ENTRYPOINT ["/workload_exporter"]' - `+name)
}

// CheckImage runs an image of the exporter as the manual says, with no capability and no host namespace.
// It must give all 27 gauges of another container, and that container's traffic.
func CheckImage(t *testing.T, image string) {
	const pings, payload = 50, 1000
	other := RunContainer(t, "neighbour", Busybox, "sh", "-c",
		"dd if=/dev/zero of=/file bs=64k count=4 oflag=direct && ping -q -A -c 50 -s 1000 172.17.0.1 && exec sleep 9999")
	RunContainer(t, "contained-exporter", "--cap-drop=ALL", "--read-only", "--publish=127.0.0.1:9753:9753",
		"--volume=/proc:/hostProc:ro", "--volume=/sys/fs/cgroup:/sys/fs/cgroup:ro", image, "--metrics.step=1s")

	harness.Eventually(t, func() error {
		samples, err := harness.Endpoint{Address: "127.0.0.1:9753"}.TryScrape()
		if err != nil {
			return err
		}
		// No socket is mounted, so the container goes by its id.
		own := samples.Select("", "containerID", other, "appname", other[:12])
		for _, gauge := range eruGauges {
			if len(own.Select(gauge)) == 0 {
				err = errors.Join(err, errors.New(gauge+" is missing"))
			}
		}
		return errors.Join(err, own.Between(pings*payload, pings*payload*1.2, "workload_network_transmit_bytes_total", "nic", "eth0"))
	})
	if uid := Sh(t, `ps -o uid= -p "$(docker inspect -f '{{.State.Pid}}' contained-exporter)"`); uid != "65534" {
		t.Errorf("the exporter runs as uid %s, want nobody's", uid)
	}
}
