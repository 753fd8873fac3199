package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	// keptSteps is how long names outlive their link, for a cgroup that came and went and is asked about later.
	keptSteps  = 32
	sweepSteps = 8
	// So many digits of a cut id tell a container from all others on the node, or in its pod.
	uniqueOnNode, uniqueInPod = 12, 4
)

// A run is one start of a container, as a link or the API tells of it.
type run struct {
	datedLink
	pod *pod
	// cameAt and goneAt are the steps in which it was first told of, and no longer. Zero: it still is.
	cameAt, goneAt uint64
	// seenAt is the latest step that has named its cgroup, and seen the time. Zero: none has.
	seenAt uint64
	seen   time.Time
	// open says that a report has told of its start, and none of its end.
	open bool
}

// A pod is all that is known of one UID.
type pod struct {
	uid, name, namespace string
	runs                 []*run
	// api is nil unless the API server has told of it, which it last did at listedAt.
	api      *kubeapi.Pod
	listedAt time.Time
	// isNew says that it began while the exporter was looking.
	isNew bool
	// accounted has, by container, how many of its runs need no more looking for.
	accounted map[string]uint64

	// memberPath and memberID are those of any of its containers. The others' paths differ only in the id.
	memberPath, memberID string
	// inVM is for Kata, whose containers have no cgroups.
	inVM bool
	// seenAt is the latest step that has named any of its cgroups, and followedAt one in which a daemon that sends events did.
	seenAt, followedAt uint64
	// cgroups is how many the step seenAt has named.
	cgroups int
	// lastStarted is the container whose start its runtime has reported last, and lastStart the time.
	lastStarted string
	lastStart   time.Time

	// down are its containers that are not running, and inactive is the same as it is listed.
	down     []downContainer
	inactive []*workload.Inactive
	// superseded is for a Job's pod that has ended, and been followed by another.
	superseded bool
}

// pods is what the links and the API have told. Only the step uses it.
type pods struct {
	env    *adapter.Env
	folder *filecache.Reader[*listing]
	// api is nil if it is not used.
	api   *kubeapi.Watcher
	taken *listing
	// heard is what the API has said in the step refreshedAt, which began at now.
	heard       kubeapi.Changes
	refreshedAt uint64
	now         time.Time
	// version rises whenever anything has changed.
	version uint64

	runs  map[link]*run
	byID  map[string]*run
	byUID map[string]*pod
	// cut are the runs that byID lacks.
	cut []*run
	// came and left are the runs whose reports are still to be made.
	came, left []*run
}

var podsOf = adapter.OncePerEnv(func(e *adapter.Env) *pods {
	folder := &linkFolder{env: e, dir: e.HostPath("/var/log/containers")}
	return &pods{
		env: e, folder: filecache.NewReader(e, kubelet.Orchestrator, folder.dir, folder.read), api: kubeapi.NewWatcher(e),
		runs: map[link]*run{}, byID: map[string]*run{}, byUID: map[string]*pod{}, version: 1,
	}
})

// refresh takes in what has changed, once a step.
func (p *pods) refresh() {
	if p.refreshedAt == p.env.Step {
		return
	}
	p.refreshedAt, p.now = p.env.Step, time.Now()
	if p.env.Step%sweepSteps == 0 {
		p.sweep()
	}
	if p.api != nil {
		p.heard = p.api.Take()
	}
	latest := p.folder.Latest()
	if latest == p.taken && len(p.heard.Pods) == 0 {
		return
	}
	for uid, listed := range p.heard.Pods {
		one := p.pod(uid, !listed.FromStart)
		one.api, one.listedAt, one.name, one.namespace = listed, p.now, listed.Name, listed.Namespace
	}
	p.setRuns(latest)
	p.taken = latest
	p.version++
}

func (p *pods) setRuns(latest *listing) {
	present := make(map[link]time.Time, len(p.runs))
	if latest != nil {
		for _, l := range latest.links {
			present[l.link] = l.made
		}
	}
	for _, one := range p.byUID {
		if one.api == nil || one.api.Deleted && p.heard.Pods[one.uid] == nil {
			continue
		}
		for _, c := range one.api.Containers {
			for _, r := range c.Runs {
				l := link{kubelet.Member{Pod: one.name, Namespace: one.namespace, Container: c.Name}, r.ID, one.uid, procfs.Some(r.Restarts)}
				if _, linked := present[l]; !linked {
					present[l] = time.Time{}
				}
			}
		}
	}
	for l, made := range present {
		if r := p.runs[l]; r != nil {
			r.goneAt, r.made = 0, cmp.Or(made, r.made)
		} else {
			p.came = append(p.came, p.add(datedLink{l, made}))
		}
	}
	for l, r := range p.runs {
		if _, ok := present[l]; !ok && r.goneAt == 0 {
			r.goneAt, p.left = p.env.Step, append(p.left, r)
		}
	}
}

// pod returns the one with a UID. Without a UID, each is on its own.
func (p *pods) pod(uid string, isNew bool) *pod {
	one := p.byUID[uid]
	if one == nil {
		one = &pod{uid: uid, isNew: isNew && p.env.Step > 1, seenAt: p.env.Step - 1}
	}
	if uid != "" {
		p.byUID[uid] = one
	}
	return one
}

func (p *pods) add(l datedLink) *run {
	r := &run{datedLink: l, pod: p.pod(l.podUID, p.taken != nil), cameAt: p.env.Step}
	r.pod.name, r.pod.namespace = l.Pod, l.Namespace
	p.runs[l.link], r.pod.runs = r, append(r.pod.runs, r)
	slices.SortFunc(r.pod.runs, byRestarts)
	if l.isCut() {
		p.cut = append(p.cut, r)
	} else {
		p.byID[l.id] = r
	}
	return r
}

// byRestarts puts a whole id after the same that is cut.
func byRestarts(a, b *run) int {
	return cmp.Or(cmp.Compare(a.restarts.Value, b.restarts.Value), cmp.Compare(a.id, b.id))
}

// sweep forgets what has long been gone.
func (p *pods) sweep() {
	isOld := func(r *run) bool { return r.goneAt > 0 && p.env.Step >= r.goneAt+keptSteps }
	before := len(p.runs) + len(p.byUID)
	maps.DeleteFunc(p.runs, func(_ link, r *run) bool { return isOld(r) })
	maps.DeleteFunc(p.byID, func(_ string, r *run) bool { return isOld(r) })
	p.cut = slices.DeleteFunc(p.cut, isOld)
	maps.DeleteFunc(p.byUID, func(_ string, one *pod) bool {
		one.runs = slices.DeleteFunc(one.runs, isOld)
		return len(one.runs)+len(one.inactive) == 0 && (one.api == nil || one.api.Deleted) && p.env.Step >= one.seenAt+keptSteps
	})
	if len(p.runs)+len(p.byUID) < before {
		p.version++
	}
}

// latest returns a container's latest run, or nil.
func (p *pod) latest(container string) *run {
	for _, r := range slices.Backward(p.runs) {
		if r.Container == container {
			return r
		}
	}
	return nil
}

// runOf returns the run whose link is surely that container's, or nil.
func (p *pods) runOf(id, podUID string) *run {
	if r := p.byID[id]; r != nil {
		return r
	}
	for _, r := range p.cut {
		if strings.HasPrefix(id, r.id) && (len(r.id) >= uniqueOnNode || len(r.id) >= uniqueInPod && r.podUID == podUID) {
			return r
		}
	}
	return nil
}

// likelyContainer is for links that have lost all or most of the id. It returns the name in those that fit, if they agree.
func (p *pod) likelyContainer(id string) (name string) {
	for _, r := range p.runs {
		if len(r.id) < uniqueInPod && strings.HasPrefix(id, r.id) {
			if name != "" && name != r.Container {
				return ""
			}
			name = r.Container
		}
	}
	return name
}
