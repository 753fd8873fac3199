package podman

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const rootGraphRoot, rootRunRoot = "/var/lib/containers/storage", "/run/containers/storage"

// A rootFinder says where one user's Podman keeps its files: what lasts in a graph root, and the rest in a run root.
type rootFinder struct {
	env *adapter.Env
	uid string
	// home is empty until it has been looked up, and name is the user's.
	home, name string
	configs    configFiles
}

// find returns host paths. The default follows a configured root, as Podman stays with the one that it first used.
func (f *rootFinder) find() (graphRoots, runRoots []string, _ error) {
	graphRoot, runRoot := "$HOME/.local/share/containers/storage", "$XDG_RUNTIME_DIR/containers"
	switch {
	case f.uid == dockerapi.RootUID:
		f.name, f.home, graphRoot, runRoot = "root", "/root", rootGraphRoot, rootRunRoot
	case f.home == "":
		if err := f.lookUpUser(); err != nil {
			return nil, nil, err
		}
	}
	current, before6 := f.configs.load(f.home)
	return f.expand(current.GraphRoot, before6.GraphRoot, graphRoot), f.expand(current.RunRoot, before6.RunRoot, runRoot), nil
}

// expand fills in the variables that the user's session would have.
func (f *rootFinder) expand(roots ...string) (hostPaths []string) {
	variables := map[string]string{
		"HOME": f.home, "USER": f.name, "UID": f.uid, "XDG_DATA_HOME": f.home + "/.local/share", "XDG_RUNTIME_DIR": "/run/user/" + f.uid,
	}
	for _, root := range roots {
		if root = os.Expand(root, func(name string) string { return variables[name] }); path.IsAbs(root) {
			hostPaths = append(hostPaths, f.env.HostPath(path.Clean(root)))
		}
	}
	return slices.Compact(hostPaths)
}

// lookUpUser reads the host's passwd file, which os/user cannot be pointed at.
func (f *rootFinder) lookUpUser() error {
	passwd, err := f.env.Confine(f.env.HostPath("/etc/passwd"))
	if err != nil {
		return err
	}
	data, err := filecache.ReadRegular(passwd, limits.MaxStorageBytes)
	if err != nil {
		return fmt.Errorf("the home of user %s: %w", f.uid, err)
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == f.uid {
			f.name, f.home = fields[0], path.Clean("/"+fields[5])
			return nil
		}
	}
	return fmt.Errorf("user %s is not in %s", f.uid, passwd)
}
