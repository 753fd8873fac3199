package eru

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Runtime places the process pods and VMs that Eru describes in meta files.
var Runtime = adapter.Runtime{
	Name: "eru", Orchestrators: []string{Orchestrator}, Settings: []*adapter.Setting{MetaDir, Namespace},
	New: func(e *adapter.Env) adapter.Adapter {
		m := &metaDir{env: e, dir: e.Settings.Get(MetaDir), cocoon: cocoonOf(e)}
		m.byCgroup = filecache.OfDir(e, "eru", m.dir, ".json", m.parse)
		return adapter.Adapter{Place: m.place, Status: m.status}
	},
}

type metaDir struct {
	env      *adapter.Env
	dir      string
	byCgroup *filecache.TargetCache
	cocoon   *cocoon
}

func (m *metaDir) place(c *cgrouptree.Cgroup, _ *adapter.Claim, t *workload.Target) bool {
	if m.dir == "" {
		return false
	}
	described, ok := m.byCgroup.Get(c.Path)
	if ok {
		*t = *described
		t.Stopped = t.Kind == workload.VM && m.cocoon.stopped(t.ID)
	}
	return ok
}

func (m *metaDir) status() workload.SourceStatus {
	if m.dir == "" {
		return adapter.Absent("no meta directory is set")
	}
	m.byCgroup.Refresh()
	if errors.Is(m.byCgroup.Err(), fs.ErrNotExist) {
		return adapter.Absent(m.byCgroup.Err().Error())
	}
	return m.byCgroup.Status()
}

type metaFile struct {
	ID         string            `json:"id"`
	Kind       workload.Kind     `json:"kind"`
	Appname    string            `json:"appname"`
	Entrypoint string            `json:"entrypoint"`
	Labels     map[string]string `json:"labels"`
	Cgroup     string            `json:"cgroup"`
	NetnsPID   int               `json:"netns_pid"`
	Iface      string            `json:"iface"`
}

func (m *metaDir) parse(file filecache.File) (filecache.Targets, error) {
	var meta metaFile
	if err := json.Unmarshal(file.Data, &meta); err != nil {
		return nil, err
	}
	below, inside := cgrouptree.Between(path.Clean(meta.Cgroup), "/sys/fs/cgroup/", "")
	switch {
	case meta.ID == "":
		return nil, errors.New("id is missing")
	case meta.Kind != workload.Process && meta.Kind != workload.VM:
		return nil, fmt.Errorf("kind is %.64q, not process or vm", meta.Kind)
	case !inside:
		return nil, fmt.Errorf("cgroup %.256q is not below /sys/fs/cgroup", meta.Cgroup)
	case meta.NetnsPID < 0:
		return nil, fmt.Errorf("netns_pid %d is negative", meta.NetnsPID)
	case meta.Iface != "" && !adapter.IsInterfaceName(meta.Iface):
		return nil, fmt.Errorf("iface %.64q is not an interface name", meta.Iface)
	}

	t := &workload.Target{
		App: workload.App{Appname: meta.Appname, Entrypoint: meta.Entrypoint, Orchestrator: Orchestrator},
		ID:  meta.ID, Kind: meta.Kind,
	}
	m.env.SetEruLabels(t, meta.Labels)
	if meta.Kind == workload.VM && (meta.NetnsPID == 0 || meta.Iface == "") {
		// Without its tap, the other interfaces of the VMM's namespace would pass for the guest's.
		t.Unbooted = true
	} else {
		t.Mirrored = meta.Kind == workload.VM
		if meta.NetnsPID != 0 {
			t.PID, t.PIDTime = meta.NetnsPID, file.Modified
		}
		if meta.Iface != "" {
			t.Interfaces = []string{meta.Iface}
		}
	}
	return filecache.Targets{"/" + below: t}, nil
}
