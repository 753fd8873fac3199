package source

import (
	"path"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// takeFacts adds a runtime's facts to those of the step. Its reports are filtered, and each gets the id and cgroup of
// its target where the walk has seen one.
func (f *Finder) takeFacts(r *runtime) {
	var facts adapter.Facts
	if r.Facts != nil {
		r.guard(func() { facts = r.Facts() })
	}
	for _, earlier := range f.runtimes[:slices.Index(f.runtimes, r)] {
		if earlier.Amend != nil && len(facts.Reports) > 0 {
			earlier.guard(func() { facts.Reports = earlier.Amend(facts.Reports) })
		}
	}
	f.found.Heard = append(f.found.Heard, facts.Heard...)
	f.found.Reports = slices.Grow(f.found.Reports, len(facts.Reports))
	for _, report := range facts.Reports {
		likely := f.likelyCgroup(&report)
		if !r.NamesByCgroup {
			f.departed.note(&report, likely)
		} else {
			c := f.cgroupAt(likely, true)
			if c == nil || c.Notes.target == nil {
				continue
			}
			report.Who = c.Notes.target.Who()
		}
		id, seen := f.selection.idOf(report.ID, likely, func(plain *workload.Target) bool { return isAbout(&report, plain) })
		if seen != nil {
			report.Cgroup, likely = seen.Cgroup, seen.Cgroup
		}
		if f.env.Wants(report.Orchestrator) && f.selection.mayPass(report.Cgroup, report.Places) {
			report.ID, report.Cgroup = id, likely
			f.found.Reports = append(f.found.Reports, report.Report)
		}
	}
}

// isAbout tells a workload from others of the same id.
func isAbout(r *adapter.Report, seen *workload.Target) bool {
	if r.Cgroup != "" {
		return seen.Cgroup == r.Cgroup
	}
	return isContainerIn(r.Namespace, seen) || seen.Kind == workload.Process && seen.App == r.App
}

// likelyCgroup prefers a place whose parent is there.
func (f *Finder) likelyCgroup(r *adapter.Report) string {
	if r.Cgroup != "" || len(r.Places) == 0 {
		return r.Cgroup
	}
	return r.Places[max(0, slices.IndexFunc(r.Places, func(place string) bool { return f.hasCgroup(path.Dir(place)) }))]
}

func (f *Finder) hasCgroup(cgroupPath string) bool {
	c := f.tree.Root
	for name := range strings.SplitSeq(strings.TrimPrefix(cgroupPath, "/"), "/") {
		i := slices.IndexFunc(c.Children, func(child *cgroup) bool { return child.Name == name })
		if i < 0 {
			return false
		}
		c = c.Children[i]
	}
	return true
}

// isContainerIn also holds for a container whose namespace is not known yet.
func isContainerIn(namespace string, seen *workload.Target) bool {
	return seen.Kind == workload.Container && (seen.Namespace == "" || seen.Namespace == namespace)
}

// mayPass applies the path filters to a cgroup or, when that is not known, to the likely ones.
func (s *selection) mayPass(cgroupPath string, likely []string) bool {
	if cgroupPath != "" {
		return s.env.Passes(cgroupPath)
	}
	included := s.env.Include == nil || len(likely) == 0 || slices.ContainsFunc(likely, s.env.Include.MatchString)
	return included && (s.env.Exclude == nil || !slices.ContainsFunc(likely, s.env.Exclude.MatchString))
}
