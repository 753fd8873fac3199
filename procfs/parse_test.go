package procfs

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type parseCase[T any] struct {
	text    string
	want    T
	garbled bool
}

func parses[T any](t *testing.T, parse func([]byte) (T, error), cases []parseCase[T]) {
	t.Helper()
	for _, c := range cases {
		got, err := parse([]byte(c.text))
		equal(t, strconv.Quote(c.text), got, c.want)
		if (err != nil) != c.garbled {
			t.Errorf("%q gave the error %v", c.text, err)
		}
	}
}

func TestLimit(t *testing.T) {
	parses(t, parseLimit, []parseCase[Maybe[uint64]]{
		{text: "max\n", want: n(Unlimited)},
		{text: "0\n", want: n(0)},
		{text: "18446744073709551615", want: n(math.MaxUint64)},
		{text: "18446744073709551616", garbled: true},
		{text: "-1\n", garbled: true},
		{text: "1 2\n", garbled: true},
		{text: "\n", garbled: true},
		{text: "", garbled: true},
	})
}

func TestCPUStat(t *testing.T) {
	parses(t, parseCPUStat, []parseCase[CPUStat]{
		{text: "usage_usec 3\nuser_usec 2\nsystem_usec 1\nnice_usec 9\ncore_sched.force_idle_usec 0\n", want: CPUStat{Usage: n(3), User: n(2), System: n(1)}},
		{text: "system_usec 1\nusage_usec_extra 7\nuser_usec 2\nusage_usec 3\n", want: CPUStat{Usage: n(3), User: n(2), System: n(1)}},
		{text: "usage_usec 3\nuser_usec x\nsystem_usec 1\n", want: CPUStat{Usage: n(3), System: n(1)}, garbled: true},
		{text: "usage_usec 3\nuser_usec 2\nsystem_usec 1\nnr_periods ?\n", want: CPUStat{Usage: n(3), User: n(2), System: n(1)}, garbled: true},
		{text: "usage_usec 3\nuser_u", want: CPUStat{Usage: n(3)}, garbled: true},
		{text: "", garbled: true},
	})
}

func TestMemoryStatBeforeTheKernelKey(t *testing.T) {
	parses(t, parseMemoryStat, []parseCase[MemoryStat]{{
		text: "anon 1\nfile 2\nkernel_stack 9\nshmem 3\nfile_mapped 9\nanon_thp 9\ninactive_file 4\npgmajfault 5\n",
		want: MemoryStat{Anon: n(1), File: n(2), Shmem: n(3), FileMapped: n(9), InactiveFile: n(4), MajorFaults: n(5)},
	}})
}

func TestCPUMax(t *testing.T) {
	parses(t, parseCPUMax, []parseCase[Maybe[CPUMax]]{
		{text: "max 100000\n", want: Some(CPUMax{Unlimited, 100000})},
		{text: "200000 50000\n", want: Some(CPUMax{200000, 50000})},
		{text: "50000 0\n", garbled: true},
		{text: "0 100000\n", garbled: true},
		{text: "50000\n", garbled: true},
		{text: "", garbled: true},
	})
}

func TestCPUList(t *testing.T) {
	parses(t, parseCPUList, []parseCase[Maybe[uint64]]{
		{text: "0-3,8,10-11\n", want: n(7)},
		{text: "5\n", want: n(1)},
		{text: "\n", want: n(0)},
		{text: "3-1\n", garbled: true},
		{text: "0-3,2\n", garbled: true},
		{text: "0-\n", garbled: true},
		{text: "", garbled: true},
	})
}

func TestPressure(t *testing.T) {
	parses(t, parsePressure, []parseCase[Pressure]{
		{text: "some avg10=0.00 avg60=0.00 avg300=0.00 total=7\n", want: Pressure{Some: n(7)}},
		{text: "some total=7 new=1\nfull avg10=0.00 total=x\n", want: Pressure{Some: n(7)}, garbled: true},
		{text: "", garbled: true},
	})
}

func TestIOStat(t *testing.T) {
	const keys = "rbytes=4096 wbytes=2 rios=1 wios=3"
	on := func(minors ...uint32) (stats []IOStat) {
		for _, minor := range minors {
			stats = append(stats, IOStat{Device: DeviceNumber{7, minor}, IO: IO[uint64]{4096, 2, 1, 3}})
		}
		return stats
	}
	parses(t, func(text []byte) ([]IOStat, error) { return parseIOStat(text, nil) }, []parseCase[[]IOStat]{
		{text: ""},
		{text: "252:0 "},
		{text: "7:7 7:6 7:4 " + keys + "\n", want: on(4)},
		{text: "7:1 \n7:2  cost.usage=0 cost.wait=0\n7:3 " + keys + "\n", want: on(3)},
		{text: "7:1 wios=3 cost.vrate=100.00 depth=max rios=1 wbytes=2 rbytes=4096\n", want: on(1)},
		{
			text: "7:1 " + keys + " cost.usage=5 cost.wait=6 cost.indebt=7 cost.indelay=8\n",
			want: []IOStat{{DeviceNumber{7, 1}, on(1)[0].IO, IOCost{n(5), n(6), n(7), n(8)}}},
		},
		{text: "7:2 " + keys + "\n7:1 " + keys + "\n7:2 " + keys + "\n", want: on(1, 2)},
		{text: "7:1 " + keys + "\nnonsense\n7:3 " + keys + "\n", want: on(1, 3), garbled: true},
		{text: "7:1 rbytes=x wbytes=2 rios=1 wios=3\n7:3 " + keys + "\n", want: on(3), garbled: true},
		{text: "7:1 rbytes=4096 wby", garbled: true},
		{text: "7:1 " + keys + "\n(unknown) " + keys + "\n7:2 (unknown) " + keys + "\n(unknown) 7:3 " + keys + "\n", want: on(1, 3)},
		{text: keys + "\n", garbled: true},
	})

	var many strings.Builder
	for minor := range maxDevices + 1 {
		fmt.Fprintf(&many, "7:%d %s\n", minor, keys)
	}
	if stats, err := parseIOStat([]byte(many.String()), nil); len(stats) > 0 || !errors.Is(err, ErrTooLarge) {
		t.Errorf("too many devices gave %d and %v", len(stats), err)
	}
}

const (
	netDevHeadings = "Inter-|   Receive |  Transmit\n face |bytes    packets|bytes\n"
	netDevCounts   = "68210035552 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n"
)

func TestNetDev(t *testing.T) {
	named := func(names ...string) (list []Interface) {
		for _, name := range names {
			list = append(list, Interface{name, Traffic[uint64]{Flow[uint64]{68210035552, 2, 3, 4}, Flow[uint64]{9, 10, 11, 12}}})
		}
		return list
	}
	lines := func(names ...string) string {
		return netDevHeadings + strings.Join(append(names, ""), ":"+netDevCounts)
	}
	parses(t, func(text []byte) ([]Interface, error) { return New(Paths{}, 0).parseNetDev(text, 3, nil) }, []parseCase[[]Interface]{
		{text: lines("  eth0"), want: named("eth0")},
		{text: lines("eth0:1", "a|b", "\xff💩"), want: named("a|b", "eth0:1", "\xff💩")},
		{text: lines("lo", "eth0", "lo"), want: named("eth0", "lo")},
		{text: lines("lo") + "eth0: 1 2 3\n", want: named("lo"), garbled: true},
		{text: lines("a", "b", "c", "d"), want: []Interface{}, garbled: true},
		{text: "lo:" + netDevCounts, garbled: true},
		{text: "", garbled: true},
	})
}

func TestStat(t *testing.T) {
	parses(t, parseStat, []parseCase[Stat]{
		// The 100 ticks of guest time are inside the user time already. CPU 1 is offline.
		{text: "cpu 100 0 0 100 0 0 0 0 100 0\ncpu0 1\ncpu2 1\nbtime 9\n", want: Stat{n(2), Some(CPUTimes{User: 100}), n(9)}},
		{text: "cpu  1 2 3 4 5 6 7\ncpu0 1\ncpufreq 3\n", want: Stat{CPUs: n(1), Times: Some(CPUTimes{1, 2, 3, 6, 7})}},
		{text: "cpu 1 x\ncpu0 1\n", want: Stat{CPUs: n(1)}, garbled: true},
		{text: "", garbled: true},
	})
}

// parseMemoryTotal does not mind the other lines.
func parseMemoryTotal(text []byte) (Maybe[uint64], error) {
	m, err := parseMemInfo(text)
	if m.Total.OK {
		err = nil
	}
	return m.Total, err
}

func TestMemoryTotal(t *testing.T) {
	parses(t, parseMemoryTotal, []parseCase[Maybe[uint64]]{
		{text: "MemFree: 1 kB\nMemTotal:       4 kB\n", want: n(4096)},
		{text: "MemTotal: 0 kB\n", garbled: true},
		{text: "MemTotal: 40", garbled: true},
	})
}

const processStatTail = " S 1 5 5 0 -1 4194560 120 0 0 0 3 1 0 0 20 0 1 0 4242 2506752 224\n"

func TestProcessStat(t *testing.T) {
	rss := n(224 * uint64(os.Getpagesize()))
	parses(t, parseProcessStat, []parseCase[ProcessStat]{
		{text: "5 (sh)" + processStatTail, want: ProcessStat{Name: "sh", State: 'S', Threads: 1, CPU: 4, Start: 4242, RSS: rss}},
		{text: "5 (a) R 1\n(b))" + processStatTail, want: ProcessStat{Name: "a) R 1\n(b)", State: 'S', Threads: 1, CPU: 4, Start: 4242, RSS: rss}},
		{text: "5 (zombie) Z 1 5 5 0 -1 4227084 0 0 0 0 0 0 0 0 20 0 1 0 7 0 0\n", want: ProcessStat{Name: "zombie", State: 'Z', Threads: 1, Start: 7, Ending: true}},
		{text: "5 (leader) Z 1 5 5 0 -1 4227084 0 0 0 0 0 0 0 0 20 0 3 0 7 0 0\n", want: ProcessStat{Name: "leader", State: 'Z', Threads: 3, Start: 7}},
		{text: "5 (killed) D 1 5 5 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 7 0 224 0 0 0 0 0 0 256 0\n", want: ProcessStat{Name: "killed", State: 'D', Threads: 2, Start: 7, RSS: rss, Ending: true}},
		{text: "5 (sh) S 1", garbled: true},
		{text: "", garbled: true},
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "007", "18446744073709551615", "18446744073709551616", "99999999999999999999", "-1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := Maybe[uint64]{}
		if value, err := strconv.ParseUint(text, 10, 64); err == nil {
			want = n(value)
		}
		equal(t, text, number([]byte(text)), want)
	})
}

// FuzzKernelFiles gives every parser the same text. Where one reports no error, it must have its values.
func FuzzKernelFiles(f *testing.F) {
	for _, seed := range []string{
		"max\n", "50000 100000\n", "0-3,8\n", "populated 1\n", "usage_usec 3\nuser_usec 2\nsystem_usec 1\n",
		"anon 1\nfile 2\nshmem 3\ninactive_file 4\npgmajfault 5\n", "high 0\nmax 0\noom 1\noom_kill 1\n", "some total=1\nfull total=1\n",
		"7:7 7:4 rbytes=1 wbytes=0 rios=1 wios=0\n", netDevHeadings + "lo:" + netDevCounts, "cpu 1 2 3 4 5 6 7\ncpu0 1\nbtime 1\n",
		"MemTotal: 4 kB\n", "5 (sh)" + processStatTail, "1:cpu:/\n0::/../a.scope\n", "DEVNAME=sda\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		holds(t, text, parseLimit, func(v Maybe[uint64]) bool { return v.OK })
		holds(t, text, parseCPUMax, func(v Maybe[CPUMax]) bool { return v.OK && v.Value.Quota > 0 && v.Value.Period > 0 })
		holds(t, text, parseCPUList, func(v Maybe[uint64]) bool { return v.OK && v.Value <= 1<<20+1 })
		holds(t, text, parseCgroupEvents, func(CgroupEvents) bool { return strings.Contains(string(text), "populated ") })
		holds(t, text, parseCPUStat, func(v CPUStat) bool { return v.Usage.OK && v.User.OK && v.System.OK })
		holds(t, text, parseMemoryStat, func(v MemoryStat) bool { return v.Anon.OK && v.InactiveFile.OK })
		holds(t, text, parseMemoryEvents, func(v MemoryEvents) bool { return v.OOMKill.OK })
		holds(t, text, parsePressure, func(v Pressure) bool { return v.Some.OK })
		holds(t, text, parseStat, func(v Stat) bool { return v.Times.OK && v.CPUs.Value > 0 })
		holds(t, text, parseMemoryTotal, func(v Maybe[uint64]) bool { return v.Value >= 1024 })
		holds(t, text, parseProcessStat, func(s ProcessStat) bool { return s.State != 0 })
		holds(t, text, parseProcessCgroup, func(v string) bool { return strings.HasPrefix(v, "/") })
		holds(t, text, parseDevName, func(v string) bool { return !strings.Contains(v, "\n") })
		equal(t, "a negative pid", slices.ContainsFunc(parsePIDs(text), func(pid int) bool { return pid < 0 }), false)

		stats, _ := parseIOStat(text, nil)
		distinct(t, stats, func(s IOStat) string { return s.Device.String() })
		interfaces, _ := New(Paths{}, 0).parseNetDev(text, 8, nil)
		distinct(t, interfaces, func(in Interface) string { return in.Name })
	})
}

func holds[T any](t *testing.T, text []byte, parse func([]byte) (T, error), whole func(T) bool) {
	t.Helper()
	if value, err := parse(text); err == nil && !whole(value) {
		t.Errorf("%q gave %+v and no error", text, value)
	}
}

func distinct[T any](t *testing.T, list []T, name func(T) string) {
	t.Helper()
	seen := map[string]bool{"": true}
	for _, element := range list {
		if seen[name(element)] {
			t.Errorf("%q is empty or comes twice", name(element))
		}
		seen[name(element)] = true
	}
}
