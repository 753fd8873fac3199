package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
)

const (
	// keptSteps is how long names outlive their link, for a cgroup that came and went and is asked about later.
	keptSteps = 32
	// So many digits of a cut id tell a container from all others on the node, or in its pod.
	uniqueOnNode, uniqueInPod = 12, 4
)

// A run is one start of a container, as its link tells of it.
type run struct {
	link
	pod *pod
	// goneAt is the step in which the link was found gone. Zero: it is there.
	goneAt uint64
	// seen says that its cgroup has been. announced says that an event has told of its start, and none of its exit.
	seen, announced bool
}

// A pod is the runs that have one UID.
type pod struct {
	name, namespace string
	runs            []*run
	// memberPath and memberID are those of any of its containers. The others' paths differ only in the id.
	memberPath, memberID string
	// followedAt is the latest step in which a daemon that sends events named one of its containers.
	followedAt uint64
	// strays are the ids of the containers that were seen since its latest link, and have none.
	strays map[string]bool
}

// pods is what the links have told. Only the step uses it.
type pods struct {
	env    *adapter.Env
	folder *filecache.Reader[*listing]
	taken  *listing
	// version rises whenever links have come or gone.
	version uint64

	runs  map[link]*run
	byID  map[string]*run
	byUID map[string]*pod
	// cut are the runs that byID lacks, and gone those that are waiting to be forgotten, the oldest first.
	cut, gone []*run
	// came and left are the runs whose events are still to be made.
	came, left []*run
}

func newPods(e *adapter.Env) *pods {
	folder := &linkFolder{env: e, dir: e.HostPath("/var/log/containers")}
	return &pods{
		env: e, folder: filecache.NewReader(e, kubelet.Orchestrator, folder.dir, folder.read),
		runs: map[link]*run{}, byID: map[string]*run{}, byUID: map[string]*pod{},
	}
}

// refresh takes in what has changed in the folder.
func (p *pods) refresh() {
	for len(p.gone) > 0 && p.env.Step > p.gone[0].goneAt+keptSteps {
		p.forget(p.gone[0])
		p.gone = p.gone[1:]
	}
	latest := p.folder.Latest()
	if latest == p.taken {
		return
	}
	present := make(map[link]bool, len(latest.links))
	for _, l := range slices.SortedFunc(maps.Values(latest.links), byRestarts) {
		if present[l] = true; p.runs[l] == nil {
			// Those of the first listing may have started at any time.
			if r := p.add(l); p.taken != nil {
				p.came = append(p.came, r)
			}
		}
	}
	for l, r := range p.runs {
		if !present[l] && r.goneAt == 0 {
			r.goneAt = p.env.Step
			p.gone, p.left = append(p.gone, r), append(p.left, r)
		}
	}
	p.taken = latest
	p.version++
}

func byRestarts(a, b link) int {
	return cmp.Or(cmp.Compare(a.restarts.Value, b.restarts.Value), cmp.Compare(a.id, b.id))
}

func (p *pods) add(l link) *run {
	r := &run{link: l, pod: p.byUID[l.podUID]}
	if r.pod == nil {
		r.pod = &pod{name: l.Pod, namespace: l.Namespace, strays: map[string]bool{}}
	}
	if l.podUID != "" {
		p.byUID[l.podUID] = r.pod
	}
	p.runs[l], r.pod.runs = r, append(r.pod.runs, r)
	if l.isCut() {
		p.cut = append(p.cut, r)
	} else {
		p.byID[l.id] = r
	}
	return r
}

func (p *pods) forget(r *run) {
	isIt := func(other *run) bool { return other == r }
	delete(p.runs, r.link)
	delete(p.byID, r.id)
	p.cut = slices.DeleteFunc(p.cut, isIt)
	if r.pod.runs = slices.DeleteFunc(r.pod.runs, isIt); len(r.pod.runs) == 0 {
		delete(p.byUID, r.podUID)
	}
	p.version++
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
