package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// linkSource is the name under which the links report on runs.
	linkSource = "The kubelet"
	// maxSkipped bounds the runs that one jump of a restart count stands for.
	maxSkipped = 64
	// linkHorizon is the age past which a link is history.
	linkHorizon = time.Hour
)

func (k *kubernetes) facts() (facts adapter.Facts) {
	p := k.pods
	if p.api == nil && len(p.byUID)+len(p.runs) == 0 || !k.env.Wants(kubelet.Orchestrator) {
		return facts
	}
	p.refresh()
	slices.SortFunc(p.came, byRestarts)
	for _, r := range p.came {
		if r.cameAt == k.env.Step && (r.pod.api == nil || p.heard.Since.IsZero()) {
			facts.Reports = append(facts.Reports, k.skipped(r.pod, r.Container, r.restarts.Value)...)
		}
	}
	p.came = slices.DeleteFunc(p.came, func(r *run) bool {
		reports, settled := k.began(r)
		facts.Reports = append(facts.Reports, reports...)
		return settled
	})
	facts.Reports = append(facts.Reports, slices.Concat(k.fromAPI(), k.closeEnds())...)
	for _, r := range p.left {
		if r.open && r.seenAt != k.env.Step {
			facts.Reports = append(facts.Reports, k.ended(r))
		}
	}
	p.left = nil
	if !p.heard.Since.IsZero() {
		facts.Heard = []runs.Heard{{Source: kubeapi.Source, Since: p.heard.Since, Until: p.now}}
	}
	return facts
}

// began reports on a run that a link has shown, unless it is too early to tell.
func (k *kubernetes) began(r *run) (reports []adapter.Report, settled bool) {
	start := runs.Report{At: r.made, JustStarted: true}
	switch {
	// Without the whole id, nothing could tell that the report and a cgroup are the same run.
	case r.isCut() || time.Since(r.made) > linkHorizon:
		return nil, true
	// The API server hears of an end some seconds late. A report in its name makes the verdict wait for that.
	case r.pod.api != nil:
		r.open = true
		return []adapter.Report{k.report(r.pod, r.Container, r.id, start)}, true
	case r.seenAt > 0 || r.pod.followedAt == k.env.Step || k.isFollowed(r.id):
		return nil, true
	case r.pod.inVM:
		for _, earlier := range r.pod.runs {
			if earlier.open && earlier.Container == r.Container {
				reports = append(reports, k.ended(earlier))
			}
		}
		r.open = true
	// It may have started since this step looked at the cgroups.
	case r.cameAt == k.env.Step && r.pod.latest(r.Container) == r:
		return nil, false
	default:
		start.Over = true
	}
	return append(reports, k.report(r.pod, r.Container, r.id, start)), true
}

func (k *kubernetes) ended(r *run) adapter.Report {
	r.open = false
	return k.report(r.pod, r.Container, r.id, runs.Report{At: k.pods.now, Over: true})
}

func (k *kubernetes) fromAPI() (reports []adapter.Report) {
	p := k.pods
	for _, f := range p.heard.Facts {
		reports = append(reports, k.report(p.byUID[f.PodUID], f.Name, f.ID, f.Report))
		if r := p.byID[f.ID]; r != nil {
			r.open = !f.Over
		}
	}
	for uid, listed := range p.heard.Pods {
		for _, c := range listed.Containers {
			for _, r := range c.Runs {
				reports = append(reports, k.skipped(p.byUID[uid], c.Name, r.Restarts)...)
			}
		}
	}
	return reports
}

// skipped reports on the runs before a given one that only the restart count shows. Their ids are lost, so each gets one
// of its own. A cgroup that one of them had has no container's name, and is not counted.
func (k *kubernetes) skipped(one *pod, container string, restarts uint64) (reports []adapter.Report) {
	first, known := one.accounted[container]
	if one.accounted == nil {
		one.accounted = map[string]uint64{}
	}
	one.accounted[container] = max(first, restarts+1)
	if !known && !one.isNew || one.followedAt+1 >= k.env.Step && one.followedAt > 0 {
		return nil
	}
	for n := first; n < min(restarts, first+maxSkipped); n++ {
		if !slices.ContainsFunc(one.runs, func(r *run) bool { return r.Container == container && r.restarts.Value == n }) {
			id := fmt.Sprintf("%s.%d", one.idOf(container), n)
			reports = append(reports, k.report(one, container, id, runs.Report{
				At: k.pods.now, JustStarted: true, Over: true, Reason: "Only the kubelet's count of restarts shows this run.",
			}))
		}
	}
	return reports
}

// report gives r the names of one run.
func (k *kubernetes) report(one *pod, container, id string, r runs.Report) adapter.Report {
	t := k.pods.target(one, container, id)
	t.Image = cmp.Or(r.Image, t.Image)
	r.Who, r.Source, r.Run, r.Cgroup = t.Who(), linkSource, id, t.Cgroup
	if one.api != nil {
		r.Source = kubeapi.Source
	}
	if t.Cgroup == "" {
		return adapter.Report{Report: r}
	}
	return adapter.Report{Report: r, Places: []string{t.Cgroup}}
}
