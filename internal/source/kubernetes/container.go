package kubernetes

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/kubelet"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// maxStrays bounds what a container that never starts can pile up.
const maxStrays = 64

// A container is one cgroup of a pod, and what the links say of it. It keeps its names when they go.
type container struct {
	cgroup     *cgrouptree.Cgroup
	id, podUID string

	// member has no pod while nothing names it, and no container while only its pod is known.
	member   kubelet.Member
	restarts procfs.Maybe[uint64]
	linked   bool
	pod      *pod
	// version is that of the pods when it was last looked up.
	version uint64
}

// lookUp brings c up to date with the links.
func (p *pods) lookUp(c *container) {
	p.refresh()
	if c.version == p.version {
		return
	}
	c.version = p.version
	if r := p.runOf(c.id, c.podUID); r != nil {
		r.seen, c.linked, c.pod, c.member, c.restarts = true, true, r.pod, r.Member, r.restarts
	} else if c.pod = p.byUID[c.podUID]; c.pod != nil && !c.linked && !c.member.Sandbox {
		p.nameUnlinked(c)
	}
	if c.pod != nil {
		c.pod.memberPath, c.pod.memberID = c.cgroup.Path, c.id
	}
}

// nameUnlinked is for a sandbox, a container that is still starting, and one that failed to.
func (p *pods) nameUnlinked(c *container) {
	isNew := c.member.Pod == ""
	c.member = kubelet.Member{Pod: c.pod.name, Namespace: c.pod.namespace}
	if c.member.Sandbox = p.sandboxBeside(c) == c.id; c.member.Sandbox {
		return
	}
	c.member.Container = c.pod.likelyContainer(c.id)
	if isNew && len(c.pod.strays) < maxStrays {
		c.pod.strays[c.id] = true
	}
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

// placeOf returns the cgroup that a container of the pod has or had, if any of them has been seen.
func (p *pod) placeOf(id string) string {
	if p.memberPath == "" {
		return ""
	}
	return strings.Replace(p.memberPath, p.memberID, id, 1)
}
