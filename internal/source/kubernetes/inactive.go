package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// longestBackOff is the kubelet's five minutes, and one for a start.
	longestBackOff = 6 * time.Minute
	// failedJobKeptFor is how long a Job's failure shows after the Job has deleted its own pod.
	failedJobKeptFor = time.Hour
)

// An inactiveList is made again only when it differs.
type inactiveList struct {
	listed  []*workload.Inactive
	version uint64
	scratch []downContainer
}

// A downContainer is one that is not running. Its id is that of its latest run, and empty if it has had none.
type downContainer struct {
	name, id string
	restarts uint64
	state    runs.State
}

func (k *kubernetes) listInactive() []*workload.Inactive {
	p, l := k.pods, &k.inactive
	renamed := l.version != p.version
	l.version = p.version
	if renamed {
		p.markSuperseded()
	}
	var differs bool
	for _, one := range p.byUID {
		// While the API server is down, its last word holds only for a pod that has ended.
		if one.api == nil || p.heard.Since.IsZero() && one.seenAt == p.env.Step {
			l.scratch = p.appendBackingOff(l.scratch[:0], one)
		} else {
			l.scratch = p.appendDown(l.scratch[:0], one)
		}
		if !slices.Equal(l.scratch, one.down) || renamed && len(one.down) > 0 {
			one.down, differs = slices.Clone(l.scratch), true
			p.describeDown(one)
		}
	}
	if differs {
		l.listed = nil
		for _, uid := range slices.Sorted(maps.Keys(p.byUID)) {
			l.listed = append(l.listed, p.byUID[uid].inactive...)
		}
	}
	return l.listed
}

// describeDown keeps the pointers of those that are unchanged.
func (p *pods) describeDown(one *pod) {
	earlier := one.inactive
	one.inactive = nil
	for _, c := range one.down {
		t := p.target(one, c.name, cmp.Or(c.id, one.idOf(c.name)))
		t.Restarts, t.RestartsID = procfs.Some(c.restarts), one.idOf(c.name)
		i := slices.IndexFunc(earlier, func(w *workload.Inactive) bool {
			return w.State == c.state && w.Who() == t.Who() && w.Restarts == t.Restarts && w.Cgroup == t.Cgroup
		})
		if i >= 0 {
			one.inactive = append(one.inactive, earlier[i])
		} else {
			one.inactive = append(one.inactive, &workload.Inactive{Target: &t, State: c.state})
		}
	}
}

// markSuperseded leaves, of the ended pods of a Job or CronJob, only the one that tells how it last went.
func (p *pods) markSuperseded() {
	type jobName struct {
		namespace string
		kubeapi.Owner
	}
	newest := map[jobName]*pod{}
	for _, one := range p.byUID {
		if one.api == nil || one.api.JobUID == "" || one.superseded || !one.api.JobFailed && !one.api.Succeeded {
			continue
		}
		name := jobName{one.namespace, one.api.Owner}
		switch rival := newest[name]; {
		case rival == nil:
			newest[name] = one
		case supersedes(one.api, rival.api):
			newest[name], rival.superseded = one, true
		default:
			one.superseded = true
		}
	}
}

func supersedes(a, b *kubeapi.Pod) bool {
	// A Job's failure outweighs the success of its other pods.
	if a.JobUID == b.JobUID && a.JobFailed != b.JobFailed {
		return a.JobFailed
	}
	return a.Created.After(b.Created) || a.Created.Equal(b.Created) && a.UID > b.UID
}

// appendDown goes by the API server.
func (p *pods) appendDown(down []downContainer, one *pod) []downContainer {
	if one.superseded || one.api.Deleted && (!one.api.JobFailed || p.now.Sub(one.listedAt) >= failedJobKeptFor) {
		return down
	}
	for i := range one.api.Containers {
		c := &one.api.Containers[i]
		d := downContainer{name: c.Name, state: c.State}
		if len(c.Runs) > 0 {
			d.id, d.restarts = c.Runs[len(c.Runs)-1].ID, c.Runs[len(c.Runs)-1].Restarts
		}
		// The node is some seconds ahead of the API server. A container in a loop must not vanish for that long.
		awaited := c.State == runs.CreatedState || c.State == runs.RestartingState
		if r := one.latest(c.Name); r != nil && (c.State == runs.RunningState || awaited && r.id != d.id) {
			d = downContainer{c.Name, r.id, r.restarts.Value, runs.RestartingState}
			if r.seenAt == p.env.Step || d.restarts == 0 || r.isCut() || one.inVM {
				continue
			}
		}
		if d.state != "" && d.state != runs.RunningState {
			down = append(down, d)
		}
	}
	return down
}

// appendBackingOff goes by the links alone. A container is waiting for its next start if it has been restarted before,
// and its pod goes on without it.
func (p *pods) appendBackingOff(down []downContainer, one *pod) []downContainer {
	if one.seenAt != p.env.Step || one.inVM {
		return down
	}
	for _, r := range one.runs {
		if r.restarts.Value == 0 || r.seenAt == p.env.Step || r.goneAt > 0 || r.isCut() || one.latest(r.Container) != r {
			continue
		}
		if (p.now.Sub(r.seen) < longestBackOff || p.now.Sub(r.made) < longestBackOff) && !one.hasMovedOnFrom(r) {
			down = append(down, downContainer{r.Container, r.id, r.restarts.Value, runs.RestartingState})
		}
	}
	return down
}

// hasMovedOnFrom knows an init container that has succeeded at last: another container has started since, and had not
// run before.
func (p *pod) hasMovedOnFrom(r *run) bool {
	return slices.ContainsFunc(p.runs, func(other *run) bool { return other.restarts.Value == 0 && other.made.After(r.made) })
}
