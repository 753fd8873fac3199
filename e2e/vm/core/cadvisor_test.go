//go:build guest && cadvisor

package core

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// cadvisorMargins is how far a value may be from cAdvisor's. The containers are paused, so the rest are equal.
var cadvisorMargins = map[string]float64{
	"container_last_seen":          30,
	"container_start_time_seconds": 10,
	// The kernel moves charges between its per-CPU caches even for the frozen.
	"container_memory_usage_bytes":       mib / 2,
	"container_memory_working_set_bytes": mib / 2,
}

// agrees returns an error unless cAdvisor has a series with the same labels and value. Its machine_ series have
// more labels, which identify the machine.
func agrees(theirs harness.Samples, ours harness.Sample) error {
	var labels []string
	for name, value := range ours.Labels {
		labels = append(labels, name, value)
	}
	match, err := theirs.Find(ours.Name, labels...)
	if err != nil {
		return err
	}
	for name, value := range match.Labels {
		if ours.Labels[name] != value && !strings.HasPrefix(ours.Name, "machine_") {
			return fmt.Errorf("%v lacks %s=%q", ours, name, value)
		}
	}
	margin := cadvisorMargins[ours.Name] + 1e-6
	return harness.Between(ours.Series(), ours.Value, match.Value-margin, match.Value+margin)
}

func TestValuesAgreeWithCAdvisor(t *testing.T) {
	const work = `dd if=/dev/zero of=/direct bs=256k count=16 oflag=direct
		dd if=/direct of=/dev/null bs=256k count=8 iflag=direct; dd if=/dev/zero of=/cached bs=1M count=6 conv=fsync
		ping -c 3 -i 0.1 "$(ip route | awk '/default/ {print $3}')"; touch /done; while :; do :; done`
	containers := []string{
		inguest.RunContainer(t, "limited", "--cpus=0.3", "--memory=64m", "--label=team=pay", "--label=com.docker.compose.project=shop",
			"--label=com.docker.compose.service=db", inguest.Busybox, "sh", "-c", work),
		inguest.RunContainer(t, "unlimited", inguest.Busybox, "sh", "-c", work),
	}
	for _, container := range containers {
		inguest.Docker(t, "exec", container, "sh", "-c", "until [ -e /done ]; do sleep 0.2; done")
		inguest.Docker(t, "pause", container)
	}
	service := newService(t, "plain")

	peer := harness.Endpoint{Address: harness.FreeAddress(t)}
	host, port, err := net.SplitHostPort(peer.Address)
	harness.Must(t, err)
	harness.Start(t, exec.Command("cadvisor", "-listen_ip="+host, "-port="+port, "-housekeeping_interval=2s",
		"-allow_dynamic_housekeeping=false")).AwaitListening(t, peer.Address)
	e := watch(t, "docker-|plain", "--collector.cadvisor")

	var ours, theirs harness.Samples
	e.until(t, func(s snapshot) error {
		ours, theirs = nil, peer.Scrape(t)
		var errs []error
		for _, sample := range s.Samples {
			if strings.HasPrefix(sample.Name, "container_") || strings.HasPrefix(sample.Name, "machine_") {
				ours = append(ours, sample)
				errs = append(errs, agrees(theirs, sample))
			}
		}
		return errors.Join(errs...)
	})

	// The other way round: of the names that both have, cAdvisor has no series for these workloads that we lack.
	names := map[string]bool{}
	for _, sample := range ours {
		names[sample.Name] = true
	}
	check(t, harness.Near("metric names", float64(len(names)), 32, 0))
	for _, selector := range [][]string{{"name", "limited"}, {"name", "unlimited"}, {"id", strings.TrimPrefix(string(service), inguest.CgroupRoot)}} {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if want, got := theirs.Select(name, selector...), ours.Select(name, selector...); len(want) != len(got) {
				t.Errorf("cAdvisor has %v, and we have %v", want, got)
			}
		}
	}
	t.Logf("%d series of %d names agree", len(ours), len(names))
}
