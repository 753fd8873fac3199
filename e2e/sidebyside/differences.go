package sidebyside

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func named(pattern string) func(harness.Sample) bool {
	whole := regexp.MustCompile("^(container|machine)_(" + pattern + ")$")
	return func(s harness.Sample) bool { return whole.MatchString(s.Name) }
}

var (
	neverMeasured = named(`cpu_load_.*|tasks_state|cpu_books|cpu_drawers|nvm_.*`)
	diskSpace     = named(`fs_(usage|limit)_bytes|fs_inodes_.*`)
	inodes        = named(`fs_inodes_.*`)
	ofDevice      = named(`fs_(reads|writes|sector_.*|.*_merged|(read|write|io_time.*)_seconds)_total|fs_io_current`)
	ioTime        = named(`fs_(read|write|io_time.*)_seconds_total`)
	ofProcesses   = named(`processes|file_descriptors|sockets|ulimits_soft`)
	ofNetwork     = named(`network_.*`)
	ofTCP         = named(`network_tcp6?_usage_total`)
	age           = named(`(start|creation)_time_seconds`)
	zeroOnV2      = named(`memory_(kernel_usage|failcnt)`)
	memoryBytes   = named(`memory_(usage_bytes|working_set_bytes)`)
)

func isRoot(s harness.Sample) bool      { return s.Labels["id"] == "/" }
func isSlice(s harness.Sample) bool     { return strings.HasSuffix(s.Labels["id"], ".slice") }
func isContainer(s harness.Sample) bool { return s.Labels["name"] != "" }

// isOnHostNetwork goes by the names that the tests give.
func isOnHostNetwork(s harness.Sample) bool { return strings.HasPrefix(s.Labels["pod"], "proxy-") }

// mayLack reports whether the exporter may be without a series of the peer.
func mayLack(s harness.Sample) bool {
	switch {
	case neverMeasured(s):
		return s.Value == 0
	case inodes(s) && isContainer(s):
		return true // The peer has 0 free ones, and those in use as the total.
	case diskSpace(s):
		return !strings.HasPrefix(s.Labels["device"], "/dev/vd") || s.Labels["pod"] != "" && s.Labels["container"] == ""
	case ofDevice(s):
		// The peer gives a container the whole device's counts, and a file system without a device zeros.
		return isContainer(s) || s.Value == 0
	case ofNetwork(s):
		return isOnHostNetwork(s) || ofTCP(s) && (isRoot(s) || s.Value == 0 && !isContainer(s))
	case ofProcesses(s):
		return isRoot(s) || isSlice(s)
	case age(s):
		return isSlice(s) && s.Labels["pod"] == ""
	case s.Name == "container_threads":
		return isRoot(s) // The peer counts the kernel's there.
	}
	// The peer has 0 for a file that the cgroup does not have. A container has them all.
	return s.Value == 0 && (isRoot(s) || !isContainer(s) && strings.HasPrefix(s.Name, "container_spec_cpu_"))
}

// mayAdd reports whether the exporter may have a series that the peer has not.
func mayAdd(s harness.Sample) bool {
	// The kubelet has no size for a container of containerd.
	return s.Name == "container_ulimits_soft" && !isContainer(s) || diskSpace(s) && s.Labels["container"] != ""
}

// compare returns an error unless the peer's sample fits the range that our series has had.
func compare(their harness.Sample, low, high float64) error {
	value, margin := their.Value, 1e-6
	switch {
	case zeroOnV2(their) && value == 0:
		return nil
	case their.Name == "container_oom_events_total" && isSlice(their) && value == 0:
		return nil // The peer counts a kill only in the victim's own cgroup.
	case their.Name == "container_spec_cpu_shares" && isContainer(their) && value <= high:
		margin = 27 // The peer may work them out from the weight, of which one is 26.2 shares.
	case ioTime(their):
		value *= 1e6 // The peer takes milliseconds for nanoseconds.
	case memoryBytes(their):
		margin = 512 << 10 // The kernel moves charges between its per-CPU caches, even for the idle.
	case diskSpace(their) && isRoot(their):
		margin = 0.02 * value // The guest writes to its disk between two measurements.
	case diskSpace(their):
		margin = 256 << 10 // The peer counts blocks, and the runtime's own files for the container.
	case age(their) && isRoot(their):
		value, margin = min(value, high), 60 // The peer has the boot time cut to a minute, or a file's time, which is later.
	case age(their) && isSlice(their):
		low, margin = low-300, 30 // The peer has the age of a pod's cgroup, in which the first process starts later.
	case their.Name == "container_file_descriptors":
		low-- // We count the descriptor that a waiting accept has reserved.
	case age(their), their.Name == "container_last_seen":
		margin = 30
	}
	if value < low-margin || value > high+margin {
		return fmt.Errorf("the peer has %v, and we had %.10g to %.10g", their, low, high)
	}
	return nil
}
