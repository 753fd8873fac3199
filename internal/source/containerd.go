package source

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	containers "github.com/containerd/containerd/api/services/containers/v1"

	"github.com/workloadexporter/workload_exporter/workload"
)

// containerd places the containers of every namespace but Docker's. Without the daemon it knows only Eru's and
// nerdctl's by their paths. Its registry is by containerdKey.
type containerd struct {
	env   *env
	known *registry
}

func containerdKey(namespace, id string) string {
	return namespace + "/" + id
}

func newContainerd(e *env) *containerd {
	d := &containerd{env: e}
	d.known = newRegistry(e, newDaemon(e, "containerd", e.ContainerdSocket, d.session))
	return d
}

func (d *containerd) connection() *daemon           { return d.known.daemon }
func (d *containerd) status() workload.SourceStatus { return d.known.status() }

func (d *containerd) match(c *cgroup) *claim {
	if namespace := d.env.EruNamespace; namespace != "" && c.parent.path == "/"+namespace {
		target := workload.Target{App: eruApp(c.name), ID: c.name, Kind: workload.Container, Name: c.name, Namespace: namespace}
		return &claim{target: target, name: d.known.inquire(containerdKey(namespace, c.name)).name}
	}
	if id, ok := containerID(c.name, "nerdctl-"); ok {
		// The path does not tell the namespace, so the answer comes through place.
		return &claim{target: unnamed(byContainerd, id), name: d.known.inquire(containerdKey("", id)).name}
	}
	return nil
}

func (d *containerd) place(c *cgroup, t *workload.Target) bool {
	known := d.known.at(c)
	if known != nil {
		*t = known.Target
	}
	return known != nil
}

// ociSpec is what is needed of a container's runtime spec. The rest holds secrets.
type ociSpec struct {
	Linux struct {
		CgroupsPath string
	}
	Annotations struct {
		Pod       string `json:"io.kubernetes.cri.sandbox-name"`
		Namespace string `json:"io.kubernetes.cri.sandbox-namespace"`
		Container string `json:"io.kubernetes.cri.container-name"`
	}
}

// describe returns a container with no places if its spec does not say where its cgroup is.
func (d *containerd) describe(namespace string, record *containers.Container) *container {
	var spec ociSpec
	_ = json.Unmarshal(record.GetSpec().GetValue(), &spec) // Its task can still tell the place.

	id, labels := record.GetID(), record.GetLabels()
	name := cmp.Or(labels["nerdctl/name"], id)
	t := workload.Target{
		App: workload.App{Appname: name, Orchestrator: byContainerd},
		ID:  id, Kind: workload.Container, Name: name, Image: record.GetImage(), Namespace: namespace,
	}
	member := podMemberOf(labels)
	if member.pod == "" {
		// The pod was not made by a kubelet.
		member.pod, member.namespace, member.container = spec.Annotations.Pod, spec.Annotations.Namespace, spec.Annotations.Container
	}
	if namespace == d.env.EruNamespace && labels["ERU"] == "1" {
		t.App = eruApp(id)
	} else if member.pod != "" {
		member.name(&t)
	}
	d.env.setLabels(&t, labels)
	return &container{Target: t, places: placesOf(spec.Linux.CgroupsPath)}
}

// placesOf returns where a runtime makes the cgroup for a spec's cgroupsPath. A relative place can be anywhere.
func placesOf(cgroupsPath string) []string {
	if parts := strings.Split(cgroupsPath, ":"); len(parts) == 3 && !strings.Contains(cgroupsPath, "/") {
		// SLICE:PREFIX:NAME is for systemd. A runtime that does not use it takes that for a relative path.
		return []string{slicePath(cmp.Or(parts[0], "system.slice")) + "/" + parts[1] + "-" + parts[2] + ".scope", cgroupsPath}
	}
	if clean := path.Clean(cgroupsPath); clean != "/" && clean != "." && !strings.HasPrefix(clean, "..") {
		return []string{clean}
	}
	return nil
}

// slicePath expands a-b.slice to /a.slice/a-b.slice.
func slicePath(slice string) string {
	name := strings.TrimSuffix(slice, ".slice")
	if name == "-" || len(name) > 255 {
		return ""
	}
	var expanded strings.Builder
	for i, char := range name + "-" {
		if char == '-' {
			expanded.WriteString("/" + name[:i] + ".slice")
		}
	}
	return expanded.String()
}

// placeOfProcess reads /proc/PID/cgroup of a container's first process.
func placeOfProcess(cgroupFile, id string) []string {
	for line := range strings.Lines(cgroupFile) {
		own, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "0::/")
		if !ok {
			continue
		}
		// From inside another cgroup namespace, the path climbs to a common ancestor that it does not name.
		parts := strings.Split(own, "/")
		root := "/"
		for len(parts) > 0 && parts[0] == ".." {
			parts, root = parts[1:], ""
		}
		// The process may have moved to a child, such as an init system's init.scope.
		for i, part := range slices.Backward(parts) {
			if part == id || strings.HasSuffix(part, "-"+id+".scope") {
				parts = parts[:i+1]
				break
			}
		}
		return placesOf(root + strings.Join(parts, "/"))
	}
	return nil
}
