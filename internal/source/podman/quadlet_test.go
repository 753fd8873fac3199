package podman_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/podman"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestEachRunOfARootlessQuadletCountsUnderItsName(t *testing.T) {
	const unit, count = sourcetest.UserManager + "/app.slice/wiki.service", 7
	n := sourcetest.NewNode(t)
	n.WriteFile("/etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
	e := n.StartExporter()
	for i := range count {
		id := strings.Repeat(fmt.Sprint(i), 64)
		if i%2 == 0 { // The others are removed before their names are read.
			n.WriteFile("/home/dev/.local/share/containers/storage/overlay-containers/containers.json", storage(id, "systemd-wiki"))
		}
		for _, dir := range []string{"", "/runtime", "/libpod-payload-" + id} {
			e.Kernel.WriteCgroup(unit+dir, simnode.Cgroup{})
		}
		e.Until("the start", func(s sourcetest.Seen) bool { return strings.HasSuffix(s.Endings(), "running") })
		e.Kernel.RemoveCgroup(unit)
		e.Until("the exit", func(s sourcetest.Seen) bool { return s.Counts() == fmt.Sprint("systemd-wiki unknown ", i+1) })
	}
}

func TestAShortRunGetsItsNameFromFilesThatAreSlowerThanTheStep(t *testing.T) {
	const unit = sourcetest.UserManager + "/app.slice/wiki.service"
	const list = "/home/dev/.local/share/containers/storage/overlay-containers/containers.json"
	synctest.Test(t, func(t *testing.T) {
		n := sourcetest.NewNode(t)
		n.WriteFile("/etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
		e := n.StartExporter()
		n.Env.FileTimeout = 0
		n.WriteFile(list, storage(sourcetest.IDA, "systemd-wiki"))
		for _, dir := range []string{"", "/runtime", "/libpod-payload-" + sourcetest.IDA} {
			e.Kernel.WriteCgroup(unit+dir, simnode.Cgroup{})
		}
		e.Until("the start", func(s sourcetest.Seen) bool { return strings.HasSuffix(s.Endings(), "running") })
		synctest.Wait()
		n.Env.FileTimeout = time.Minute
		n.WriteFile(list, "[]")
		e.Kernel.RemoveCgroup(unit)
		e.Until("the exit", func(s sourcetest.Seen) bool { return s.Counts() == "systemd-wiki unknown 1" })
	})
}

func TestAQuadletsUnitAndContainerAreOneRun(t *testing.T) {
	const unit = "/system.slice/wiki.service"
	const payload, limit = unit + "/libpod-payload-", 32 << 20
	for name, test := range map[string]struct {
		code  int
		stop  runs.Stop
		kills uint64
		cause string
	}{
		"a stop that Podman does not announce": {1, runs.StopAsked, 0, "stopped"},
		"an OOM kill":                          {137, runs.StopRuledOut, 1, "oom_own_limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, id := sourcetest.NewNode(t), sourcetest.IDA
			d := n.ServeEngine(n.Setting(podman.Socket))
			e := n.StartExporter()
			const attributes = `"name": "systemd-wiki", "PODMAN_SYSTEMD_UNIT": "wiki.service"`
			began := time.Now()
			ofUnit := runs.Report{Source: "systemd", Run: "1", Started: began, At: began}
			ofUnit.Who = runs.Who{ID: "wiki.service", App: runs.App{Appname: "wiki", Orchestrator: "systemd"}}
			e.Extra.Reports = []runs.Report{ofUnit}
			for _, dir := range []string{"/system.slice", unit, unit + "/runtime", payload + id} {
				e.Kernel.WriteCgroup(dir, simnode.Cgroup{MemoryMax: limit})
			}
			d.EmitAt(time.Now(), "start", id, attributes)
			e.Await("systemd-wiki running", "")

			e.Kernel.WriteCgroup(payload+id, simnode.Cgroup{Empty: true, MemoryMax: limit, OOMs: test.kills, OOMKills: test.kills})
			for _, dir := range []string{unit, "/system.slice"} {
				e.Kernel.WriteCgroup(dir, simnode.Cgroup{OOMs: test.kills, OOMKills: test.kills, OOMsBelow: test.kills, OOMKillsBelow: test.kills})
			}
			e.Until("the end", func(s sourcetest.Seen) bool { return !strings.HasSuffix(s.Endings(), "running") })
			d.EmitAt(time.Now(), "died", id, fmt.Sprintf(`%s, "containerExitCode": "%d"`, attributes, test.code))
			d.EmitAt(time.Now(), "remove", id, attributes)
			e.Kernel.RemoveCgroup(unit)
			ofUnit.Ended, ofUnit.At = time.Now(), time.Now()
			ofUnit.ExitCode, ofUnit.Result, ofUnit.Stop = procfs.Some(test.code), runs.Failed, test.stop
			e.Extra = runs.Facts{Reports: []runs.Report{ofUnit}, Heard: []runs.Heard{{Source: "systemd", Since: began.Add(-time.Hour), Until: time.Now()}}}

			seen := e.Await(fmt.Sprint("systemd-wiki ", test.cause, " ", test.code), "")
			sourcetest.Equal(t, "counts", seen.Counts(), "systemd-wiki "+test.cause+" 1")
			sourcetest.Equal(t, "incidents", len(seen.Incidents), int(test.kills))
		})
	}
}
