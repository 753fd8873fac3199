package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestAUsersWorkloadsHaveTheUsersNamespace(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.WriteFile("/etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
	n.WriteFile("/home/dev/.local/share/containers/storage/overlay-containers/containers.json", `[{"id": "`+sourcetest.IDB+`", "names": ["wiki"]}]`)
	n.ServeEngine(n.Root+"/run/user/1000/docker.sock", sourcetest.Named(sourcetest.IDA, "db"))
	n.Mkdir("/system.slice/dbus.service", sourcetest.UserManager+"/session.slice/dbus.service",
		sourcetest.UserManager+"/user@0.service/cron.service", sourcetest.UserManager+"/systemd-nspawn@box.service",
		sourcetest.UserManager+"/user.slice/docker-"+sourcetest.IDA+".scope", sourcetest.UserManager+"/user.slice/libpod-"+sourcetest.IDB+".scope")
	n.Start()
	found := n.Until("the name", func(f sourcetest.Found) bool { return f.Target(sourcetest.IDA).Name == "db" })
	got := map[string]string{}
	for _, target := range found.Targets {
		got[target.Appname+" "+target.ID[:4]] = target.Namespace
	}
	sourcetest.Equal(t, "namespaces", got, map[string]string{
		"dbus dbus": "", "dbus 1000": "user-1000", "cron 1000": "user-1000", "box mach": "user-1000", "db a1a1": "user-1000", "wiki b2b2": "user-1000",
	})
}

func setUse(n *sourcetest.Node, cgroup string, populated, usage int) {
	n.WriteFile("/cgroup"+cgroup+"/cgroup.events", fmt.Sprintf("populated %d\nfrozen 0\n", populated))
	n.WriteFile("/cgroup"+cgroup+"/cpu.stat", fmt.Sprintf("usage_usec %d\nuser_usec %[1]d\nsystem_usec 0\n", usage))
}

func TestACgroupThatNeverHeldAProcessIsNoWorkload(t *testing.T) {
	const job, manager = sourcetest.UserManager + "/job%d.service", "user@1000.service user/1000 systemd"
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Limit = 3 })
	for i := range 10 {
		setUse(n, fmt.Sprintf(job, i), 0, 0)
	}
	setUse(n, sourcetest.UserManager+"/docker-"+sourcetest.IDA+".scope", 0, 0)
	n.Start()
	found := n.Want(manager)
	sourcetest.Equal(t, "refusals", found.Refused("workloads"), 0)
	sourcetest.Equal(t, "Docker", found.Status("docker").State, workload.SourceAbsent)

	setUse(n, fmt.Sprintf(job, 1), 1, 0) // A sleeper was moved in.
	setUse(n, fmt.Sprintf(job, 2), 0, 7) // Something ran between two steps.
	n.Want("1000/job1.service job1/ systemd", "1000/job2.service job2/ systemd")
	setUse(n, fmt.Sprintf(job, 1), 0, 0)
	n.Want("1000/job1.service job1/ systemd", "1000/job2.service job2/ systemd")
}

func TestEarlierRunsAreNamedWhileTheNextOnesCgroupIsEmpty(t *testing.T) {
	const walked, later = "/system.slice/walked.service", "/system.slice/later.service"
	n := sourcetest.NewNode(t)
	setUse(n, walked, 0, 0)
	n.Want()
	setUse(n, later, 0, 0)
	for cgroup, id := range map[string]string{walked: "walked.service", later: "later.service"} {
		if target, _ := n.Name(cgroup, false); target != nil {
			t.Errorf("%s is a workload before its first process", cgroup)
		}
		if target, _ := n.Name(cgroup, true); target == nil || target.ID != id {
			t.Errorf("the earlier runs in %s are named %+v", cgroup, target)
		}
	}
	n.Want()
	setUse(n, walked, 1, 0)
	n.Want("walked.service walked/ systemd")
}

func TestAnUnusedFolderIsLookedIntoOnceItHasAProcess(t *testing.T) {
	n := sourcetest.NewNode(t)
	setUse(n, "/jobs.slice", 0, 0)
	n.Mkdir("/jobs.slice/job.service") // A look at it would find no files, and take it for used.
	n.Want()
	setUse(n, "/jobs.slice", 1, 0)
	n.Want("job.service job/ systemd")
}

func TestOneUserLeavesRoomForTheSystemAndForOtherUsers(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Limit = 10 })
	n.AddMany(sourcetest.UserManager+"/job%d.service", 50)
	sourcetest.Equal(t, "at first", len(n.Step().Targets), 10)

	n.AddMany("/system.slice/web%d.service", 4)
	n.AddMany(strings.ReplaceAll(sourcetest.UserManager, "1000", "1001")+"/app%d.service", 2)
	for _, wantWithdrawn := range []int{6, 0} {
		found, byNamespace, withdrawn := n.Step(), map[string]int{}, 0
		for _, target := range found.Targets {
			byNamespace[target.Namespace]++
		}
		for _, w := range found.Withdrawn {
			if w.Reason == workload.Filtered {
				withdrawn++
			}
		}
		sourcetest.Equal(t, "workloads", byNamespace, map[string]int{"": 4, "user-1000": 4, "user-1001": 2})
		sourcetest.Equal(t, "left out, and not ended", withdrawn, wantWithdrawn)
	}
}

func TestAUserTakesNoIDFromTheSystem(t *testing.T) {
	const systems = "/machine.slice/systemd-nspawn@box.service"
	n := sourcetest.NewNode(t)
	n.Mkdir(sourcetest.UserManager + "/systemd-nspawn@box.service")
	n.Step()
	n.Mkdir(systems)
	sourcetest.Equal(t, "the holder of the id", n.Step().Target("machine-box").Cgroup, systems)
}
