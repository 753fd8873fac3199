package docker

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// sockets says where else than at its default Docker listens.
type sockets struct {
	env   *adapter.Env
	hosts *filecache.Parsed[[]string]
}

// configured returns the first socket in daemon.json, unless that has the default too. More would be the same daemon.
func (s *sockets) configured() (first []string) {
	parser := filecache.Parser[[]string]{Env: s.env, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: parseHosts}
	s.hosts = parser.Reload(s.env.HostPath("/etc/docker/daemon.json"), s.hosts)
	if s.hosts == nil {
		return nil
	}
	for _, host := range s.hosts.Value {
		socket, isUnix := strings.CutPrefix(host, "unix://")
		switch socket = path.Clean(socket); {
		case strings.HasPrefix(host, "fd://"), host == "unix://", strings.TrimPrefix(socket, "/var") == Socket.Default:
			return nil
		case isUnix && first == nil && path.IsAbs(socket):
			first = []string{s.env.HostPath(socket)}
		}
	}
	return first
}

func parseHosts(file filecache.File) ([]string, error) {
	var config struct{ Hosts []string }
	if strings.TrimSpace(string(file.Data)) == "" { // Docker accepts that.
		return nil, nil
	}
	err := json.Unmarshal(file.Data, &config)
	return config.Hosts, err
}

// isUsedBy reports whether a user runs a rootless Docker or one of its containers.
func (s *sockets) isUsedBy(uid string) bool {
	cgroups, _ := fs.Glob(os.DirFS(s.env.Paths.Cgroup+dockerapi.ManagerOf(uid)), "*.slice/docker[.-]*")
	return len(cgroups) > 0
}
