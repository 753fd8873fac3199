package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const rootUID = "0"

// podman claims libpod-ID.scope, libpod-ID and Quadlet's libpod-payload-ID. Its socket is often off and knows one
// user's containers only, so the names also come from each user's storage.
type podman struct {
	engine
	env *env
	// storages are by uid, and their entries by container id.
	storages map[string]*fileIndex
}

func newPodman(e *env) *podman {
	p := &podman{env: e, storages: map[string]*fileIndex{}}
	p.engine = engine{orchestrator: byPodman, places: func(id string) []string {
		return []string{"/machine.slice/libpod-" + id + ".scope", "/libpod_parent/libpod-" + id}
	}}
	p.known = newRegistry(e, newDaemon(e, "podman", e.PodmanSocket, p.session))
	return p
}

func (p *podman) connection() *daemon { return p.known.daemon }

func (p *podman) match(c *cgroup) *claim {
	id, ok := containerID(c.name, "libpod-", "libpod-payload-")
	if !ok {
		return nil
	}
	uid := cmp.Or(managerUID(c), numberAbove(c, "user-", ".slice"), rootUID)
	daemon := p.known.inquire(id)
	var stored workload.Target
	return &claim{target: unnamed(byPodman, id), name: func(t *workload.Target) {
		if daemon.answer(t) && (p.known.get(id) == nil || p.known.daemon.isUp()) {
			return
		}
		if uid == rootUID && p.known.daemon.isUp() {
			if daemon.ask(t); t.Pending {
				return
			}
		}
		if found, ok := p.storage(uid).get(id); ok {
			stored = *found
		}
		// What the socket said before it went off is richer, and holds until a rename.
		if stored.ID != "" && stored.Name != t.Name {
			*t = stored
		}
	}}
}

// status is that of the storages that workloads need or, without any, the socket's.
func (p *podman) status() workload.SourceStatus {
	maps.DeleteFunc(p.storages, func(_ string, s *fileIndex) bool { return !s.needed() && s.inFlight == nil })
	if len(p.storages) == 0 {
		return p.known.status()
	}
	for _, uid := range slices.Sorted(maps.Keys(p.storages)) {
		if status := p.storages[uid].status(); status.State == workload.SourceDown {
			return status
		}
	}
	return up
}

func (p *podman) storage(uid string) *fileIndex {
	if s := p.storages[uid]; s != nil {
		return s
	}
	files := &stateFiles{env: p.env, source: "podman", maxBytes: maxStorageBytes, parse: parsePodmanStorage}
	s := &fileIndex{env: p.env, source: "podman", dir: "~/.local/share/containers of user " + uid}
	var root string
	if uid == rootUID {
		root = p.env.hostPath("/var/lib/containers/storage")
		s.dir = root
	}
	s.read = func() (fileEntries, error) {
		if root == "" {
			home, err := homeOf(p.env.hostPath("/etc/passwd"), uid)
			if err != nil {
				return nil, err
			}
			root = p.env.hostPath(filepath.Join(home, ".local/share/containers/storage"))
		}
		var paths []string
		for _, driver := range []string{"overlay", "vfs", "btrfs", "zfs"} {
			dir := filepath.Join(root, driver+"-containers")
			paths = append(paths, dir+"/containers.json", dir+"/volatile-containers.json")
		}
		entries, err := files.load(paths)
		if len(files.parsed) == 0 {
			err = &fs.PathError{Op: "open", Path: paths[0], Err: fs.ErrNotExist}
		}
		return entries, err
	}
	p.storages[uid] = s
	return s
}

// homeOf reads the host's passwd file, which os/user cannot be pointed at.
func homeOf(passwd, uid string) (string, error) {
	data, err := readRegular(passwd, maxStorageBytes)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == uid {
			return filepath.Clean("/" + fields[5]), nil
		}
	}
	return "", fmt.Errorf("user %s is not in %s", uid, passwd)
}

type storedContainer struct {
	ID    string
	Names [1]string
	// Metadata is JSON inside a string.
	Metadata string
}

func parsePodmanStorage(file stateFile) (fileEntries, error) {
	targets := fileEntries{}
	return targets, decodeContainers(bytes.NewReader(file.data), func(c *storedContainer) {
		name := c.Names[0]
		if !text.IsContainerID(c.ID) || name == "" {
			return
		}
		var metadata struct {
			Image string `json:"image-name"`
		}
		_ = json.Unmarshal([]byte(c.Metadata), &metadata) // The name is worth having without the image.
		t := unnamed(byPodman, c.ID)
		t.Appname, t.Name, t.Image, t.Sandbox = name, name, metadata.Image, isPodmanInfra(name)
		targets[c.ID] = &t
	})
}

// isPodmanInfra knows the container that holds a pod's namespaces by the name that Podman gives it.
func isPodmanInfra(name string) bool {
	return strings.HasSuffix(name, "-infra")
}
