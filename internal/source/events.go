package source

import (
	"slices"
	"sync"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// An event is a daemon's word on a container.
type event struct {
	kind      workload.EventKind
	container *container
	// cgroup is where the container was seen as it started. Empty: it was too quick, or started before the exporter.
	cgroup   string
	exitCode procfs.Maybe[int]
}

// eventQueue holds one daemon's events until the next step.
type eventQueue struct {
	mu     sync.Mutex
	events []event
}

func (q *eventQueue) push(e event) (ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) == maxEvents {
		return false
	}
	q.events = append(q.events, e)
	return true
}

func (q *eventQueue) drain() []event {
	q.mu.Lock()
	defer q.mu.Unlock()
	events := q.events
	q.events = nil
	return events
}

// resolve filters events, and gives each the id and cgroup of its target where the walk has seen one.
func (r *roster) resolve(events []event) []workload.Event {
	if len(events) == 0 {
		return nil
	}
	namesakes := make(map[string][]entry, len(events))
	for _, e := range events {
		namesakes[e.container.ID] = nil
	}
	for _, entries := range [][]entry{r.entries, r.previous} {
		for _, seen := range entries {
			if others, wanted := namesakes[seen.plain.ID]; wanted {
				namesakes[seen.plain.ID] = append(others, seen)
			}
		}
	}

	resolved := make([]workload.Event, 0, len(events))
	for _, e := range events {
		out := workload.Event{Kind: e.kind, ID: e.container.ID, App: e.container.App, Cgroup: e.cgroup, ExitCode: e.exitCode}
		seen := namesakes[out.ID]
		if i := slices.IndexFunc(seen, e.isAbout); i >= 0 {
			out.ID, out.Cgroup = seen[i].reported.ID, seen[i].reported.Cgroup
		} else if len(seen) > 0 {
			out.ID = withSuffix(out.ID, e.likelyCgroup())
		}
		if r.env.wants(out.Orchestrator) && r.mayPass(out.Cgroup, e.container.places) {
			resolved = append(resolved, out)
		}
	}
	return resolved
}

// isAbout tells a container from others of the same id.
func (e event) isAbout(seen entry) bool {
	if e.cgroup != "" {
		return seen.plain.Cgroup == e.cgroup
	}
	return seen.plain.Kind == workload.Container && (seen.plain.Namespace == "" || seen.plain.Namespace == e.container.Namespace)
}

func (e event) likelyCgroup() string {
	if e.cgroup == "" && len(e.container.places) > 0 {
		return e.container.places[0]
	}
	return e.cgroup
}

// mayPass applies the path filters to a cgroup or, when that is not known, to the likely ones.
func (r *roster) mayPass(cgroupPath string, likely []string) bool {
	if cgroupPath != "" {
		return r.env.passes(cgroupPath)
	}
	included := r.env.Include == nil || len(likely) == 0 || slices.ContainsFunc(likely, r.env.Include.MatchString)
	return included && (r.env.Exclude == nil || !slices.ContainsFunc(likely, r.env.Exclude.MatchString))
}
