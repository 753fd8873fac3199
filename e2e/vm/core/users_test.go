//go:build guest

package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// makeJobs makes services in the user's own subtree, from one number up to another. With "run", each holds a process
// for a moment, and the first twenty keep one.
const makeJobs = `import os, subprocess, sys
top, first, last, run = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "run"
for i in range(first, last):
    job = f"{top}/jobs{i % 8}.slice/job{i}.service"
    os.makedirs(job, exist_ok=True)
    if run:
        with open(job + "/cgroup.procs", "w") as procs:
            procs.write("0")
        if i < 20:
            subprocess.Popen(["sleep", "9999"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)`

//guest:full
func TestAUsersCgroupsChangeNoSeriesOfTheSystems(t *testing.T) {
	const manager = "/user.slice/user-1501.slice/user@1501.service"
	inguest.Undo(t, "systemctl", "stop", "--no-block", "user@1501")
	inguest.Sh(t, "id crowd || useradd --uid 1501 crowd; systemctl start user@1501")
	asUser := func(command ...string) {
		// Only a process that is in the subtree may move about in it.
		enter := "echo $$ >" + inguest.CgroupRoot + manager + `/init.scope/cgroup.procs && exec setpriv --reuid=1501 --clear-groups "$@"`
		harness.Run(t, "sh", append([]string{"-c", enter, "sh"}, command...)...)
	}
	jobs := func(first, last int, how string) {
		asUser("python3", "-c", makeJobs, inguest.CgroupRoot+manager, fmt.Sprint(first), fmt.Sprint(last), how)
		t.Logf("jobs %d to %d: %s", first, last, how)
	}
	// The user's first job is a namesake of a service of the system's.
	inguest.RunService(t, "job0", "sleep", "9999")
	e := watch(t, `/job0\.service|/late\.service|user@1501`, "--workload.limit=10", "--metrics.step=10s", "--collector.lifecycle.hold=0s")
	systems := func(s snapshot) (series []string) {
		for _, sample := range s.Select("", "appname", "job0") {
			if sample.Labels["namespace"] != "" || strings.HasPrefix(sample.Labels[id], "1501/") || strings.HasPrefix(sample.Name, "workload_node_") {
				continue
			}
			if strings.HasPrefix(sample.Name, "workload_starts") || strings.HasPrefix(sample.Name, "workload_exits") {
				series = append(series, sample.String())
			} else {
				series = append(series, sample.Series())
			}
		}
		return slices.Sorted(slices.Values(series))
	}
	before := systems(e.until(t, func(s snapshot) error { return present(s, "cpu_host_usage", id, "job0.service") }))
	unchanged := func(s snapshot) error {
		if now := systems(s); !slices.Equal(now, before) {
			return fmt.Errorf("the system's series were\n%s\nand are\n%s", strings.Join(before, "\n"), strings.Join(now, "\n"))
		}
		return nil
	}

	jobs(0, 6000, "empty")
	s := e.next(t)
	check(t, unchanged(s), s.Absent("", "appname", "job1"), s.Equal(0, "workload_exporter_refusals_total", "limit", "workloads"))

	jobs(0, 100, "run")
	late := inguest.RunService(t, "late", "sleep", "9999")
	s = e.next(t)
	check(t, unchanged(s), present(s, "workload_info", id, late), present(s, "workload_info", id, "1501/job0.service", "namespace", "user-1501"),
		s.Between(90, 1000, "workload_exporter_refusals_total", "limit", "workloads"))

	// Past its share of the walk, the subtree is one workload, whatever runs in it.
	jobs(6000, 10_000, "empty")
	s = e.next(t)
	harness.Must(t, errors.Join(unchanged(s), present(s, "workload_info", id, late)))
}
