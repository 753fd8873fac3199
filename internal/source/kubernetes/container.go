package kubernetes

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/kubeapi"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A container is one cgroup of a pod, and what the links and the API say of it. It keeps its names when they go.
type container struct {
	cgroup     *cgrouptree.Cgroup
	id, podUID string

	// member has no pod while nothing names it, and no container while only its pod is known.
	member kubelet.Member
	// restarts is known only for the latest run, so that a container's count has one series.
	restarts   procfs.Maybe[uint64]
	restartsID string
	// run is nil until something has told of this very id.
	run *run
	pod *pod
	// version is that of the pods when it was last looked up.
	version uint64
}

// lookUp brings c up to date with the pods.
func (p *pods) lookUp(c *container) {
	p.refresh()
	if c.version != p.version {
		p.name(c)
	}
	if c.pod.seenAt != p.env.Step {
		c.pod.seenAt, c.pod.cgroups = p.env.Step, 0
	}
	c.pod.cgroups++
	if c.run != nil {
		c.run.seenAt, c.run.seen = p.env.Step, p.now
	}
}

func (p *pods) name(c *container) {
	c.version, c.restarts = p.version, procfs.Maybe[uint64]{}
	c.run = cmp.Or(p.runOf(c.id, c.podUID), c.run)
	if c.run != nil {
		c.pod, c.member = c.run.pod, c.run.Member
		if c.pod.latest(c.member.Container) == c.run {
			c.restarts, c.restartsID = c.run.restarts, c.pod.idOf(c.member.Container)
		}
		return
	}
	// It is a sandbox, a container that is still starting, or one that failed to.
	c.pod = p.pod(c.podUID, true)
	sandbox := c.member.Sandbox || (c.pod.name != "" || p.taken != nil) && p.sandboxBeside(c) == c.id
	c.member = kubelet.Member{Pod: c.pod.name, Namespace: c.pod.namespace, Sandbox: sandbox}
	if !sandbox {
		c.member.Container = c.pod.likelyContainer(c.id)
	}
}

// addAPI gives a target that has its pod's names what only the API server knows.
func (p *pods) addAPI(t *workload.Target, one *pod) {
	if p.api == nil {
		return
	}
	if one.api == nil {
		t.Provisional, t.Source = true, cmp.Or(t.Source, kubeapi.Source)
		return
	}
	t.Appname, t.OwnerKind, t.Source = cmp.Or(one.api.Owner.Name, one.name), one.api.Owner.Kind, kubeapi.Source
	t.Provisional = t.Provisional || one.api.OwnerUnknown
	for i := range one.api.Containers {
		if c := &one.api.Containers[i]; c.Name == t.Entrypoint {
			t.Image, t.CPURequest, t.MemoryRequest = cmp.Or(t.Image, c.Image), c.CPURequest, c.MemoryRequest
		}
	}
}

// target names a container of a pod that may have no cgroup.
func (p *pods) target(one *pod, container, id string) workload.Target {
	t := workload.Target{ID: id, Kind: workload.Container, Cgroup: one.placeOf(id)}
	kubelet.Member{Pod: one.name, Namespace: one.namespace, Container: container}.Name(&t)
	p.addAPI(&t, one)
	return t
}

// sandboxBeside returns the id of the pod's oldest cgroup that has no link. The kernel gives cgroups rising inode numbers.
func (p *pods) sandboxBeside(c *container) (sandbox string) {
	dir := p.env.Paths.Cgroup + c.cgroup.Parent.Path
	entries, _ := os.ReadDir(dir) // A pod that has gone has no sandbox.
	var oldest uint64
	for _, entry := range entries {
		id, ok := containerID(entry.Name())
		if !ok || podUID(c.cgroup.Parent.Name, entry.Name()) != c.podUID || p.runOf(id, c.podUID) != nil {
			continue
		}
		var st unix.Stat_t
		if unix.Lstat(filepath.Join(dir, entry.Name()), &st) == nil && (sandbox == "" || st.Ino < oldest) {
			sandbox, oldest = id, st.Ino
		}
	}
	return sandbox
}

// idOf names a container through all its runs.
func (p *pod) idOf(container string) string {
	return p.uid + "." + container
}

// placeOf returns the cgroup that a container of the pod has or had, if any of them has been seen.
func (p *pod) placeOf(id string) string {
	if p.memberPath == "" {
		return ""
	}
	return strings.Replace(p.memberPath, p.memberID, id, 1)
}
