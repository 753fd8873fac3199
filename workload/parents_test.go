package workload

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

func withParents(c *Config) { c.Parents = true }

func cgroupsOf(workloads []Workload) (cgroups []string) {
	for _, w := range workloads {
		cgroups = append(cgroups, w.Cgroup)
	}
	return cgroups
}

func TestParentsAreTheCgroupsAboveRunningWorkloads(t *testing.T) {
	const pod = "/kubepods/pod1"
	r := newRig(t, only(CAdvisorSignal), withParents)
	equal(t, "without a workload", cgroupsOf(r.step().Parents), []string{"/"})

	r.WriteCgroup("/kubepods", simnode.Cgroup{Periods: 3})
	r.WriteCgroup(pod, simnode.Cgroup{User: 7, Quota: 50_000, Periods: 3, Anon: 4096, MemoryMax: 8192, Tasks: 2, Disks: []simnode.Disk{disk(0, 9)}})
	for pid, name := range map[int]string{50: "sandbox", 60: "app"} {
		target := r.addAt(pod+"/"+name, simnode.Cgroup{Procs: []int{pid}})
		target.App, target.Namespace, target.Pod = App{Appname: "site", Entrypoint: name, Orchestrator: kubernetes}, "shop", "web"
		r.WriteProcess(simnode.Process{PID: pid, Started: uint64(100 * pid), Cgroup: target.Cgroup, Namespace: simnode.HostNamespace})
	}
	r.add("stopped", simnode.Cgroup{Empty: true})
	parents := r.step().Parents
	equal(t, "parents", cgroupsOf(parents), []string{"/", "/kubepods", pod})
	above, p := parents[1], parents[2]
	equal(t, "names", []Target{*above.Target, *p.Target},
		[]Target{{Cgroup: "/kubepods"}, {Cgroup: pod, Namespace: "shop", Pod: "web", App: App{Appname: "web", Orchestrator: kubernetes}}})
	equal(t, "the pod's values",
		[]procfs.Maybe[uint64]{p.CPU.Usage, p.CPU.Periods, p.Memory.WorkingSet, p.Memory.Max, p.PIDs.Current, p.PIDs.Max, n(p.Devices[0].Total.ReadBytes)},
		[]procfs.Maybe[uint64]{n(7), n(3), n(4096), n(8192), n(2), n(procfs.Unlimited), n(9)})
	equal(t, "starts", []procfs.Maybe[float64]{above.StartTime, p.StartTime}, []procfs.Maybe[float64]{noFloat, f(simnode.BootTime + 50)})
	equal(t, "periods without a quota", above.CPU.Periods, noCount)
	r.logged("level=warn", 0)

	r.WriteCgroupFile(pod, "memory.current", "garbled")
	p = r.step().Parents[2]
	equal(t, "beside a garbled file", []procfs.Maybe[uint64]{p.CPU.Usage, p.Memory.WorkingSet}, []procfs.Maybe[uint64]{n(7), noCount})
	r.logged("memory.current", 1)
}

func TestTheRootHasTheNodesMemoryInterfacesAndDisks(t *testing.T) {
	r := newRig(t, only(CAdvisorSignal), withParents)
	r.WriteCgroupFile("/", "memory.stat", "anon 300\nfile 200\nshmem 0\nkernel 9\ninactive_file 50\npgmajfault 0\n")
	r.WriteMemory(simnode.Memory{Total: 1 << 20, SwapTotal: 3 << 10, SwapFree: 1 << 10})
	r.WriteNamespace(simnode.HostNamespace, nic("lo", 1), nic("docker0", 2), nic("eth0", 3), nic("veth12", 4))
	r.Write("proc/1/mountinfo", "1 0 253:0 / / rw - ext4 /dev/mapper/root rw\n2 1 253:0 /srv /bound rw - ext4 /dev/dm-0 rw\n"+
		"3 1 0:40 / /data rw - btrfs /dev/sdb rw\n4 1 0:41 / /run rw - tmpfs tmpfs rw\n5 1 0:42 / /home/a/m rw - fuse.sshfs /dev/sda rw\n")
	const counts = " 1 2 3 4 5 6 7 8 9 10 11\n"
	r.Write("proc/diskstats", "8 0 sda"+counts+"8 16 sdb"+counts+"253 0 dm-0"+counts)
	s := r.step()
	root := s.Parents[0]
	m := root.Memory
	equal(t, "memory", []procfs.Maybe[uint64]{m.Current, m.WorkingSet, m.Swap, m.Max, m.SwapMax, m.Peak},
		[]procfs.Maybe[uint64]{n(500), n(450), n(2 << 10), n(1 << 20), n(3 << 10), noCount})
	equal(t, "interfaces", root.NICs, []NIC{{Name: "eth0", Total: nic("eth0", 3).Traffic}})
	equal(t, "start", root.StartTime, f(simnode.BootTime))
	var disks []string
	for _, d := range s.Node.Disks {
		disks = append(disks, d.Source+" is "+d.Name)
	}
	equal(t, "disks", disks, []string{"/dev/mapper/root is dm-0", "/dev/sdb is sdb"})
	equal(t, "gaps", s.Node.Gaps, nil)
}

func TestParentsCostNoSecondReadAndChangeNoWorkload(t *testing.T) {
	with, without := newRig(t, withParents), newRig(t)
	for _, r := range []*rig{with, without} {
		r.addSiblings(2)
		r.WriteCgroup("/s.slice", simnode.Cgroup{CPUSet: "0-1", Quota: 20_000, Anon: 4 << 20, MemoryMax: 8 << 20})
		r.step()
	}
	counts := with.opened(func() { with.step() })
	counts["/s.slice/memory.events"]-- // The count of OOM kills needs a reading from before the walk.
	for file, count := range counts {
		equal(t, file, count, 1)
	}
	counts = without.opened(func() { without.step() })
	equal(t, "reads that only parents need", counts["/s.slice/io.stat"]+counts["/proc/diskstats"]+counts["/proc/1/net/dev"], 0)
	a, b := with.sampler.Snapshot(), without.sampler.Snapshot()
	equal(t, "limits and groups", []any{a.Workloads[0].CPU, a.Workloads[0].Memory, a.Groups, a.Rest}, []any{b.Workloads[0].CPU, b.Workloads[0].Memory, b.Groups, b.Rest})
	equal(t, "parents that nobody asked for", b.Parents, nil)
}
