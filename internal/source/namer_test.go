package source_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

func TestNamesOfCgroupsThatNoStepSaw(t *testing.T) {
	n := newScriptedNode(t, func(c *adapter.Config) { c.Exclude = regexp.MustCompile("hidden") })
	n.Mkdir("/system.slice/cron.service")
	removed := func(id, place string) adapter.Report {
		app := workload.App{Appname: "job", Orchestrator: "docker"}
		return adapter.Report{Report: runs.Report{Who: runs.Who{ID: id, App: app}, Over: true}, Places: []string{place}}
	}
	n.facts.Reports = []adapter.Report{removed(sourcetest.IDA, "/docker/"+sourcetest.IDA), removed("task", "/default/task")}
	n.Step()
	n.Step()
	for cgroup, want := range map[string]string{
		"":                                              "none, sealed false",
		"/system.slice":                                 "none, sealed false",
		"/system.slice/cron.service":                    "cron.service cron, sealed false",
		"/system.slice/backup.service":                  "backup.service backup, sealed false",
		"/system.slice/backup.service/inner":            "none, sealed false",
		sourcetest.UserManager + "/sync.service":        "1000/sync.service sync, sealed false",
		"/other.slice/cron.service":                     source.WithSuffix("cron.service", "/other.slice/cron.service") + " cron, sealed false",
		"/lxc.payload.box":                              "lxc-box box, sealed true",
		"/lxc.payload.box/inner.service":                "none, sealed false",
		"/lxc.payload.hidden":                           "none, sealed true",
		"/default/task":                                 "task job, sealed true",
		"/ci.slice/docker-" + sourcetest.IDA + ".scope": sourcetest.IDA + " job, sealed true",
	} {
		target, sealed := n.Name(cgroup, true)
		got := "none"
		if target != nil {
			got = target.ID + " " + target.Appname
			sourcetest.Equal(t, "cgroup", target.Cgroup, cgroup)
		}
		sourcetest.Equal(t, cgroup, fmt.Sprint(got, ", sealed ", sealed), want)
	}
}

func TestNameIsPendingForOneStep(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.ServeEngine(n.Setting(docker.Socket))
	n.Start()
	n.Step()
	for _, want := range []bool{true, false} {
		n.Step()
		target, _ := n.Name("/docker/"+sourcetest.IDA, true)
		sourcetest.Equal(t, "pending", target.Pending, want)
	}
}
