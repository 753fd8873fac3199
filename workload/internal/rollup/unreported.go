package rollup

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/read"
)

const (
	// largestCount is how many cgroups of the rest are named.
	largestCount = 3
	// A search visits at most maxVisits cgroups. For every visitsPerStep of them, the next skips a step, up to maxSkipped.
	maxVisits     = 8192
	visitsPerStep = 32
	maxSkipped    = 7
	// maxVisitsPerUser leaves the rest to the system, whatever one user makes in their own subtree.
	maxVisitsPerUser = 512
)

// Unreported has the fields of the public type of that name, which says what they mean.
type Unreported struct {
	Cgroup, Glob string
	Cores        procfs.Maybe[float64]
	WorkingSet   procfs.Maybe[uint64]
}

// A Search finds the largest cgroups that no workload covers. It explains no failed read, since it gives only a hint.
type Search struct {
	tree    *Tree
	largest []Unreported
	// usage has the CPU time, by inode, of all that the search at searchedAt has found.
	usage      map[uint64]uint64
	searchedAt time.Duration
	due        uint64
}

// NewSearch returns a Search beside the workloads of tree.
func NewSearch(tree *Tree) *Search {
	return &Search{tree: tree}
}

// Largest comes after the tree's EndStep. isTarget tells the cgroups of workloads.
func (s *Search) Largest(isTarget func(cgroup string) bool) []Unreported {
	r := s.tree.reader
	if r.Step.Number < s.due {
		return slices.DeleteFunc(slices.Clone(s.largest), func(u Unreported) bool { return isTarget(u.Cgroup) })
	}
	now := r.Clock.Uptime()
	w := walk{Search: s, isTarget: isTarget, ceiling: maxVisits, elapsed: now - s.searchedAt, fresh: map[uint64]uint64{}}
	w.visit("/")
	if s.usage != nil { // The second search follows the first at once, since only it has rates.
		s.due = r.Step.Number + 1 + min(w.visits/visitsPerStep, maxSkipped)
	}
	cpus, memory := float64(max(1, r.Node.Stat.CPUs.Value)), float64(max(1, r.Node.Memory.Total.Value))
	share := func(u Unreported) float64 { return max(u.Cores.Value/cpus, float64(u.WorkingSet.Value)/memory) }
	slices.SortFunc(w.found, func(a, b Unreported) int {
		return cmp.Or(cmp.Compare(share(b), share(a)), strings.Compare(a.Cgroup, b.Cgroup))
	})
	s.largest, s.usage, s.searchedAt = slices.Clone(w.found[:min(len(w.found), largestCount)]), w.fresh, now
	return slices.Clone(s.largest)
}

// A walk is one search.
type walk struct {
	*Search
	isTarget func(cgroup string) bool
	elapsed  time.Duration
	// visits may reach ceiling.
	visits, ceiling uint64
	found           []Unreported
	fresh           map[uint64]uint64
}

// visit goes down to the cgroups that have the processes: to a login session, say, rather than user.slice.
func (w *walk) visit(cgroup string) {
	if w.visits >= w.ceiling || w.isTarget(cgroup) {
		return
	}
	w.visits++
	fs := w.tree.reader.FS
	switch a := w.tree.ancestors[cgroup]; {
	case cgroup == "/" || a != nil && a.heldAt == w.tree.reader.Step.Number:
		w.visitChildren(cgroup)
		return
	case a != nil && a.empty:
		return
	}
	c, err := fs.Cgroup(cgroup)
	if err != nil {
		return
	}
	defer c.Close()
	if populated, err := c.Populated(); err == nil && !populated {
		return
	}
	// A scope is one thing, whatever is inside it.
	if strings.HasSuffix(cgroup, ".scope") || fs.HasProcesses(cgroup) || !w.visitChildren(cgroup) {
		w.measure(cgroup, c)
	}
}

func (w *walk) visitChildren(cgroup string) (some bool) {
	if strings.HasPrefix(path.Base(cgroup), "user@") {
		outer := w.ceiling
		defer func() { w.ceiling = outer }()
		w.ceiling = min(outer, w.visits+maxVisitsPerUser)
	}
	children, _ := w.tree.reader.FS.Children(cgroup, maxListed)
	for _, child := range children {
		w.visit(child)
	}
	return len(children) > 0
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func (w *walk) measure(cgroup string, c *procfs.Cgroup) {
	var v read.Values
	if a := w.tree.ancestors[cgroup]; a != nil && isTopLevel(a.Path) {
		v = a.Values // The step has read it already.
	} else {
		v.CPU, _ = c.CPUStat()
		_ = read.MemoryUse(c, &v)
	}
	u := Unreported{Cgroup: cgroup, Glob: globEscaper.Replace(cgroup), WorkingSet: read.WorkingSet(v.MemoryCurrent, &v.MemoryStat)}
	if usage := v.CPU.Usage; usage.OK {
		if before, seen := w.usage[c.Inode()]; seen && usage.Value >= before && w.elapsed > 0 {
			u.Cores = procfs.Some(float64(usage.Value-before) / 1e6 / w.elapsed.Seconds())
		}
		w.fresh[c.Inode()] = usage.Value
	}
	if u.Cores.Value > 0 || u.WorkingSet.Value > 0 {
		w.found = append(w.found, u)
	}
}
