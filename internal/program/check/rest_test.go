package check

import (
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

func TestTheRestIsNamedWithAFlagThatReportsIt(t *testing.T) {
	for cgroup, glob := range map[string]string{
		"/system.slice/system.slice:docker:u3k9x0q1w8e7r6t5y4m2n1b0v": "/system.slice/system.slice:docker:u3k9x0q1w8e7r6t5y4m2n1b0v", // A BuildKit step.
		"/user.slice/user-1000.slice/session-3.scope":                 "/user.slice/user-1000.slice/session-3.scope",
		`/jobs/a\x2db [1],*`: `/jobs/a\\x2db \[1],\*`,
	} {
		n := newNode(t, "cron")
		n.add(cgroup)
		n.WriteCgroup(cgroup, simnode.Cgroup{Procs: []int{n.pids}, Anon: 900 << 20})
		n.check().expect(true, 0, "workloads    1\n", cgroup+": 0.00 cores, 900.0 MiB\n", "add --workload.cgroup='"+glob+"'\n")

		reported := n.check("--workload.cgroup=" + glob)
		reported.expect(true, 0, "workloads    2\n")
		if strings.Contains(reported.report, "the rest") {
			t.Errorf("it is still in the rest:\n%s", reported.report)
		}
	}
}
