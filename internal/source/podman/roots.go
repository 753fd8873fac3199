package podman

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const rootGraphRoot, rootRunRoot = "/var/lib/containers/storage", "/run/containers/storage"

// storageConfig is what is needed of a storage.conf.
type storageConfig struct {
	GraphRoot, RunRoot  string
	RootlessStoragePath string `toml:"rootless_storage_path"`
}

func parseConfig(file filecache.File) (storageConfig, error) {
	var config struct{ Storage storageConfig }
	err := toml.Unmarshal(file.Data, &config)
	return config.Storage, err
}

// A rootFinder says where one user's Podman keeps its files: what lasts in a graph root, and the rest in a run root.
type rootFinder struct {
	env *adapter.Env
	uid string
	// home is empty until it has been looked up, and name is the user's.
	home, name string
	configs    map[string]*filecache.Parsed[storageConfig]
}

// find returns host paths. The default follows a configured root, as Podman stays with the one that it first used.
func (f *rootFinder) find() (graphRoots, runRoots []string, _ error) {
	system, ok := f.config("/etc/containers/storage.conf")
	if !ok {
		system, _ = f.config("/usr/share/containers/storage.conf")
	}
	if f.uid == dockerapi.RootUID {
		return f.expand(system.GraphRoot, rootGraphRoot), f.expand(system.RunRoot, rootRunRoot), nil
	}
	if f.home == "" {
		if err := f.lookUpUser(); err != nil {
			return nil, nil, err
		}
	}
	own, _ := f.config(f.home + "/.config/containers/storage.conf")
	graphRoot := cmp.Or(own.GraphRoot, own.RootlessStoragePath, system.RootlessStoragePath)
	return f.expand(graphRoot, "$HOME/.local/share/containers/storage"), f.expand(own.RunRoot, "$XDG_RUNTIME_DIR/containers"), nil
}

func (f *rootFinder) config(name string) (_ storageConfig, exists bool) {
	parser := filecache.Parser[storageConfig]{Env: f.env, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: parseConfig}
	if f.configs[name] = parser.Reload(f.env.HostPath(name), f.configs[name]); f.configs[name] == nil {
		return storageConfig{}, false
	}
	return f.configs[name].Value, true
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
