package source_test

import (
	"flag"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	goleak.VerifyTestMain(m)
}

func TestTargetsKeepTheirPointers(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/system.slice/a.service", "/docker/"+sourcetest.IDA, "/qemu.slice/100.scope", "/other.slice/a.service")
	n.WriteFile("/etc/pve/qemu-server/100.conf", "name: db\nnet0: virtio\n")
	before := n.Step()
	n.Mkdir("/system.slice/b.service")
	after := n.Step()
	sourcetest.Equal(t, "count", len(after.Targets), 5)
	for _, target := range before.Targets {
		if after.Target(target.ID) != target {
			t.Errorf("%s has a new target", target.ID)
		}
	}
}

func TestUnitYieldsWhileItHoldsWorkloads(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/system.slice/wiki.service/runtime")
	n.Want("wiki.service wiki/ systemd")
	n.Mkdir("/system.slice/wiki.service/lxc.payload.inner")
	n.Want("lxc-inner inner/ lxc")
	n.Rmdir("/system.slice/wiki.service/lxc.payload.inner")
	n.Want("wiki.service wiki/ systemd")
	n.Rmdir("/system.slice/wiki.service")
	n.Want()
}

func TestEqualIDs(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Mkdir("/z/cron.service")
	n.Step()
	n.Mkdir("/a/cron.service")
	suffixed := source.WithSuffix("cron.service", "/a/cron.service") + " cron/ systemd"
	sourcetest.Equal(t, "the elder", n.Want("cron.service cron/ systemd", suffixed).Target("cron.service").Cgroup, "/z/cron.service")
	n.Rmdir("/z")
	n.Want(suffixed)
}

func TestFilters(t *testing.T) {
	const service, inner, box = "a.service a/ systemd", "1000/sync.service sync/ systemd", "lxc-box box/ lxc"
	const job, user = "/slurm/job_7 job_7/ cgroup", "/user.slice/user-1000.slice user-1000.slice/ cgroup"
	for name, test := range map[string]struct {
		adjust func(*adapter.Config)
		want   []string
	}{
		"none":         {func(*adapter.Config) {}, []string{service, inner, box}},
		"sources":      {func(c *adapter.Config) { c.Sources = []string{"lxc", "eru"} }, []string{box}},
		"include":      {func(c *adapter.Config) { c.Include = regexp.MustCompile(`^/system\.slice/`) }, []string{service}},
		"exclude":      {func(c *adapter.Config) { c.Exclude = regexp.MustCompile(`sync|box`) }, []string{service}},
		"globs":        {func(c *adapter.Config) { c.Cgroups = []string{"slurm/job_*", "/system.slice/*", "user.slice/*"} }, []string{service, inner, box, job}},
		"a glob alone": {func(c *adapter.Config) { c.Cgroups, c.Sources = []string{"user.slice/*/"}, []string{"cgroup"} }, []string{user}},
	} {
		t.Run(name, func(t *testing.T) {
			n := sourcetest.NewNode(t, test.adjust)
			n.Mkdir("/system.slice/a.service", sourcetest.UserManager+"/sync.service", "/lxc.payload.box", "/slurm/job_7/step_0")
			n.Want(test.want...)
		})
	}
}

func TestLimitKeepsTheElders(t *testing.T) {
	n := sourcetest.NewNode(t, func(c *adapter.Config) { c.Limit = 2 })
	n.Mkdir("/y.service", "/z.service")
	n.Step()
	n.Mkdir("/a.service")
	n.Want("y.service y/ systemd", "z.service z/ systemd")
	n.Mkdir("/b.service")
	sourcetest.Equal(t, "refusals", n.Want("y.service y/ systemd", "z.service z/ systemd").Refused("workloads"), 2)
	n.WantLogged("--workload.limit", 1)
	n.Rmdir("/y.service")
	n.Rmdir("/b.service")
	n.Want("a.service a/ systemd", "z.service z/ systemd")
}

// TestWalkAgreesWithAFreshOne checks, over random changes, that nothing remembered outlives its cause.
func TestWalkAgreesWithAFreshOne(t *testing.T) {
	names := rapid.SampledFrom([]string{"a.slice", "a.service", "b.service", "x.scope", "lxc.payload.c", "docker-" + sourcetest.IDA + ".scope"})
	rapid.Check(t, func(r *rapid.T) {
		n := sourcetest.NewNode(t)
		for range 6 {
			cgroup := "/" + strings.Join(rapid.SliceOfN(names, 1, 3).Draw(r, "path"), "/")
			if rapid.IntRange(0, 2).Draw(r, "action") == 0 {
				n.Rmdir(cgroup)
			} else {
				n.Mkdir(cgroup)
			}
			got, want := n.Discover().Targets, map[string]bool{}
			for _, target := range source.New(adapter.NewEnv(n.Env.Config), source.Runtimes()...).Discover().Targets {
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

// eachChange sets each of v's fields in turn, however deep, to something other than zero.
func eachChange(t *testing.T, name string, v reflect.Value, changed func(field string)) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(sourcetest.LongAgo))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			eachChange(t, name+"."+field.Name, value, changed)
		}
		return
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanConvert(reflect.TypeFor[int]()):
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	default:
		t.Fatalf("this test cannot change %s, a %s", name, v.Type())
	}
	changed(name)
	v.SetZero()
}

func TestEveryFieldOfATargetIsCompared(t *testing.T) {
	var target workload.Target
	eachChange(t, "Target", reflect.ValueOf(&target).Elem(), func(field string) {
		if source.SameTarget(&target, &workload.Target{}) {
			t.Errorf("sameTarget does not compare %s, so a change of it would never be published", field)
		}
	})
	sourcetest.Equal(t, "unchanged", source.SameTarget(&target, &workload.Target{}), true)
}
