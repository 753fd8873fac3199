package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// A gap is one cause of missing series, however many workloads it affects.
type gap struct {
	topic, reason, cure string
	// workloads is empty for a gap of the whole node.
	workloads []string
}

// gaps returns those of the settings and the node first, then the workloads', the most widespread first,
// and then those of single files.
func (f findings) gaps() []gap {
	var found []gap
	add := func(topic, reason, cure string) {
		found = append(found, gap{topic: topic, reason: reason, cure: cure})
	}
	if f.webErr != nil {
		add("settings", f.webErr.Error(), "Mend that file or flag. docs/reference/security.md has examples")
	}
	for _, warning := range f.config.Warnings {
		add("settings", warning.Error(), "Mend that variable, or unset it for the exporter. docs/reference/push.md lists them")
	}
	if gap := f.accessGap(); gap != "" {
		add("access", gap, "Add a user, or ask for client certificates. docs/reference/security.md has examples")
	}
	switch {
	case f.confined():
		add("cgroup", "The cgroup root is a single cgroup with no workload in it, most likely the exporter's own container",
			"Mount the host's tree: -v /sys/fs/cgroup:/sys/fs/cgroup:ro. If it is mounted elsewhere, set --path.cgroupfs")
	case f.snapshot.Node.CgroupV2 && len(f.snapshot.Workloads) == 0:
		add("workloads", "No running container, unit or VM was found",
			"Loosen --workload.sources, --workload.include and --workload.exclude, or name other cgroups with --workload.cgroup")
	}
	for _, g := range f.snapshot.Node.Gaps {
		add(string(g.Subject), g.Reason, g.Cure)
	}
	for _, source := range f.snapshot.Sources {
		if source.State == workload.SourceDown {
			add("names from "+source.Name, source.Reason, source.Cure)
		}
	}
	if f.config.HostnameIsContainerID && !f.config.Demo {
		add("hostname", "It is a container's id, so the hostname label will change with the container",
			"Set --node.hostname, or run the container with --uts=host")
	}
	for _, refusal := range f.snapshot.Refusals {
		if refusal.Count > 0 {
			add("limits", fmt.Sprintf("The limit %q has turned something away", refusal.Limit), limitCure(refusal.Limit))
		}
	}
	return slices.Concat(found, f.workloadGaps(), f.fileGaps)
}

func limitCure(limit string) string {
	switch limit {
	case "workloads":
		return "Raise --workload.limit, or leave some out with --workload.exclude"
	case "label_bytes":
		return "Raise --workload.label-bytes, or leave some labels out with --workload.label-exclude"
	}
	return "docs/reference/limits.md says what it guards. It has no flag"
}

var pidInPath = regexp.MustCompile(`/\d+/(net/dev|stat|cgroup)\b`)

func (f findings) workloadGaps() []gap {
	var found []gap
	index := map[workload.Gap]int{}
	for _, w := range f.snapshot.Workloads {
		for _, g := range w.Gaps {
			if isOrdinary(&w, g) || slices.Contains(f.snapshot.Node.Gaps, g) {
				continue
			}
			// Without the parts of a path that are the workload's own, equal faults read the same.
			g.Reason = strings.ReplaceAll(g.Reason, filepath.Join(f.config.Sampler.Paths.Cgroup, w.Cgroup), "CGROUP")
			g.Reason = pidInPath.ReplaceAllString(g.Reason, "/PID/$1")
			i, known := index[g]
			if !known {
				i, index[g] = len(found), len(found)
				found = append(found, gap{topic: string(g.Subject), reason: g.Reason, cure: g.Cure})
			}
			found[i].workloads = append(found[i].workloads, displayName(&w))
		}
	}
	slices.SortStableFunc(found, func(a, b gap) int { return cmp.Compare(len(b.workloads), len(a.workloads)) })
	return found
}

// isOrdinary knows the gaps of a sound node: a workload that has just started, or whose network is another's.
func isOrdinary(w *workload.Workload, g workload.Gap) bool {
	return g.Subject == workload.RatesSubject ||
		g.Subject == workload.NetworkSubject && w.Network != "" && w.Network != workload.OwnNetwork
}

func displayName(w *workload.Workload) string {
	return cmp.Or(w.Name, w.ID)
}
