package deploy_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// quickSizingRules returns the path of a copy of sizing.yml that counts in seconds what the original does in minutes.
func quickSizingRules(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sizing.yml")
	quick := strings.NewReplacer("interval: 1m", "interval: 1s", "interval: 4m", "interval: 1s", "[2m]", "[6s]").Replace(readDeployed(t, "prometheus/sizing.yml"))
	harness.Must(t, os.WriteFile(path, []byte(quick), 0o600))
	return path
}

// keepBusy has a unit use half a core, and be held back for a fifth of the time.
func keepBusy(t *testing.T, node harness.Node, dir string) {
	t.Helper()
	stat, err := os.Create(node.Path(dir + "cpu.stat"))
	harness.Must(t, err)
	local, err := os.Create(node.Path(dir + "cpu.stat.local"))
	harness.Must(t, err)
	start := time.Now()
	var load sync.WaitGroup
	load.Go(func() {
		defer stat.Close()
		defer local.Close()
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			// The numbers keep their width, so one write replaces the whole file.
			passed := time.Since(start).Microseconds()
			_, statErr := stat.WriteAt(fmt.Appendf(nil, "usage_usec %d\nuser_usec %[1]d\nsystem_usec 0\n", 1e9+passed/2), 0)
			_, localErr := local.WriteAt(fmt.Appendf(nil, "throttled_usec %d\n", 1e9+passed/5), 0)
			if err := errors.Join(statErr, localErr); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(load.Wait)
}

func TestSizingRulesGiveTheTrueUse(t *testing.T) {
	const mib, units = 1 << 20, harness.CgroupDir + "system.slice/"
	node := harness.NewNode(t)
	node.AddUnit("roomy", 40, 1024)
	node.Write(units+"roomy.service/memory.peak", fmt.Sprintln(100*mib))
	node.AddUnit("tight", 95, 100)
	node.Write(units+"tight.service/memory.peak", fmt.Sprintln(99*mib))
	keepBusy(t, node, units+"tight.service/")
	exporter := node.Serve()
	prometheus := harness.StartPrometheus(t, harness.ScrapeConfig(exporter.Address)+fmt.Sprintf("\nrule_files: [%q]\n", quickSizingRules(t)))

	// It comes back from a restart with less in use, and without its peak.
	prometheus.AwaitQuery(t, `app:workload_memory_working_set_bytes:max7d{appname="roomy"} and app:workload_memory_peak_bytes:max7d`)
	node.StopUnit("roomy")
	node.AddUnit("roomy", 10, 1024)
	node.Write(units+"roomy.service/memory.peak", fmt.Sprintln(10*mib))

	harness.Eventually(t, func() error {
		all := prometheus.Query(t, `{__name__=~"app:.+"}`)
		roomy, tight := all.Select("", "appname", "roomy"), all.Select("", "appname", "tight")
		return errors.Join(
			roomy.Equal(1024*mib, "app:workload_memory_limit_bytes:max"),
			roomy.Equal(10*mib, "app:workload_memory_working_set_bytes:median7d"),
			roomy.Equal(40*mib, "app:workload_memory_working_set_bytes:max7d"),
			roomy.Equal(100*mib, "app:workload_memory_peak_bytes:max7d"),
			roomy.Equal(1, "app:workload_hoards:bool7d", "resource", "memory"),
			roomy.Absent("app:workload_starved:bool7d"),
			tight.Between(0.48, 0.52, "app:workload_cpu_cores:median7d"),
			tight.Between(0.15, 0.22, "app:workload_cpu_held_back_ratio:avg7d"),
			tight.Equal(1, "app:workload_starved:bool7d", "resource", "cpu"),
			tight.Equal(1, "app:workload_starved:bool7d", "resource", "memory"),
			tight.Absent("app:workload_hoards:bool7d"),
		)
	})
}
