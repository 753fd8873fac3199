package containerd

import (
	"cmp"
	"path"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
)

// RootAt returns the host's folder in which the node's own containerd keeps its layers, if that is the daemon which
// listens at address. It goes by the configuration, since only root may use the socket.
func RootAt(e *adapter.Env, address string) (root string, ok bool) {
	own := Socket.Default
	root = "/var/lib/containerd"
	for _, c := range (&configFiles{env: e}).load() {
		own, root = cmp.Or(c.address(), own), cmp.Or(c.Root, root)
	}
	// /var/run is a link to /run.
	sameSocket := strings.TrimPrefix(path.Clean(address), "/var") == strings.TrimPrefix(path.Clean(own), "/var")
	return root, sameSocket && path.IsAbs(root)
}
