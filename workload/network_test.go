package workload

import (
	"fmt"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// join makes a workload whose one process is in a namespace.
func (r *rig) join(name string, pid int, started uint64, namespace string) *Target {
	r.process(name, pid, started, namespace)
	return r.add(name, simnode.Cgroup{Procs: []int{pid}})
}

// hasNetwork checks a workload's Network, and the bytes that each of its interfaces has received.
func (r *rig) hasNetwork(name, network, received string) {
	r.t.Helper()
	w, got := r.get(name), ""
	for _, nic := range w.NICs {
		got += fmt.Sprintf("%s=%d ", nic.Name, nic.Total.Received.Bytes)
	}
	equal(r.t, "network of "+name, []string{w.Network, got}, []string{network, received})
}

func TestTheHostsNetworkIsNobodys(t *testing.T) {
	r := newRig(t)
	r.join("a", 50, 500, simnode.HostNamespace)
	r.join("b", 51, 500, simnode.HostNamespace)
	r.step()
	r.hasNetwork("a", HostNetwork, "")
	r.hasNetwork("b", HostNetwork, "")

	// A container's first process joins its cgroup before it leaves the host's namespace.
	r.WriteNamespace("a", nic("eth0", 7))
	r.process("a", 50, 500, "a")
	r.step()
	r.hasNetwork("a", OwnNetwork, "eth0=7 ")

	r.steps(50)
	r.process("b", 51, 500, "a")
	r.step()
	r.hasNetwork("b", "a", "")
	r.logged("level=", 0)
}

func TestASharedNamespaceIsReportedOnce(t *testing.T) {
	r := newRig(t)
	r.WriteNamespace("pod", nic("eth0", 7))
	r.join("a-sidecar", 40, 900, "pod")
	r.join("main", 50, 500, "pod")
	r.step()
	r.hasNetwork("main", OwnNetwork, "eth0=7 ")
	r.hasNetwork("a-sidecar", "main", "")

	r.join("sandbox", 60, 1000, "pod").Sandbox = true
	r.step()
	r.hasNetwork("main", "sandbox", "")
	r.hasNetwork("sandbox", OwnNetwork, "eth0=7 ")

	r.remove("sandbox")
	r.WriteNamespace("pod", nic("eth0", 1007))
	equal(t, "the new owner's first rate", receiveRate(r.stepTo("main")), noFloat)
	r.hasNetwork("main", OwnNetwork, "eth0=1007 ")
}

func TestAnotherProcessIsChosenAndARecycledPIDLendsNothing(t *testing.T) {
	r := newRig(t)
	r.WriteNamespace("a", nic("eth0", 100))
	r.WriteNamespace("stranger", nic("eth0", 1e9))
	r.join("a", 50, 500, "a")
	r.process("a", 51, 600, "a")
	r.set("a", simnode.Cgroup{Procs: []int{51, 50}})
	equal(t, "start time", r.stepTo("a").StartTime, f(simnode.BootTime+5))

	r.process("stranger", 50, 9000, "stranger")
	r.set("a", simnode.Cgroup{Procs: []int{51}})
	r.WriteNamespace("a", nic("eth0", 200))
	equal(t, "rate", receiveRate(r.stepTo("a")), f(10))
	equal(t, "start time after its first process", r.get("a").StartTime, f(simnode.BootTime+5))
}

func TestARecycledPIDInARecycledNamespaceLendsNothing(t *testing.T) {
	r := newRig(t)
	r.WriteNamespace("first", nic("eth0", 100))
	r.WriteNamespace("second", nic("eth0", 200))
	r.join("a", 50, 500, "first")
	r.step()

	r.process("stranger", 50, 9000, "first")
	r.join("a", 51, 600, "second")
	equal(t, "received", r.stepTo("a").NICs[0].Total.Received.Bytes, 200)
}

func TestPIDsThatCgroupProcsHidesAreFoundByAScan(t *testing.T) {
	r := newRig(t)
	r.WriteNamespace("a", nic("eth0", 7))
	r.process("a", 50, 500, "a")
	r.add("a", simnode.Cgroup{Procs: []int{0}})
	r.step()
	r.hasNetwork("a", OwnNetwork, "eth0=7 ")
}

func TestThePayloadsNamespaceAndNotTheSupervisors(t *testing.T) {
	r := newRig(t)
	r.WriteNamespace("a", nic("host0", 7))
	r.add("a", simnode.Cgroup{}).Payload = "payload"
	r.process("a/supervisor", 50, 500, simnode.HostNamespace)
	r.set("a/supervisor", simnode.Cgroup{Procs: []int{50}})
	r.process("a/payload", 51, 600, "a")
	r.set("a/payload", simnode.Cgroup{Procs: []int{51}})
	r.step()
	r.hasNetwork("a", OwnNetwork, "host0=7 ")
}

func TestAVMsTapIsMirrored(t *testing.T) {
	r := newRig(t)
	tap := procfs.Traffic[uint64]{Received: procfs.Flow[uint64]{Bytes: 1, Packets: 2, Errors: 3, Drops: 4}, Sent: procfs.Flow[uint64]{Bytes: 5, Packets: 6, Errors: 7, Drops: 8}}
	r.WriteNamespace("vmm", nic("eth0", 99), simnode.NIC{Name: "tap0", Traffic: tap})
	r.join("vm", 50, 500, "vmm").Attachment = Attachment{Interfaces: []string{"tap0"}, Mirrored: true, Unbooted: true}
	r.steps(2)
	r.hasNetwork("vm", "", "")
	r.logged("has not booted", 1)

	r.change("vm", func(t *Target) { t.PID, t.Unbooted = 50, false })
	equal(t, "nics", r.stepTo("vm").NICs, []NIC{{Name: "tap0", Total: procfs.Traffic[uint64]{Received: tap.Sent, Sent: tap.Received}}})
	equal(t, "rate", receiveRate(r.stepTo("vm")), f(0))
}

func TestAGivenPIDThatHasPassedToAStranger(t *testing.T) {
	written := time.Unix(simnode.BootTime+10, 0)
	for name, test := range map[string]struct {
		cgroup   string
		started  uint64
		replaced bool
		want     string
	}{
		"started before it was recorded":    {cgroup: "other", started: 500, want: "eth0=7 "},
		"started after it was recorded":     {cgroup: "other", started: 9000},
		"replaced while we watched":         {cgroup: "other", started: 600, replaced: true},
		"later, but in the workload itself": {cgroup: "a/child", started: 9000, want: "eth0=7 "},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.WriteNamespace("a", nic("eth0", 7))
			r.add("a", simnode.Cgroup{}).Attachment = Attachment{PID: 50, PIDTime: written}
			if test.replaced {
				r.process("other", 50, 500, "a")
				r.step()
			}
			r.process(test.cgroup, 50, test.started, "a")
			r.steps(2)
			r.hasNetwork("a", map[bool]string{true: OwnNetwork}[test.want != ""], test.want)
		})
	}
}

func TestAMacvtapBesideATapKeepsItsDirection(t *testing.T) {
	r := newRig(t)
	r.WriteHostInterface(nic("macvtap0", 5))
	r.WriteHostInterface(nic("vnet0", 7))
	r.add("vm", simnode.Cgroup{}).Attachment = Attachment{Interfaces: []string{"vnet0", "macvtap0"}, Mirrored: true, Macvtaps: []string{"macvtap0"}}
	r.step()
	r.hasNetwork("vm", OwnNetwork, "macvtap0=5 vnet0=0 ")
}

func TestHostInterfacesComeFromSysfsOrPID1(t *testing.T) {
	r := newRig(t)
	r.WriteHostInterface(nic("veth0", 1))
	r.WriteNamespace(simnode.HostNamespace, nic("eth0", 99), nic("veth0", 2), nic("tap1", 3), nic("tap0", 4))
	r.add("a", simnode.Cgroup{}).Interfaces = []string{"veth0"}
	r.add("b", simnode.Cgroup{}).Interfaces = []string{"tap1", "tap0"}
	r.add("c", simnode.Cgroup{}).Interfaces = []string{"missing"}
	r.steps(2)
	r.hasNetwork("a", OwnNetwork, "veth0=1 ")
	r.hasNetwork("b", OwnNetwork, "tap0=4 tap1=3 ")
	r.hasNetwork("c", OwnNetwork, "")
	r.logged("interface is not there", 1)
}

func TestTooManyInterfacesAreRefusedAndCounted(t *testing.T) {
	r := newRig(t)
	var many []simnode.NIC
	for i := range 10_000 {
		many = append(many, nic(fmt.Sprint("dummy", i), 1))
	}
	r.WriteNamespace("a", many...)
	r.WriteNamespace("b", nic("eth0", 7))
	r.join("a", 50, 500, "a")
	r.join("b", 51, 500, "b")
	r.step()
	equal(t, "refusals", r.step().Refusals[0], Refusal{Limit: "kernel_file", Count: 2})
	r.hasNetwork("a", OwnNetwork, "")
	r.hasNetwork("b", OwnNetwork, "eth0=7 ")
	r.logged("over the size limit", 1)
}
