package containerd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const configDir = "/etc/containerd"

// packagedSockets are those of the distributions that bring their own containerd.
var packagedSockets = []string{
	"/run/k3s/containerd/containerd.sock", // RKE2's too.
	"/run/k0s/containerd.sock",
	"/var/snap/microk8s/common/run/containerd.sock",
}

// config is what is needed of config.toml. Version 4 has moved the address into a plugin.
type config struct {
	Root    string
	Imports []string
	GRPC    listener
	Plugins struct {
		GRPC listener `toml:"io.containerd.server.v1.grpc"`
	}
}

type listener struct {
	Address string
}

func (c config) address() string {
	return strings.TrimPrefix(cmp.Or(c.Plugins.GRPC.Address, c.GRPC.Address), "unix://")
}

// configFiles reads the node's own containerd's configuration.
type configFiles struct {
	env *adapter.Env
	// files are those of the latest load.
	files map[string]*filecache.Parsed[config]
}

// load returns the main file, and then those that it imports.
func (s *configFiles) load() []config {
	parser := filecache.Parser[config]{Env: s.env, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: func(f filecache.File) (c config, err error) {
		err = toml.Unmarshal(f.Data, &c)
		return c, err
	}}
	files := map[string]*filecache.Parsed[config]{}
	read := func(name string) config {
		files[name] = parser.Reload(s.env.HostPath(name), cmp.Or(files[name], s.files[name]))
		if files[name] == nil {
			return config{}
		}
		return files[name].Value
	}
	configs := []config{read(configDir + "/config.toml")}
	for _, pattern := range configs[0].Imports {
		for _, name := range s.expand(pattern) {
			configs = append(configs, read(name))
		}
	}
	s.files = files
	return configs
}

// candidates lists where containerd may listen.
func (s *configFiles) candidates() []string {
	sockets := slices.Clone(packagedSockets)
	for _, c := range s.load() {
		if path.IsAbs(c.address()) {
			sockets = append(sockets, c.address())
		}
	}
	for i, socket := range sockets {
		sockets[i] = s.env.HostPath(path.Clean(socket))
	}
	return sockets
}

// expand returns the files that an import names, such as conf.d/*.toml.
func (s *configFiles) expand(pattern string) (files []string) {
	if !path.IsAbs(pattern) {
		pattern = configDir + "/" + pattern
	}
	dir, wanted := path.Split(path.Clean(pattern))
	names, _ := filecache.ListNames(s.env, s.env.HostPath(dir)) // containerd does not mind a missing folder either.
	slices.Sort(names)
	for _, name := range names {
		if ok, _ := path.Match(wanted, name); ok {
			files = append(files, dir+name)
		}
	}
	return files
}
