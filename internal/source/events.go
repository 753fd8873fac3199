package source

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// resolve filters events, and gives each the id and cgroup of its target where the walk has seen one.
func (s *selection) resolve(events []adapter.Event) []workload.Event {
	if len(events) == 0 {
		return nil
	}
	namesakes := make(map[string][]entry, len(events))
	for _, e := range events {
		namesakes[e.ID] = nil
	}
	for _, entries := range [][]entry{s.entries, s.previous} {
		for _, seen := range entries {
			if others, wanted := namesakes[seen.plain.ID]; wanted {
				namesakes[seen.plain.ID] = append(others, seen)
			}
		}
	}

	resolved := make([]workload.Event, 0, len(events))
	for _, e := range events {
		out := e.Event
		seen := namesakes[out.ID]
		if i := slices.IndexFunc(seen, func(candidate entry) bool { return isAbout(e, candidate) }); i >= 0 {
			out.ID, out.Cgroup = seen[i].reported.ID, seen[i].reported.Cgroup
		} else if len(seen) > 0 {
			out.ID = withSuffix(out.ID, likelyCgroup(e))
		}
		if s.env.Wants(out.Orchestrator) && s.mayPass(out.Cgroup, e.Places) {
			resolved = append(resolved, out)
		}
	}
	return resolved
}

// isAbout tells a container from others of the same id.
func isAbout(e adapter.Event, seen entry) bool {
	if e.Cgroup != "" {
		return seen.plain.Cgroup == e.Cgroup
	}
	return seen.plain.Kind == workload.Container && (seen.plain.Namespace == "" || seen.plain.Namespace == e.Namespace)
}

func likelyCgroup(e adapter.Event) string {
	if e.Cgroup == "" && len(e.Places) > 0 {
		return e.Places[0]
	}
	return e.Cgroup
}

// mayPass applies the path filters to a cgroup or, when that is not known, to the likely ones.
func (s *selection) mayPass(cgroupPath string, likely []string) bool {
	if cgroupPath != "" {
		return s.env.Passes(cgroupPath)
	}
	included := s.env.Include == nil || len(likely) == 0 || slices.ContainsFunc(likely, s.env.Include.MatchString)
	return included && (s.env.Exclude == nil || !slices.ContainsFunc(likely, s.env.Exclude.MatchString))
}
