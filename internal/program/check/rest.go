package check

import (
	"fmt"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// nameTheRest gives two lines to each cgroup: what it uses, and the flag that would report it, ready for a shell.
func (r *report) nameTheRest(largest []workload.Unreported) {
	if len(largest) > 0 {
		r.fact("the rest", "the largest cgroups that no workload covers")
	}
	for _, u := range largest {
		var use []string
		if u.Cores.OK {
			use = append(use, fmt.Sprintf("%.2f cores", u.Cores.Value))
		}
		if u.WorkingSet.OK {
			use = append(use, fmt.Sprintf("%.1f MiB", float64(u.WorkingSet.Value)/(1<<20)))
		}
		r.fact("", u.Cgroup+": "+strings.Join(use, ", "))
		r.fact("", "  to report it, add --workload.cgroup='"+strings.ReplaceAll(u.Glob, "'", `'\''`)+"'")
	}
}
