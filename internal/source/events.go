package source

import (
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// eventsOf takes a runtime's events.
func (f *Finder) eventsOf(r *runtime) (events []adapter.Event) {
	if r.Events != nil {
		r.guard(func() { events = r.Events() })
	}
	if !r.NamesByCgroup {
		f.departed.note(events)
		return events
	}
	named := events[:0]
	for _, e := range events {
		if c := f.cgroupAt(likelyCgroup(e)); c != nil && c.Notes.target != nil {
			t := c.Notes.target
			e.ID, e.App, e.Name, e.Image, e.Namespace = t.ID, t.App, t.Name, t.Image, t.Namespace
			named = append(named, e)
		}
	}
	return named
}

// resolve filters events, and gives each the id and cgroup of its target where the walk has seen one.
func (s *selection) resolve(events []adapter.Event) []workload.Event {
	if len(events) == 0 {
		return nil
	}
	resolved := make([]workload.Event, 0, len(events))
	for _, e := range events {
		out := e.Event
		var seen *workload.Target
		out.ID, seen = s.idOf(e.ID, likelyCgroup(e), func(plain *workload.Target) bool { return isAbout(e, plain) })
		if seen != nil {
			out.Cgroup = seen.Cgroup
		}
		if s.env.Wants(out.Orchestrator) && s.mayPass(out.Cgroup, e.Places) {
			resolved = append(resolved, out)
		}
	}
	return resolved
}

// isAbout tells a workload from others of the same id.
func isAbout(e adapter.Event, seen *workload.Target) bool {
	if e.Cgroup != "" {
		return seen.Cgroup == e.Cgroup
	}
	return isContainerIn(e.Namespace, seen) || seen.Kind == workload.Process && seen.App == e.App
}

// isContainerIn also holds for a container whose namespace is not known yet.
func isContainerIn(namespace string, seen *workload.Target) bool {
	return seen.Kind == workload.Container && (seen.Namespace == "" || seen.Namespace == namespace)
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
