package podman

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const (
	vendorConfigDir, adminConfigDir = "/usr/share/containers", "/etc/containers"
	// maxDropIns bounds what the files in a user's home can cost.
	maxDropIns = 64
)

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

// configFiles reads one user's storage configuration, and parses only the files that have changed.
type configFiles struct {
	env              *adapter.Env
	uid              string
	latest, previous map[string]*filecache.Parsed[storageConfig]
}

// load returns what Podman 6 makes of the files, as containers-config(5) has it, and what earlier versions do. No file
// says which is installed.
func (f *configFiles) load(home string) (current, before6 storageConfig) {
	f.previous, f.latest = f.latest, map[string]*filecache.Parsed[storageConfig]{}
	userDir := home + "/.config/containers"
	system := cmp.Or(f.file(adminConfigDir+"/storage.conf"), f.file(vendorConfigDir+"/storage.conf"), &storageConfig{})
	own := f.file(userDir + "/storage.conf")

	current = *cmp.Or(own, system)
	for _, name := range f.dropIns(userDir) {
		if c := f.file(name); c != nil {
			current = storageConfig{
				cmp.Or(c.GraphRoot, current.GraphRoot), cmp.Or(c.RunRoot, current.RunRoot), cmp.Or(c.RootlessStoragePath, current.RootlessStoragePath),
			}
		}
	}
	if f.uid == dockerapi.RootUID {
		return current, *system
	}
	// The roots in the system's main file are root's.
	if own == nil && current.GraphRoot == system.GraphRoot {
		current.GraphRoot = ""
	}
	if own == nil && current.RunRoot == system.RunRoot {
		current.RunRoot = ""
	}
	current.GraphRoot = cmp.Or(current.GraphRoot, current.RootlessStoragePath)
	before6 = *cmp.Or(own, &storageConfig{})
	before6.GraphRoot = cmp.Or(before6.GraphRoot, before6.RootlessStoragePath, system.RootlessStoragePath)
	return current, before6
}

// dropIns are in the order of their names. Each hides its namesakes in the folders before its own.
func (f *configFiles) dropIns(userDir string) (paths []string) {
	folders := []string{"/storage.conf.d/", "/storage.rootless.conf.d/", "/storage.rootless.conf.d/" + f.uid + "/"}
	if f.uid == dockerapi.RootUID {
		folders = []string{"/storage.conf.d/", "/storage.rootful.conf.d/"}
	}
	byName := map[string]string{}
	for _, dir := range []string{vendorConfigDir, adminConfigDir, userDir} {
		for _, folder := range folders {
			names, _ := filecache.ListNames(f.env, f.env.HostPath(dir+folder)) // Most do not exist.
			for _, name := range names {
				if strings.HasSuffix(name, ".conf") {
					byName[name] = dir + folder + name
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		paths = append(paths, byName[name])
	}
	return paths[max(0, len(paths)-maxDropIns):]
}

// file returns nil if there is none, and no settings for one that is broken.
func (f *configFiles) file(name string) *storageConfig {
	parser := filecache.Parser[storageConfig]{Env: f.env, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: parseConfig}
	parsed := parser.Reload(f.env.HostPath(name), f.previous[name])
	if parsed == nil {
		return nil
	}
	f.latest[name] = parsed
	return &parsed.Value
}
