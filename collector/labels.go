package collector

import (
	"slices"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A scheme is a choice of labels that stand for a workload.
type scheme int

const (
	shortScheme scheme = iota
	eruScheme
	infoScheme
	cadvisorScheme
	schemeCount
)

// Each list is in the order of the names.
var (
	schemeLabels = [schemeCount][]string{
		shortScheme:    {"appname", "containerID", "entrypoint"},
		eruScheme:      {"appname", "containerID", "entrypoint", "hostname", "labels", "orchestrator"},
		infoScheme:     {"appname", "cgroup", "containerID", "entrypoint", "hostname", "image", "kind", "labels", "name", "namespace", "network", "orchestrator"},
		cadvisorScheme: {"id", "image", "name"},
	}
	appLabels = []string{"appname", "entrypoint", "orchestrator"}
)

// A labelSet is in the order of the names, and never changes.
type labelSet []*dto.LabelPair

func newPair(name *string, value string) *dto.LabelPair {
	p := &struct {
		pair  dto.LabelPair
		value string
	}{value: text.Valid(value)}
	p.pair.Name, p.pair.Value = name, &p.value
	return &p.pair
}

func newLabelSet(names []string, values ...string) labelSet {
	set := make(labelSet, len(names))
	for i := range names {
		set[i] = newPair(&names[i], values[i])
	}
	return set
}

// pick returns the pairs of some names, shared with s.
func (s labelSet) pick(names []string) labelSet {
	return slices.Clone(slices.DeleteFunc(slices.Clone(s), func(p *dto.LabelPair) bool { return !slices.Contains(names, p.GetName()) }))
}

func comparePairs(a, b *dto.LabelPair) int {
	return strings.Compare(a.GetName(), b.GetName())
}

// labelKey is all that a workload's labels depend on.
type labelKey struct {
	target            *workload.Target
	network, hostname string
}

func (c *labelCache) workloadLabels(key labelKey) *[schemeCount]labelSet {
	t := key.target
	own := make([]string, len(t.Labels))
	for i, label := range t.Labels {
		own[i] = label.Key + "=" + label.Value
	}
	info := newLabelSet(schemeLabels[infoScheme], t.Appname, t.Cgroup, t.ID, t.Entrypoint, strings.ReplaceAll(key.hostname, ".", "-"),
		t.Image, string(t.Kind), strings.Join(own, ","), t.Name, t.Namespace, key.network, t.Orchestrator)
	sets := &[schemeCount]labelSet{shortScheme: info.pick(schemeLabels[shortScheme]), eruScheme: info.pick(schemeLabels[eruScheme]), infoScheme: info}
	if slices.Contains(c.signals, workload.CAdvisorSignal) {
		sets[cadvisorScheme] = cadvisorLabels(t)
	}
	return sets
}

// labelCache keeps the label sets of the last snapshot scraped, most of which serve for the next too.
type labelCache struct {
	signals []workload.Signal
	mu      sync.Mutex
	last    snapshotLabels
}

// snapshotLabels has an entry for each workload and app of a snapshot, in their order.
type snapshotLabels struct {
	workloads []cached[labelKey, *[schemeCount]labelSet]
	apps      []cached[workload.App, *labelSet]
}

type cached[K comparable, V any] struct {
	key  K
	sets V
}

func (c *labelCache) of(snapshot *workload.Snapshot) snapshotLabels {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last.workloads = refresh(c.last.workloads, len(snapshot.Workloads), func(i int) labelKey {
		return labelKey{target: snapshot.Workloads[i].Target, network: snapshot.Workloads[i].Network, hostname: snapshot.Node.Hostname}
	}, c.workloadLabels)
	c.last.apps = refresh(c.last.apps, len(snapshot.Apps), func(i int) workload.App { return snapshot.Apps[i].App }, func(app workload.App) *labelSet {
		return new(newLabelSet(appLabels, app.Appname, app.Entrypoint, app.Orchestrator))
	})
	return c.last
}

// refresh returns entries for count keys, building only those that old lacks. It leaves old as it is, since a
// scrape may be using it.
func refresh[K comparable, V any](old []cached[K, V], count int, key func(int) K, build func(K) V) []cached[K, V] {
	same := len(old) == count
	for i := 0; same && i < count; i++ {
		same = old[i].key == key(i)
	}
	if same {
		return old
	}
	known := make(map[K]V, len(old))
	for _, entry := range old {
		known[entry.key] = entry.sets
	}
	entries := make([]cached[K, V], count)
	for i := range entries {
		k := key(i)
		sets, found := known[k]
		if !found {
			sets = build(k)
		}
		entries[i] = cached[K, V]{key: k, sets: sets}
	}
	return entries
}
