package glob_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestManualsGlobMatchesSlurmsJobs(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/runtimes.md")
	sourcetest.Must(t, err)
	example := regexp.MustCompile(`system\.slice/\S*slurmstepd[^\s'\x60]*`).Find(manual)
	for _, scope := range []string{"/system.slice/slurmstepd.scope/", "/system.slice/node7_slurmstepd.scope/"} {
		n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Cgroups = []string{string(example)} })
		n.Mkdir(scope+"system", scope+"job_123/step_0", scope+"s5K1KKYAYG5D00/step_batch", scope+"sEKNKTV3WPV500")
		n.Want(scope+"job_123 job_123/ cgroup", scope+"s5K1KKYAYG5D00 s5K1KKYAYG5D00/ cgroup", scope+"sEKNKTV3WPV500 sEKNKTV3WPV500/ cgroup")
	}
}
