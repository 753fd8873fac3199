//go:build guest

package core

import (
	"os"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestDirectWriteShowsUnderItsDevice(t *testing.T) {
	t.Parallel()
	service := newService(t, "writer")
	e := watch(t, "writer", "--metrics.step=2s")
	disk := harness.Run(t, "findmnt", "--noheadings", "--output=SOURCE", "/job")
	onDisk := []string{id, service.name(), "dev", disk}
	t.Cleanup(func() { os.Remove("/job/written") })

	service.run(t, "dd if=/dev/zero of=/job/written bs=256k count=32 oflag=direct; dd if=/job/written of=/dev/null bs=256k count=12 iflag=direct")
	// The margin is for the file system's own blocks.
	s := e.next(t)
	check(t,
		s.Between(8*mib, 8.5*mib, "io_service_bytes_write", onDisk...),
		s.Between(8*mib, 8.5*mib, "workload_io_written_bytes_total", onDisk...),
		s.Between(32, 64, "io_serviced_write", onDisk...),
		s.Between(3*mib, 3.5*mib, "io_service_bytes_read", onDisk...),
		s.Between(12, 31, "io_serviced_read", onDisk...),
	)
	e.checkRate(t, "io_service_bytes_write_per_second", "workload_io_written_bytes_total", func() {
		service.run(t, "dd if=/dev/zero of=/job/written bs=256k count=4 oflag=direct conv=notrunc")
	}, onDisk...)
	e.checkQuiet(t)
}

func TestLoopDeviceOnADiskCountsEachByteOnce(t *testing.T) {
	t.Parallel()
	// Through the page cache, the disk's bytes would go to the cgroup that made the file.
	loop := inguest.Sh(t, "fallocate -l 16M /job/looped; sync /job/looped; losetup --direct-io=on --find --show /job/looped; rm /job/looped")
	inguest.Undo(t, "losetup", "--detach", loop)
	disk := harness.Run(t, "findmnt", "--noheadings", "--output=SOURCE", "/job")
	service := newService(t, "looped")

	service.run(t, "dd if=/dev/zero of="+loop+" bs=256k count=32 oflag=direct conv=fsync")
	written := watch(t, "looped").next(t).Select("workload_io_written_bytes_total", id, service.name())
	check(t,
		written.Equal(8*mib, "", "dev", loop, "stacked", "true"),
		written.Between(8*mib, 8.5*mib, "", "dev", disk, "stacked", "false"),
		harness.Between("the sum over unstacked devices", written.Select("", "stacked", "false").Sum(), 8*mib, 8.5*mib),
	)
}

func TestStackedDeviceCountsEachByteOnce(t *testing.T) {
	t.Parallel()
	// The loop device's file is in memory, so that nothing is written below it.
	loop := inguest.Sh(t, "truncate -s 16M /dev/shm/lower; losetup --find --show /dev/shm/lower; rm /dev/shm/lower")
	inguest.Undo(t, "losetup", "--detach", loop)
	harness.Run(t, "dmsetup", "create", "upper", "--table", "0 32768 linear "+loop+" 0")
	inguest.Undo(t, "dmsetup", "remove", "--retry", "upper")
	upper := "/dev/" + strings.TrimSpace(harness.Run(t, "dmsetup", "info", "--columns", "--noheadings", "--options=blkdevname", "upper"))
	service := newService(t, "stacked")

	service.run(t, "dd if=/dev/zero of="+upper+" bs=64k count=64 oflag=direct")
	written := watch(t, "stacked").next(t).Select("workload_io_written_bytes_total", id, service.name())
	check(t,
		written.Equal(4*mib, "", "dev", upper, "stacked", "true"),
		written.Equal(4*mib, "", "dev", loop, "stacked", "false"),
		harness.Near("the sum over unstacked devices", written.Select("", "stacked", "false").Sum(), 4*mib, 0.02),
	)
}
