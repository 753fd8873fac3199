package dockerapi_test

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestCPUSharesComeFromTheRecordAndFollowAnUpdate(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Env.CPUShares = true
	d := n.ServeEngine(n.Setting(docker.Socket))
	n.Start()
	c := sourcetest.Named(sourcetest.IDA, "web")
	n.Mkdir("/docker/" + c.ID)
	for _, change := range []struct {
		action string
		shares uint64
	}{{"start", 1024}, {"update", 512}} {
		c.Details.CPUShares = change.shares
		d.Set(c)
		d.Emit(change.action, c.ID, `"name": "web"`)
		n.Until("the shares after "+change.action, func(f sourcetest.Found) bool { return f.Target(c.ID).CPUShares == change.shares })
	}
}

func TestPodmansHealthChangesWithoutAnEvent(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Env.HealthInterval = time.Millisecond
	c := sourcetest.Named(sourcetest.IDA, "wiki")
	c.Details.Health = "healthy"
	d := n.ServeEngine(n.Setting(podman.Socket), c)
	n.Mkdir("/machine.slice/libpod-" + c.ID + ".scope")
	n.Start()
	for _, health := range []string{"healthy", "unhealthy", "healthy"} {
		c.Details.Health = health
		d.Set(c)
		n.Until(health, func(f sourcetest.Found) bool { return f.Target(c.ID).Health == health })
	}
}
