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
	Imports []string
	GRPC    listener
	Plugins struct {
		GRPC listener `toml:"io.containerd.server.v1.grpc"`
	}
}

type listener struct {
	Address string
}

// A socketSearch lists where containerd may listen.
type socketSearch struct {
	env *adapter.Env
	// files are the configuration files of the latest search.
	files map[string]*filecache.Parsed[config]
}

func (s *socketSearch) candidates() []string {
	parser := filecache.Parser[config]{Env: s.env, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: func(f filecache.File) (c config, err error) {
		err = toml.Unmarshal(f.Data, &c)
		return c, err
	}}
	sockets, files := slices.Clone(packagedSockets), map[string]*filecache.Parsed[config]{}
	load := func(name string) (c config) {
		if files[name] = parser.Reload(s.env.HostPath(name), cmp.Or(files[name], s.files[name])); files[name] != nil {
			c = files[name].Value
		}
		if address := strings.TrimPrefix(cmp.Or(c.Plugins.GRPC.Address, c.GRPC.Address), "unix://"); path.IsAbs(address) {
			sockets = append(sockets, address)
		}
		return c
	}
	for _, pattern := range load(configDir + "/config.toml").Imports {
		for _, name := range s.expand(pattern) {
			load(name)
		}
	}
	s.files = files
	for i, socket := range sockets {
		sockets[i] = s.env.HostPath(path.Clean(socket))
	}
	return sockets
}

// expand returns the files that an import names, such as conf.d/*.toml.
func (s *socketSearch) expand(pattern string) (files []string) {
	if !path.IsAbs(pattern) {
		pattern = configDir + "/" + pattern
	}
	dir, wanted := path.Split(path.Clean(pattern))
	names, _ := filecache.ListNames(s.env, s.env.HostPath(dir)) // containerd does not mind a missing folder either.
	for _, name := range names {
		if ok, _ := path.Match(wanted, name); ok {
			files = append(files, dir+name)
		}
	}
	return files
}
