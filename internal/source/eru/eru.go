// Package eru finds the workloads of Eru, a cluster scheduler. meta.go reads the files that describe its process pods and
// VMs, and cocoon.go asks which of the VMs run. Its containers are found by package containerd.
package eru

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Orchestrator marks Eru's workloads.
const Orchestrator = "ERU"

// Eru's settings.
var (
	MetaDir = &adapter.Setting{
		Flag: "eru.meta-dir", Help: "Where Eru describes its process pods and VMs.", Default: "/run/eru/workloads",
		Kind: adapter.Directory, ConfigKey: "meta_dir",
	}
	Namespace = &adapter.Setting{
		Flag: "eru.namespace", Help: "The containerd namespace of Eru's containers.", Default: "eru",
		Kind: adapter.Word, ConfigKey: "runtimes.containerd.namespace",
	}
	CocoonSocket = &adapter.Setting{
		Flag: "cocoon.socket", Help: "The cocoon daemon's socket.", Default: "/run/cocoond.sock",
		Kind: adapter.Socket, ConfigKey: "runtimes.cocoon.socket",
	}
)

// App splits the name of an Eru container, APPNAME_ENTRYPOINT_IDENT. Only the appname may hold underscores.
func App(name string) workload.App {
	app := workload.App{Appname: name, Orchestrator: Orchestrator}
	if parts := strings.Split(name, "_"); len(parts) >= 3 {
		app.Appname, app.Entrypoint = strings.Join(parts[:len(parts)-2], "_"), parts[len(parts)-2]
	}
	return app
}
