// Package cgrouppath says how cgroups stand to each other, by their paths.
package cgrouppath

import "strings"

// Some runtimes make a child of the workload's cgroup, and write its limits there.
const (
	CrunChild    = "container"
	LibvirtChild = "libvirt"
)

// TopLevel returns the child of the root that a cgroup is in, or is. It is empty for an empty path.
func TopLevel(cgroup string) string {
	if end := strings.IndexByte(strings.TrimPrefix(cgroup, "/"), '/'); end >= 0 {
		return cgroup[:end+1]
	}
	return cgroup
}

// Within reports whether a cgroup is outer or below it.
func Within(cgroup, outer string) bool {
	rest, found := strings.CutPrefix(cgroup, strings.TrimSuffix(outer, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// IsUsers reports whether a cgroup is below a user's own systemd, where that user can make as many as they like.
func IsUsers(cgroup string) bool {
	_, below, found := strings.Cut(cgroup, "/user@")
	return found && strings.Contains(below, ".service/")
}
