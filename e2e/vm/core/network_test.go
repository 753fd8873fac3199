//go:build guest

package core

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestTrafficShowsOnItsNICInItsDirection(t *testing.T) {
	t.Parallel()
	const size = 2 * mib
	files := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(files, "blob"), make([]byte, size), 0o644))
	container := inguest.RunContainer(t, "files", "--volume="+files+":/files", inguest.Busybox, "httpd", "-f", "-h", "/files")
	server := harness.Endpoint{Address: inguest.Docker(t, "inspect", "--format={{.NetworkSettings.IPAddress}}", container)}
	harness.Eventually(t, func() error {
		_, err := server.Fetch("/blob")
		return err
	})
	e := watch(t, container, "--metrics.step=2s")
	eth0 := []string{id, container, "nic", "eth0"}
	download := func() { server.Get(t, "/blob") }

	before := e.next(t)
	download()
	after := e.next(t)
	rise := func(name string) float64 { return after.Value(t, name, eth0...) - before.Value(t, name, eth0...) }
	// The margins are for headers, acknowledgements, and the segments that a slow guest sends twice.
	check(t,
		harness.Between("bytes sent", rise("workload_network_transmit_bytes_total"), size, 1.5*size),
		harness.Between("bytes received", rise("workload_network_receive_bytes_total"), 100, 0.1*size),
		after.Absent("workload_network_transmit_bytes_total", id, container, "nic", "lo"),
	)
	e.checkRate(t, "bytes_send", "workload_network_transmit_bytes_total", download, eth0...)
	e.until(t, func(s snapshot) error { return s.Equal(0, "bytes_send", id, container, "nic", "lo") })
	e.checkQuiet(t)
}

// A tap stands in for a VM's network card: the test holds both of its ends.
type tap struct {
	guest, host int
}

func newTap(t *testing.T, vmm *os.Process, name string) tap {
	t.Helper()
	var ends tap
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so that the thread ends with the goroutine.
		done <- ends.open(vmm.Pid, name)
	}()
	harness.Must(t, <-done)
	t.Cleanup(func() { check(t, unix.Close(ends.guest), unix.Close(ends.host)) })
	return ends
}

func (p *tap) open(pid int, name string) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	if p.guest, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
		return err
	}
	if p.host, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	created := unix.IoctlIfreq(p.guest, unix.TUNSETIFF, request)
	request.SetUint16(unix.IFF_UP)
	return errors.Join(created,
		unix.IoctlIfreq(p.host, unix.SIOCSIFFLAGS, request),
		unix.IoctlIfreq(p.host, unix.SIOCGIFINDEX, request),
		unix.Bind(p.host, &unix.SockaddrLinklayer{Ifindex: int(request.Uint32())}))
}

func sendFrames(t *testing.T, end, count, size int) {
	t.Helper()
	for range count {
		_, err := unix.Write(end, make([]byte, size))
		harness.Must(t, err)
	}
}

// deliver sends frames to the guest's end. A tap counts them only as they are read there.
func (p tap) deliver(t *testing.T, count, size int) {
	t.Helper()
	for range count {
		sendFrames(t, p.host, 1, size)
		harness.Eventually(t, func() error {
			_, err := unix.Read(p.guest, make([]byte, size))
			return err
		})
	}
}

func TestVMTapIsMirrored(t *testing.T) {
	t.Parallel()
	const vm = "7be1c04d92aa4f3188d05c6e21f9a3b7"
	scope := newSlice(t, "cocoon", allControllers).child(t, "vm-K2M4.scope")
	vmm := scope.sleepInNewNetwork(t)
	card := newTap(t, vmm, "tapK2M4-0")
	metaDir := t.TempDir()
	writeMeta := func(pid int) {
		path := filepath.Join(metaDir, vm)
		inguest.WriteFile(t, path, fmt.Sprintf(`{"id": %q, "kind": "vm", "appname": "billing", "entrypoint": "db",
			"labels": {"team": "pay", "eru.build": "7"}, "cgroup": %q, "netns_pid": %d, "iface": "tapK2M4-0"}`, vm, scope, pid))
		harness.Must(t, os.Rename(path, path+".json"))
	}
	writeMeta(0)
	e := watch(t, "cocoon", "--eru.meta-dir="+metaDir)
	checkUnbooted := func() {
		t.Helper()
		s := e.until(t, func(s snapshot) error {
			return present(s, "cpu_host_usage", id, vm, "appname", "billing", "entrypoint", "db", "orchestrator", "ERU", "labels", "team=pay")
		})
		check(t, s.Absent("bytes_send", id, vm), s.Absent("workload_network_transmit_bytes_total", id, vm))
	}

	sendFrames(t, card.guest, 50, 1000)
	card.deliver(t, 7, 300)
	checkUnbooted()

	writeMeta(vmm.Pid)
	onTap := []string{id, vm, "nic", "tapK2M4-0"}
	s := e.until(t, func(s snapshot) error { return present(s, "bytes_send", onTap...) })
	check(t,
		s.Equal(50*1000, "workload_network_transmit_bytes_total", onTap...),
		s.Equal(50, "workload_network_transmit_packets_total", onTap...),
		s.Equal(7*300, "workload_network_receive_bytes_total", onTap...),
		s.Equal(7, "workload_network_receive_packets_total", onTap...),
		s.Absent("", id, vm, "nic", "lo"),
	)
	e.checkRate(t, "bytes_send", "workload_network_transmit_bytes_total", func() { sendFrames(t, card.guest, 20, 1000) }, onTap...)
	e.checkRate(t, "packets_recv", "workload_network_receive_packets_total", func() { card.deliver(t, 5, 300) }, onTap...)

	writeMeta(0)
	// A step goes on without a file that is slow to read, so the change can come a step later.
	e.until(t, func(s snapshot) error { return s.Absent("bytes_send", id, vm) })
	checkUnbooted()
}

func TestNetworkOutlivesTheFirstProcess(t *testing.T) {
	t.Parallel()
	service := newSlice(t, "pod", allControllers).child(t, "pod.service")
	first := service.sleepInNewNetwork(t)
	card := newTap(t, first, "eth0")
	e := watch(t, "pod.slice")
	eth0 := []string{id, service.name(), "nic", "eth0"}
	e.until(t, func(s snapshot) error { return present(s, "bytes_recv", eth0...) })

	second := service.start(t, 0, append([]string{"nsenter", "--net", fmt.Sprint("--target=", first.Pid)}, sleepForever...)...)
	harness.Eventually(t, func() error {
		if name := inguest.ReadFile(t, fmt.Sprintf("/proc/%d/comm", second.Pid)); name != sleepForever[0] {
			return fmt.Errorf("the second process is still %s", name)
		}
		return nil
	})
	harness.Must(t, first.Signal(syscall.SIGKILL))
	harness.Eventually(t, func() error {
		return harness.Near("processes", number(t, inguest.ReadFile(t, service.file("pids.current"))), 1, 0)
	})
	sendFrames(t, card.guest, 3, 1000)
	check(t, e.next(t).Equal(3000, "workload_network_receive_bytes_total", eth0...))
	e.checkQuiet(t)
}
