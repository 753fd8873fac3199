package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"unicode"

	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
)

type node struct {
	*simnode.Node
	t    *testing.T
	pids int
}

func newNode(t *testing.T, units ...string) *node {
	n := &node{Node: simnode.New(t.TempDir(), func(err error) { t.Fatal(err) }), t: t, pids: 100}
	for _, unit := range units {
		n.add(unitCgroup(unit))
	}
	return n
}

func unitCgroup(name string) string {
	return "/system.slice/" + name + ".service"
}

// add starts a workload on the host's network.
func (n *node) add(cgroup string) {
	n.pids++
	n.WriteCgroup(cgroup, simnode.Cgroup{Procs: []int{n.pids}, User: 5, Anon: 1 << 20, Tasks: 1})
	n.WriteProcess(simnode.Process{PID: n.pids, Started: 7, Cgroup: cgroup, Namespace: simnode.HostNamespace})
}

func (n *node) settings(hostname string, args ...string) *config.Config {
	paths := n.Paths()
	line, err := config.Parse(append([]string{
		"check", "--path.rootfs=" + n.Root, "--path.procfs=" + paths.Proc, "--path.sysfs=" + paths.Sys,
		"--path.cgroupfs=" + paths.Cgroup, "--path.devfs=" + paths.Dev,
	}, args...))
	if err != nil {
		n.t.Fatal(err)
	}
	c, err := line.Config(config.System{
		Getenv: func(string) string { return "" }, Hostname: func() (string, error) { return hostname, nil },
	})
	if err != nil {
		n.t.Fatal(err)
	}
	return c
}

type result struct {
	t      *testing.T
	report string
	err    error
}

func (n *node) check(args ...string) result {
	return n.run(n.settings("node-7", args...))
}

func (n *node) run(c *config.Config) result {
	var out strings.Builder
	var err error
	synctest.Test(n.t, func(t *testing.T) { err = Run(t.Context(), c, &out) })
	return result{n.t, strings.ReplaceAll(out.String(), n.Root, ""), err}
}

// expect takes the number of gaps, and parts of the report.
func (r result) expect(measurable bool, gaps int, parts ...string) {
	r.t.Helper()
	if (r.err == nil) != measurable || strings.Contains(r.report, "can be measured.") && !measurable {
		r.t.Errorf("the verdict is %v, after\n%s", r.err, r.report)
	}
	if got := strings.Count(r.report, "\nGap in "); got != gaps {
		r.t.Errorf("%d gaps, want %d, in\n%s", got, gaps, r.report)
	}
	for _, part := range parts {
		if !strings.Contains(r.report, part) {
			r.t.Errorf("no %q in\n%s", part, r.report)
		}
	}
}

func TestASoundNode(t *testing.T) {
	n := newNode(t, "cron", "ssh")
	n.add("/lxc.payload.build")
	n.Write("agent.yaml", "api:\n  addr: 127.0.0.1:1\n")
	n.Write("web.yml", "{}\n")
	n.Write("key", strings.Repeat("k", 32))
	n.check("--config.file="+n.Root+"/agent.yaml", "--web.config.file="+n.Root+"/web.yml", "--web.jwt.key-file="+n.Root+"/key").
		expect(true, 0, `config       /agent.yaml: valid
web config   /web.yml: valid
token key    /key: valid
step         15s, or 10s or 5s if the scrape intervals need it
listens on   127.0.0.1:1
access       every route with data needs a bearer token, over plain HTTP
hostname     node-7
cgroup       v2 in /sys/fs/cgroup
controllers  cpuset cpu io memory pids
PSI          on
processes    visible in /proc
runtimes     `, "absent: ", "docker", `workloads    3
             container: 1 (lxc 1)
             process: 2 (systemd 2)

Workloads can be measured. No gap was found.
`)
}

func TestEachGapHasItsCure(t *testing.T) {
	for name, c := range map[string]struct {
		spoil      func(*node)
		args       []string
		measurable bool
		parts      []string
	}{
		"cgroup v1": {
			spoil: func(n *node) { n.RemoveCgroupFile("/", "cgroup.controllers") },
			parts: []string{"no v2 in /sys/fs/cgroup", "systemd.unified_cgroup_hierarchy=1"},
		},
		"no cgroup mount": {
			spoil: func(n *node) { n.RemoveCgroup("/system.slice"); n.WriteCgroupFile("/", "cgroup.type", "domain\n") },
			parts: []string{"own container", "-v /sys/fs/cgroup:/sys/fs/cgroup:ro"},
		},
		"all filtered": {
			args:       []string{"--workload.include=nothing"},
			measurable: true, parts: []string{"workloads    0", "--workload.include"},
		},
		"hidden processes": {
			spoil:      func(n *node) { n.RemoveProcess(1); n.Write("proc/1", "") },
			measurable: true, parts: []string{"processes    hidden", "-v /proc:/hostProc:ro"},
		},
		"no PSI": {
			spoil: func(n *node) {
				for _, cgroup := range []string{"/", unitCgroup("cron")} {
					n.RemoveCgroupFile(cgroup, "cpu.pressure")
				}
			},
			measurable: true, parts: []string{"PSI          off", "psi=1"},
		},
		"no memory controller": {
			spoil: func(n *node) {
				n.WriteCgroupFile("/", "cgroup.controllers", "cpu io pids\n")
				n.RemoveCgroupFile(unitCgroup("cron"), "memory.current")
			},
			measurable: true, parts: []string{"Affects: cron.service\n", "cgroup_enable=memory"},
		},
		"no Docker socket": {
			spoil:      func(n *node) { n.add("/system.slice/docker-" + strings.Repeat("ab", 32) + ".scope") },
			measurable: true, parts: []string{"down: docker", "names from docker", "mount /run/docker.sock"},
		},
		"a broken meta file": {
			spoil:      func(n *node) { n.Write("run/eru/workloads/db.json", `{"id": "db", "kind": "pod"}`) },
			measurable: true, parts: []string{"Gap in /run/eru/workloads/db.json", `kind is "pod", not process or vm`},
		},
		"too many workloads": {
			spoil: func(n *node) { n.add(unitCgroup("ssh")) }, args: []string{"--workload.limit=1"},
			measurable: true, parts: []string{`The limit "workloads"`, "Raise --workload.limit"},
		},
		"no web config": {args: []string{"--web.config.file=/no/such/web.yml"}, parts: []string{"--web.config.file", "no such file"}},
		"no key":        {args: []string{"--web.jwt.key-file=/no/such/key"}, parts: []string{"--web.jwt.key-file", "no such file"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "cron")
			if c.spoil != nil {
				c.spoil(n)
			}
			n.check(c.args...).expect(c.measurable, 1, append(c.parts, "  Cure: ")...)
		})
	}
}

func TestANestedNodeIsNoGap(t *testing.T) {
	n := newNode(t, "cron")
	n.WriteCgroupFile("/", "cgroup.type", "domain\n")
	n.check().expect(true, 0, "only a part of the kernel's tree")
}

func TestAContainersIDIsNoHostname(t *testing.T) {
	n := newNode(t, "cron")
	n.run(n.settings("3f4e8a1b9c0d")).expect(true, 1, "--uts=host")
}

func TestTheDemoHasNoGap(t *testing.T) {
	newNode(t).check("--demo").expect(true, 0, "simulated", "vm: 1 (demo 1)")
}

func TestEqualGapsAreOne(t *testing.T) {
	n := newNode(t)
	for i := range 30 {
		cgroup := unitCgroup(fmt.Sprintf("unit%02d", i))
		n.add(cgroup)
		n.WriteCgroupFile(cgroup, "memory.current", "garbage\n")
	}
	n.check().expect(true, 1, "CGROUP/memory.current", "Affects: unit00.service, unit01.service, unit02.service and 27 more\n")
}

func TestNothingReadableIsAFailure(t *testing.T) {
	n := newNode(t, "cron")
	n.WriteCgroupFile(unitCgroup("cron"), "memory.current", "garbage\n")
	n.RemoveCgroupFile(unitCgroup("cron"), "cpu.stat")
	n.check().expect(false, 2)
}

func TestTheListOfGapsIsCut(t *testing.T) {
	var r report
	r.listGaps(make([]gap, maxGaps+5))
	result{t: t, report: r.String()}.expect(true, maxGaps, "And 5 more")
}

func TestOutsideTextIsHarmless(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\r\xff\nGap in it"
	n := newNode(t)
	n.add("/jobs/" + hostile)
	n.RemoveCgroupFile("/jobs/"+hostile, "memory.peak")
	r := n.run(n.settings(hostile, "--workload.cgroup=jobs/*"))
	r.expect(true, 1, `hostname     \u001b[2J\u009b\u202e\u000d`+"\ufffd"+`\u000aGap in it`+"\n", "Affects: ")
	if i := strings.IndexFunc(r.report, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("a control character at %d of %q", i, r.report)
	}
}

func TestTheStateFileIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "state")
	// The server would move a damaged file aside.
	if err := os.WriteFile(file, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	newNode(t, "cron").check("--state.file="+file).expect(true, 0)
	entries, _ := os.ReadDir(dir)
	if content, err := os.ReadFile(file); string(content) != "damaged" || len(entries) != 1 {
		t.Errorf("the file has %q (%v), and its directory %v", content, err, entries)
	}
}

func TestAnInterruptedCheckGivesNoReport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if err := Run(ctx, newNode(t, "cron").settings("node-7"), &out); err == nil || out.Len() > 0 {
		t.Errorf("got %v and %q", err, &out)
	}
}

func TestItWaitsForABusyDaemonButNotForEver(t *testing.T) {
	for answersAt, want := range map[int]int{1: 2, 7: 7, 1000: 1 + maxPauses} {
		synctest.Test(t, func(t *testing.T) {
			steps := 0
			_, err := observe(t.Context(), func() *workload.Snapshot {
				status := adapter.Up
				steps++
				if steps < answersAt {
					status = adapter.Down(adapter.ErrNoAnswer, "")
				}
				return &workload.Snapshot{Sources: []workload.SourceStatus{adapter.Up, status}}
			})
			if err != nil || steps != want {
				t.Errorf("with an answer at step %d it took %d steps and ended with %v, want %d steps", answersAt, steps, err, want)
			}
		})
	}
}
