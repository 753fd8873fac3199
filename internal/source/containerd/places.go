package containerd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
)

// placesOf returns where a runtime makes the cgroup for a spec's cgroupsPath. A relative place can be anywhere.
func placesOf(cgroupsPath string) []string {
	if parts := strings.Split(cgroupsPath, ":"); len(parts) == 3 && !strings.Contains(cgroupsPath, "/") {
		// SLICE:PREFIX:NAME is for systemd. A runtime that does not use it takes that for a relative path.
		return []string{cgrouptree.SlicePath(cmp.Or(parts[0], "system.slice")) + "/" + parts[1] + "-" + parts[2] + ".scope", cgroupsPath}
	}
	if clean := path.Clean(cgroupsPath); clean != "/" && clean != "." && !strings.HasPrefix(clean, "..") {
		return []string{clean}
	}
	return nil
}

// placeOfProcess reads /proc/PID/cgroup of a container's first process.
func placeOfProcess(cgroupFile, id string) []string {
	for line := range strings.Lines(cgroupFile) {
		own, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "0::/")
		if !ok {
			continue
		}
		// From inside another cgroup namespace, the path climbs to a common ancestor that it does not name.
		parts := strings.Split(own, "/")
		root := "/"
		for len(parts) > 0 && parts[0] == ".." {
			parts, root = parts[1:], ""
		}
		// The process may have moved to a child, such as an init system's init.scope.
		for i, part := range slices.Backward(parts) {
			if part == id || strings.HasSuffix(part, "-"+id+".scope") {
				parts = parts[:i+1]
				break
			}
		}
		return placesOf(root + strings.Join(parts, "/"))
	}
	return nil
}
