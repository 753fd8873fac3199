package source_test

import (
	"io/fs"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/containerd"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestAForbiddenContainerdIsMissedUnlessItServesOnlyDocker(t *testing.T) {
	// Root may open any socket, so the refusal is made up.
	forbidden := containerd.Runtime
	forbidden.New = func(e *adapter.Env) adapter.Adapter {
		a := containerd.Runtime.New(e)
		a.Status = func() workload.SourceStatus {
			return adapter.Forbidden(fs.ErrPermission, containerd.Socket.Default, "")
		}
		return a
	}
	n := sourcetest.NewNodeOf(t, []adapter.Runtime{source.BesideDocker(forbidden), docker.Runtime})
	n.Start()
	sourcetest.Equal(t, "without Docker", n.Step().Status("containerd").State, workload.SourceDown)
	n.ServeEngine(n.Setting(docker.Socket))
	n.AwaitState("containerd", workload.SourceAbsent)
	n.Mkdir("/system.slice/nerdctl-" + sourcetest.IDA + ".scope")
	sourcetest.Equal(t, "with a container of its own", n.Step().Status("containerd").State, workload.SourceDown)
}
