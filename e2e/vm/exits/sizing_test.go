//go:build guest

package exits

import (
	"errors"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

//guest:full
func TestSizingRulesGiveTheTrueUse(t *testing.T) {
	const mib = 1 << 20
	inguest.Undo(t, "sh", "-c", "systemctl stop roomy tight; rm -f /dev/shm/roomy")
	// It spikes to 60 MiB before anybody looks, and then holds 40.
	systemd.start(t, job{name: "roomy", memoryLimit: 512 * mib, script: "busybox fallocate -l 60M /dev/shm/roomy; busybox truncate -s 40M /dev/shm/roomy; " + idle})
	systemd.start(t, job{name: "tight", script: "while :; do :; done", properties: []string{"CPUQuota=10%"}})
	inguest.Sh(t, `until [ "$(stat -c %s /dev/shm/roomy)" = 41943040 ]; do sleep 0.2; done`)

	e := watchAsNobody(t, "--workload.include=roomy|tight")
	quick := strings.NewReplacer("interval: 1m", "interval: 4s", "interval: 4m", "interval: 4s", "[2m]", "[30s]")
	inguest.WriteFile(t, "/job/quick-sizing.yml", quick.Replace(inguest.ReadFile(t, "/job/sizing.yml")))
	config := strings.Replace(harness.ScrapeConfig(e.Address), "1s", "4s", 1)
	prometheus := harness.StartPrometheus(t, config+"\nrule_files: [/job/quick-sizing.yml]\n")
	harness.Slowly(t, harness.WaitLimit, func() error {
		all := prometheus.Query(t, `{__name__=~"app:.+"}`)
		roomy, tight := all.Select("", "appname", "roomy"), all.Select("", "appname", "tight")
		return errors.Join(
			roomy.Equal(512*mib, "app:workload_memory_limit_bytes:max"),
			roomy.Between(40*mib, 43*mib, "app:workload_memory_working_set_bytes:median7d"),
			roomy.Between(40*mib, 43*mib, "app:workload_memory_working_set_bytes:max7d"),
			roomy.Between(60*mib, 64*mib, "app:workload_memory_peak_bytes:max7d"),
			roomy.Equal(0, "app:workload_oom_kills:increase7d"),
			roomy.Equal(1, "app:workload_hoards:bool7d", "resource", "memory"),
			roomy.Absent("app:workload_starved:bool7d"),
			tight.Equal(0.1, "app:workload_cpu_limit_cores:max"),
			tight.Between(0.09, 0.11, "app:workload_cpu_cores:median7d"),
			tight.Between(0.5, 0.95, "app:workload_cpu_held_back_ratio:avg7d"),
			tight.Equal(1, "app:workload_starved:bool7d", "resource", "cpu"),
			tight.Absent("app:workload_hoards:bool7d"),
		)
	})
}
