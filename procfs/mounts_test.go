package procfs

import "testing"

func TestMount(t *testing.T) {
	parses(t, parseMount, []parseCase[Mount]{
		{text: "27 1 254:1 / / rw,relatime shared:1 - ext4 /dev/vda1 rw", want: Mount{DeviceNumber{254, 1}, "/", "ext4", "/dev/vda1"}},
		{text: `9 1 0:40 /sub /a\040-\040b\134 rw - tmpfs  rw`, want: Mount{DeviceNumber{0, 40}, `/a - b\`, "tmpfs", ""}},
		{text: `9 1 0:40 / /a\9\ rw - tmpfs x rw`, want: Mount{DeviceNumber{0, 40}, `/a\9\`, "tmpfs", "x"}},
		{text: "27 1 254:1 / / rw - ext4", garbled: true},
		{text: "27 1 vda / / rw - ext4 /dev/vda1 rw", garbled: true},
		{text: "", garbled: true},
	})
}

func TestDiskStat(t *testing.T) {
	parses(t, parseDiskStat, []parseCase[DiskStat]{
		{text: " 259       1 nvme0n1p1 1 2 3 4 5 6 7 8 9 10 11 0 0", want: DiskStat{DeviceNumber{259, 1}, "nvme0n1p1", DiskFlow{1, 2, 3, 4}, DiskFlow{5, 6, 7, 8}, 9, 10, 11}},
		{text: "8 0 sda 1 2 3 4", garbled: true},
		{text: "", garbled: true},
	})
}
