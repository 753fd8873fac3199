package exporter

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A mapping is a range of the address space.
type mapping struct {
	start, end uintptr
}

// releaseStartPages takes the program's own pages out of its resident set. Initializing every library and parsing
// the flags have mapped nearly all of them, and a quarter is never needed again. The rest comes back from the
// page cache as it is used.
func releaseStartPages() {
	// If any of this fails, the pages stay.
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchangedMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

// unchangedMappings are those of a file that are read-only, and equal to it. A loader's relocations and a debugger's
// breakpoints are anonymous pages, which would be lost.
//
//	00400000-00d62000 r-xp 00000000 fe:00 1234    /usr/bin/workload_exporter
//	Anonymous:             0 kB
func unchangedMappings(smaps, file string) []mapping {
	var unchanged []mapping
	var head string
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			head = line
		case fields[0] == "Anonymous:" && fields[1] == "0" && file != "" && strings.HasSuffix(head, " "+file+"\n"):
			var m mapping
			var access string
			if _, err := fmt.Sscanf(head, "%x-%x %s", &m.start, &m.end, &access); err == nil && !strings.Contains(access, "w") {
				unchanged = append(unchanged, m)
			}
		}
	}
	return unchanged
}
