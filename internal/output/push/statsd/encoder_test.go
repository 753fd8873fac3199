package statsd

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/workloadexporter/workload_exporter/collector"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// linesPerWorkload is how many lines newWorkload gives: one for each of the Eru gauges.
const linesPerWorkload = 27

// newWorkload gives each gauge a value of its own.
func newWorkload(id string) workload.Workload {
	some, bytes := procfs.Some[float64], procfs.Some[uint64]
	return workload.Workload{
		Target: &workload.Target{ID: id, App: workload.App{Appname: "myapp", Entrypoint: "web", Orchestrator: "ERU"}},
		CPU: workload.CPU{Rates: workload.CPURates{
			OfNode: some(0.0000001), OfNodeUser: some(0.2), OfNodeSystem: some(0.3),
			OfQuota: some(1.0 / 3), User: some(0.6), System: some(0.4),
		}},
		Memory: workload.Memory{
			Current: bytes(1 << 40), Peak: bytes(3 << 39), Max: bytes(1 << 41),
			Stat: procfs.MemoryStat{Anon: bytes(1 << 39)},
		},
		NICs: []workload.NIC{{Name: "eth0.100", PerSecond: procfs.Some(procfs.Traffic[float64]{
			Received: procfs.Flow[float64]{Bytes: 11, Packets: 12, Errors: 13, Drops: 14},
			Sent:     procfs.Flow[float64]{Bytes: 1e21, Packets: 22, Errors: 23, Drops: 0},
		})}},
		Devices: []workload.Device{{
			Name:      "/dev/sda",
			Total:     procfs.IO[uint64]{ReadBytes: 31, WrittenBytes: 32, Reads: 33, Writes: 34},
			PerSecond: procfs.Some(procfs.IO[float64]{ReadBytes: 41, WrittenBytes: 42, Reads: 43, Writes: 44.5}),
		}},
	}
}

func snapshotOf(workloads ...workload.Workload) *workload.Snapshot {
	return &workload.Snapshot{
		Time: time.Now(), Step: 15 * time.Second, Workloads: workloads,
		Node: workload.Node{Hostname: "node1.example.com", CgroupV2: true},
	}
}

func newSnapshot(workloads int) *workload.Snapshot {
	snapshot := snapshotOf()
	for i := range workloads {
		snapshot.Workloads = append(snapshot.Workloads, newWorkload(fmt.Sprintf("myapp_web_%07d", i)))
	}
	return snapshot
}

func newCollector() *collector.Collector {
	signals := []workload.Signal{workload.EruSignal, workload.MemorySignal, workload.ExporterSignal}
	return collector.New(func() *workload.Snapshot { return nil }, collector.Options{Signals: signals})
}

func encodeLines(snapshot *workload.Snapshot) (lines []string, oversize uint64) {
	_, oversize = (&encoder{collector: newCollector(), shards: 1}).encode(snapshot, func(datagram []byte) {
		lines = append(lines, strings.Split(string(datagram), "\n")...)
	})
	return lines, oversize
}

// The keys are promised for good: a line of the golden file may be added, but never changed.
func TestGoldenKeys(t *testing.T) {
	want, err := os.ReadFile("testdata/keys.golden")
	if err != nil {
		t.Fatal(err)
	}
	lines, _ := encodeLines(snapshotOf(newWorkload("myapp_web_EAXPcM")))
	slices.Sort(lines)
	if got := strings.Join(lines, "\n") + "\n"; got != string(want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestUnknownValuesAreNotSent(t *testing.T) {
	w := workload.Workload{Target: newWorkload("myapp_web_EAXPcM").Target}
	w.Memory.Current = procfs.Some[uint64](5)
	want := []string{"ERU.myapp.web.node1-example-com._EAXPcM.mem_usage:5|g"}
	if got, _ := encodeLines(snapshotOf(w)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	stale := newSnapshot(1)
	stale.Time = stale.Time.Add(-time.Hour)
	if got, _ := encodeLines(stale); got != nil {
		t.Errorf("a stale snapshot gave %q", got)
	}
}

func TestPrefix(t *testing.T) {
	for _, c := range []struct{ orchestrator, id, appname, want string }{
		{"ERU", "my_app_web_EAXPcM", "my_app", "my_app.none.h._EAXPcM."},
		{"ERU", "abc", "", "none.none.h.abc."},
		{"ERU", "x_y_z.äöü:ß1", "a.b:c|d@e#f g\th\ni\x00j\u2028k\u0085l/m", "a-b-c-d-e-f-g-h-i-j-k-l/m.none.h.-äöü-ß1."},
		{"ERU", "id", "a\xffb", "a\ufffdffb.none.h.id."},
		{"docker", strings.Repeat("0", 57) + "89abcde", "web", "web.none.h.89abcde."},
		{"containerd", "redis-server", "redis", "redis.none.h.-server."},
		// printf %s ID | sha256sum | cut -c1-7
		{"systemd", "cron.service", "cron", "cron.none.h.5980609."},
		{"systemd", "1000/cron.service", "cron", "cron.none.h.938d574."},
		{"lxc", "lxc-database", "database", "database.none.h.41b4a74."},
	} {
		target := &workload.Target{ID: c.id, App: workload.App{Appname: c.appname, Orchestrator: c.orchestrator}}
		if got := string(appendPrefix(nil, target, "h")); got != "ERU."+c.want {
			t.Errorf("%q: got %q, want %q", c.id, got, "ERU."+c.want)
		}
	}
}

func TestShardIsFNV1a(t *testing.T) {
	// The hashes are FNV's published test vectors.
	for id, hash := range map[string]uint32{"a": 0xe40c292c, "foobar": 0xbf9cf968} {
		for shards := 1; shards <= 7; shards++ {
			if got, want := shardOf(id, shards), int(hash%uint32(shards)); got != want {
				t.Errorf("%q of %d: got %d, want %d", id, shards, got, want)
			}
		}
	}
}

func TestDatagramsAreFull(t *testing.T) {
	var datagrams []string
	samples, _ := (&encoder{collector: newCollector(), shards: 1}).encode(newSnapshot(100), func(datagram []byte) {
		datagrams = append(datagrams, string(datagram))
	})
	if lines := strings.Split(strings.Join(datagrams, "\n"), "\n"); len(lines) != 100*linesPerWorkload || samples != uint64(len(lines)) {
		t.Errorf("%d lines, counted as %d", len(lines), samples)
	}
	for i, datagram := range datagrams {
		if len(datagram) > 1440 {
			t.Errorf("datagram %d has %d bytes", i, len(datagram))
		}
		if line, _, _ := strings.Cut(datagram, "\n"); i > 0 && len(datagrams[i-1]+"\n"+line) <= 1440 {
			t.Errorf("datagram %d had room for %q", i-1, line)
		}
	}
}

func TestOversizeKeyCostsOnlyItsWorkload(t *testing.T) {
	snapshot := newSnapshot(3)
	snapshot.Workloads[1].Appname = strings.Repeat("x", maxDatagram)
	if lines, oversize := encodeLines(snapshot); len(lines) != 2*linesPerWorkload || oversize != linesPerWorkload {
		t.Errorf("%d lines and %d too long", len(lines), oversize)
	}
}

func FuzzNamesStayInTheirPlace(f *testing.F) {
	f.Add("id", "app", "ERU", "eth0", "/dev/sda")
	f.Add("a\n:1|c", "x:1|g\ny", "systemd", "a.b@c#d", "8:0")
	f.Add("\xff\xfe", "\ufffd", "ERU", "\xc3", "")
	line := regexp.MustCompile(`^ERU(\.[^.:|@#\s\pC\pZ]+){5,7}:[0-9.]+\|g$`)
	// Format and unassigned characters are text like any other.
	harmless := regexp.MustCompile(`[^\pL\pM\pN\pP\pS\pZ\p{Cc}]`)
	f.Fuzz(func(t *testing.T, id, appname, orchestrator, nic, dev string) {
		w := newWorkload(id)
		w.Appname, w.Orchestrator, w.NICs[0].Name, w.Devices[0].Name = appname, orchestrator, nic, dev
		lines, oversize := encodeLines(snapshotOf(w))
		if len(lines)+int(oversize) != linesPerWorkload {
			t.Errorf("%d lines and %d too long", len(lines), oversize)
		}
		for _, got := range lines {
			if !utf8.ValidString(got) || !line.MatchString(harmless.ReplaceAllString(got, "x")) {
				t.Errorf("bad line %q", got)
			}
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	for _, workloads := range []int{200, 2000} {
		b.Run(fmt.Sprint("workloads=", workloads), func(b *testing.B) {
			snapshot, e := newSnapshot(workloads), &encoder{collector: newCollector(), shards: 1}
			snapshot.Step = time.Hour
			for b.Loop() {
				if samples, _ := e.encode(snapshot, func([]byte) {}); samples != uint64(workloads*linesPerWorkload) {
					b.Fatalf("%d samples", samples)
				}
			}
		})
	}
}
