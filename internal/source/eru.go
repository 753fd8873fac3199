package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// eruApp splits the name of an Eru container, APPNAME_ENTRYPOINT_IDENT. Only the appname may hold underscores.
func eruApp(name string) workload.App {
	app := workload.App{Appname: name, Orchestrator: byEru}
	if parts := strings.Split(name, "_"); len(parts) >= 3 {
		app.Appname, app.Entrypoint = strings.Join(parts[:len(parts)-2], "_"), parts[len(parts)-2]
	}
	return app
}

// eruMeta places the process pods and VMs that Eru describes in meta files.
type eruMeta struct {
	env      *env
	byCgroup *fileIndex
	cocoon   *cocoon
}

func newEruMeta(e *env, cocoon *cocoon) *eruMeta {
	m := &eruMeta{env: e, cocoon: cocoon}
	m.byCgroup = newDirIndex(e, "eru", e.EruMetaDir, ".json", m.parse)
	return m
}

func (*eruMeta) match(*cgroup) *claim { return nil }

func (m *eruMeta) place(c *cgroup, t *workload.Target) bool {
	if m.env.EruMetaDir == "" {
		return false
	}
	described, ok := m.byCgroup.get(c.path)
	if ok {
		*t = *described
		t.Stopped = t.Kind == workload.VM && m.cocoon.stopped(t.ID)
	}
	return ok
}

func (m *eruMeta) status() workload.SourceStatus {
	if m.env.EruMetaDir == "" {
		return absent("no meta directory is set")
	}
	m.byCgroup.refresh()
	if errors.Is(m.byCgroup.last.err, fs.ErrNotExist) {
		return absent(m.byCgroup.last.err.Error())
	}
	return m.byCgroup.status()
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

func (m *eruMeta) parse(file stateFile) (fileEntries, error) {
	var meta metaFile
	if err := json.Unmarshal(file.data, &meta); err != nil {
		return nil, err
	}
	below, inside := between(path.Clean(meta.Cgroup), "/sys/fs/cgroup/", "")
	switch {
	case meta.ID == "":
		return nil, errors.New("id is missing")
	case meta.Kind != workload.Process && meta.Kind != workload.VM:
		return nil, fmt.Errorf("kind is %.64q, not process or vm", meta.Kind)
	case !inside:
		return nil, fmt.Errorf("cgroup %.256q is not below /sys/fs/cgroup", meta.Cgroup)
	case meta.NetnsPID < 0:
		return nil, fmt.Errorf("netns_pid %d is negative", meta.NetnsPID)
	case meta.Iface != "" && !isInterfaceName(meta.Iface):
		return nil, fmt.Errorf("iface %.64q is not an interface name", meta.Iface)
	}

	t := &workload.Target{
		App: workload.App{Appname: meta.Appname, Entrypoint: meta.Entrypoint, Orchestrator: byEru},
		ID:  meta.ID, Kind: meta.Kind,
	}
	m.env.setLabels(t, meta.Labels)
	if meta.Kind == workload.VM && (meta.NetnsPID == 0 || meta.Iface == "") {
		// Without its tap, the other interfaces of the VMM's namespace would pass for the guest's.
		t.Unbooted = true
	} else {
		t.Mirrored = meta.Kind == workload.VM
		if meta.NetnsPID != 0 {
			t.PID, t.PIDTime = meta.NetnsPID, file.modified
		}
		if meta.Iface != "" {
			t.Interfaces = []string{meta.Iface}
		}
	}
	return fileEntries{"/" + below: t}, nil
}

// isInterfaceName keeps out what would be another path under /sys/class/net.
func isInterfaceName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
