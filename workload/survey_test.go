package workload

import (
	"testing"
	"testing/synctest"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// survey takes the step that starts a pass, and the one that shows its results.
func (r *rig) survey() {
	for range 2 {
		r.step()
		synctest.Wait()
	}
}

func (r *rig) processWith(name string, pid int, d simnode.Descriptors) {
	r.process(name, pid, uint64(pid), simnode.HostNamespace)
	r.WriteDescriptors(pid, d)
}

func TestDescriptorsAddUpOverTheProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, only(DescriptorsSignal, CAdvisorSignal))
		r.add("a", simnode.Cgroup{Procs: []int{50, 51}})
		r.processWith("a", 50, simnode.Descriptors{Files: 8, Sockets: 2, Limit: 100})
		r.processWith("a/child", 51, simnode.Descriptors{Files: 3, Limit: 4})
		r.processWith("a", 52, simnode.Descriptors{Sockets: 5, Limit: 1}) // A sandbox.
		r.processWith("a", 53, simnode.Descriptors{Limit: 100})
		r.Remove("proc/53/net") // A zombie.
		r.processWith("other", 54, simnode.Descriptors{Files: 9, Limit: 9})
		r.survey()
		equal(t, "descriptors", r.get("a").Descriptors, &Descriptors{Processes: 3, Open: n(18), Sockets: n(7), Limit: n(100), Ratio: f(0.75)})

		r.Write("proc/51/limits", "garbled")
		r.survey()
		equal(t, "without one's limit", r.get("a").Descriptors, &Descriptors{Processes: 3, Open: n(18), Sockets: n(7), Limit: n(100)})
		r.logged("no number for Max open files", 1)

		r.Remove("proc/50/fd")
		r.Write("proc/50/fd", "")
		r.survey()
		equal(t, "without one's descriptors", r.get("a").Descriptors, &Descriptors{Processes: 3, Limit: n(100)})

		r.RemoveCgroup(cgroupOf("a"))
		r.set("a", simnode.Cgroup{})
		equal(t, "a successor's", r.stepTo("a").Descriptors, nil)
		synctest.Wait()
	})
}

func TestTCPIsReportedOnceForANamespaceAndNeverForTheHosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, only(TCPSignal))
		r.WriteNamespace("pod", nic("eth0", 0))
		for pid, name := range map[int]string{50: "owner", 51: "guest", 52: simnode.HostNamespace} {
			r.add(name, simnode.Cgroup{Procs: []int{pid}})
			r.process(name, pid, uint64(pid), map[bool]string{true: name, false: "pod"}[name == simnode.HostNamespace])
			r.WriteTCP(pid, simnode.TCP{Established: 3, Listening: 1, Retransmits: 7, ListenDrops: 8})
		}
		r.survey()
		got := r.get("owner").TCP
		sockets := procfs.Some(procfs.TCPSockets{IPv4: procfs.TCPStates{Established: 3, Listen: 1}})
		equal(t, "the owner's", got, &TCP{ReadTime: got.ReadTime, Sockets: sockets, Retransmits: n(7), ListenDrops: n(8)})
		equal(t, "the others'", []*TCP{r.get("guest").TCP, r.get(simnode.HostNamespace).TCP}, []*TCP{nil, nil})

		r.Write("proc/50/net/tcp6", "headings\ngarbled\n")
		r.survey()
		equal(t, "with half of the sockets", r.get("owner").TCP, &TCP{ReadTime: got.ReadTime, Retransmits: n(7), ListenDrops: n(8)})
	})
}
