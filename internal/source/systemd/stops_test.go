package systemd_test

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestDockerIsNotCalledFromItsStopUntilItsStart(t *testing.T) {
	for name, resume := range map[string]func(*fakeBus){
		"it starts":       func(b *fakeBus) { b.play("docker.service", start) },
		"the bus is lost": func(b *fakeBus) { b.do(func() { _ = b.client.Close() }) },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.Mkdir("/system.slice/docker.socket", "/system.slice/docker.service")
			engine := n.ServeEngine(n.Setting(docker.Socket))
			n.Start()
			n.bus.play("docker.service", start, step{"deactivating/stop-sigterm", stopJob})
			n.settle()

			requests := engine.Requests.Load()
			engine.Set(sourcetest.Named(sourcetest.IDA, "web"))
			n.Mkdir("/docker/" + sourcetest.IDA)
			n.AwaitState("docker", workload.SourceDown)
			sourcetest.Equal(t, "requests", engine.Requests.Load(), requests)

			resume(n.bus)
			n.Until("the name", func(f sourcetest.Found) bool { return f.Target(sourcetest.IDA).Appname == "web" })
		})
	}
}
