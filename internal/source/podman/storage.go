package podman

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
)

// newStorage returns the containers in one user's storage, by id.
func newStorage(e *adapter.Env, uid string) *filecache.TargetCache {
	files := filecache.NewFiles(e, orchestrator, limits.MaxStorageBytes, parseStorage)
	shown := "~/.local/share/containers of user " + uid
	var root string
	if uid == rootUID {
		root = e.HostPath("/var/lib/containers/storage")
		shown = root
	}
	return filecache.New(e, orchestrator, shown, func() (filecache.Targets, error) {
		if root == "" {
			home, err := homeOf(e.HostPath("/etc/passwd"), uid)
			if err != nil {
				return nil, err
			}
			root = e.HostPath(filepath.Join(home, ".local/share/containers/storage"))
		}
		var paths []string
		for _, driver := range []string{"overlay", "vfs", "btrfs", "zfs"} {
			dir := filepath.Join(root, driver+"-containers")
			paths = append(paths, dir+"/containers.json", dir+"/volatile-containers.json")
		}
		entries, err := files.Load(paths)
		if files.Missing() {
			err = &fs.PathError{Op: "open", Path: paths[0], Err: fs.ErrNotExist}
		}
		return entries, err
	})
}

// homeOf reads the host's passwd file, which os/user cannot be pointed at.
func homeOf(passwd, uid string) (string, error) {
	data, err := filecache.ReadRegular(passwd, limits.MaxStorageBytes)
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

func parseStorage(file filecache.File) (filecache.Targets, error) {
	targets := filecache.Targets{}
	return targets, dockerapi.DecodeContainers(bytes.NewReader(file.Data), func(c *storedContainer) {
		name := c.Names[0]
		if !text.IsContainerID(c.ID) || name == "" {
			return
		}
		var metadata struct {
			Image string `json:"image-name"`
		}
		_ = json.Unmarshal([]byte(c.Metadata), &metadata) // The name is worth having without the image.
		t := adapter.Unnamed(orchestrator, c.ID)
		t.Appname, t.Name, t.Image, t.Sandbox = name, name, metadata.Image, isInfra(name)
		targets[c.ID] = &t
	}, func() {})
}

// isInfra knows the container that holds a pod's namespaces by the name that Podman gives it.
func isInfra(name string) bool {
	return strings.HasSuffix(name, "-infra")
}
