package source

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/workload"
)

func TestTargetsKeepTheirPointers(t *testing.T) {
	n := newNode(t)
	n.mkdir("/system.slice/a.service", "/docker/"+idA, "/qemu.slice/100.scope", "/other.slice/a.service")
	n.write("/etc/pve/qemu-server/100.conf", "name: db\nnet0: virtio\n")
	before := n.step()
	n.mkdir("/system.slice/b.service")
	after := n.step()
	equal(t, "count", len(after.Targets), 5)
	for _, target := range before.Targets {
		if after.target(target.ID) != target {
			t.Errorf("%s has a new target", target.ID)
		}
	}
}

func TestUnitYieldsWhileItHoldsWorkloads(t *testing.T) {
	n := newNode(t)
	n.mkdir("/system.slice/wiki.service/runtime")
	n.want("wiki.service wiki/ systemd")
	n.mkdir("/system.slice/wiki.service/lxc.payload.inner")
	n.want("lxc-inner inner/ lxc")
	n.rmdir("/system.slice/wiki.service/lxc.payload.inner")
	n.want("wiki.service wiki/ systemd")
	n.rmdir("/system.slice/wiki.service")
	n.want()
}

func TestEqualIDs(t *testing.T) {
	n := newNode(t)
	n.mkdir("/z/cron.service")
	n.step()
	n.mkdir("/a/cron.service")
	suffixed := withSuffix("cron.service", "/a/cron.service") + " cron/ systemd"
	equal(t, "the elder", n.want("cron.service cron/ systemd", suffixed).target("cron.service").Cgroup, "/z/cron.service")
	n.rmdir("/z")
	n.want(suffixed)
}

func TestFilters(t *testing.T) {
	const service, inner, box = "a.service a/ systemd", "1000/sync.service sync/ systemd", "lxc-box box/ lxc"
	const job, user = "/slurm/job_7 job_7/ cgroup", "/user.slice/user-1000.slice user-1000.slice/ cgroup"
	for name, test := range map[string]struct {
		adjust func(*Config)
		want   []string
	}{
		"none":         {func(*Config) {}, []string{service, inner, box}},
		"sources":      {func(c *Config) { c.Sources = []string{"lxc", "eru"} }, []string{box}},
		"include":      {func(c *Config) { c.Include = regexp.MustCompile(`^/system\.slice/`) }, []string{service}},
		"exclude":      {func(c *Config) { c.Exclude = regexp.MustCompile(`sync|box`) }, []string{service}},
		"globs":        {func(c *Config) { c.Cgroups = []string{"slurm/job_*", "/system.slice/*", "user.slice/*"} }, []string{service, inner, box, job}},
		"a glob alone": {func(c *Config) { c.Cgroups, c.Sources = []string{"user.slice/*/"}, []string{"cgroup"} }, []string{user}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, test.adjust)
			n.mkdir("/system.slice/a.service", userManager+"/sync.service", "/lxc.payload.box", "/slurm/job_7/step_0")
			n.want(test.want...)
		})
	}
}

func TestLimitKeepsTheElders(t *testing.T) {
	n := newNode(t, func(c *Config) { c.Limit = 2 })
	n.mkdir("/y.service", "/z.service")
	n.step()
	n.mkdir("/a.service")
	n.want("y.service y/ systemd", "z.service z/ systemd")
	n.mkdir("/b.service")
	equal(t, "refusals", n.want("y.service y/ systemd", "z.service z/ systemd").refused("workloads"), 2)
	n.wantLogged("--workload.limit", 1)
	n.rmdir("/y.service")
	n.rmdir("/b.service")
	n.want("a.service a/ systemd", "z.service z/ systemd")
}

func TestLabels(t *testing.T) {
	labels := map[string]string{"a": "1", "a.b": "2", "ERU_META": "x", "eru.build": "7", "traefik.auth": "hash", "z": "\xff"}
	for _, test := range []struct {
		orchestrator string
		bytes        int
		want         string
	}{
		{byDocker, 17, "[{a.b 2} {a 1} {z \xff}]"},
		{byDocker, 16, "[{a.b 2} {a 1}]"}, // The last byte takes five once it is made valid.
		{byDocker, 4, "[]"},
		{byEru, 0, "[{a.b 2} {a 1} {traefik.auth hash} {z \xff}]"},
	} {
		n := newNode(t, func(c *Config) { c.LabelBytes = test.bytes })
		target := workload.Target{App: workload.App{Orchestrator: test.orchestrator}}
		n.env.setLabels(&target, labels)
		equal(t, "labels", fmt.Sprint(target.Labels), test.want)
		equal(t, "counted", n.step().refused("label_bytes") == 1, !strings.Contains(test.want, "z"))
	}
}

// TestWalkAgreesWithAFreshOne checks, over random changes, that nothing remembered outlives its cause.
func TestWalkAgreesWithAFreshOne(t *testing.T) {
	names := rapid.SampledFrom([]string{"a.slice", "a.service", "b.service", "x.scope", "lxc.payload.c", "docker-" + idA + ".scope"})
	rapid.Check(t, func(r *rapid.T) {
		n := newNode(t)
		for range 6 {
			cgroup := "/" + strings.Join(rapid.SliceOfN(names, 1, 3).Draw(r, "path"), "/")
			if rapid.IntRange(0, 2).Draw(r, "action") == 0 {
				n.rmdir(cgroup)
			} else {
				n.mkdir(cgroup)
			}
			got, want := n.Discover().Targets, map[string]bool{}
			for _, target := range New(n.env.Config).Discover().Targets {
				want[target.Cgroup] = true
			}
			if len(got) != len(want) {
				r.Fatalf("%d targets, and a fresh walk finds %v", len(got), want)
			}
			for i, a := range got {
				for j, b := range got {
					if !want[a.Cgroup] || i != j && (a.ID == b.ID || strings.HasPrefix(a.Cgroup, b.Cgroup+"/")) {
						r.Fatalf("%+v is stale, or clashes with %+v", a, b)
					}
				}
			}
		}
	})
}

// faulty panics wherever a runtime's code runs.
type faulty struct {
	daemon *daemon
	files  *index[string]
}

func (f faulty) connection() *daemon { return f.daemon }

func (f faulty) match(c *cgroup) *claim {
	switch c.name {
	case "in-match":
		panic("in match")
	case "in-name":
		return &claim{target: machine(byGlob, workload.VM, "", "kept"), name: func(*workload.Target) {
			f.files.refresh()
			panic("in name")
		}}
	}
	return nil
}

func TestPanicCostsOnlyItsSource(t *testing.T) {
	n := newNode(t)
	f := faulty{files: &index[string]{env: n.env, source: "faulty", read: func() (map[string]string, error) { panic("in read") }}}
	f.daemon = newDaemon(n.env, "faulty", n.root, func(ctx context.Context) error {
		return follow(ctx, newRegistry(n.env, f.daemon), func() (int, error) { panic("in stream") }, nil, nil)
	})
	n.add("faulty", f, byGlob)
	n.mkdir("/in-match", "/in-name", "/a.service")
	n.start()
	equal(t, "state", n.step().status("faulty").State, workload.SourceDown)
	for range 3 {
		equal(t, "reason", n.want("a.service a/ systemd", "kept kept/ cgroup").status("faulty").Reason, "panic: in name")
	}
	equal(t, "the daemon", f.daemon.status(false).Reason, "panic: in stream")
	equal(t, "the files", f.files.status().Reason, "panic: in read")
	n.wantLogged("A source panicked", 1)
}
