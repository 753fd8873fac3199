package source

import (
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// A cgroup is a directory that the walk has seen. It is kept for as long as its name is listed.
type cgroup struct {
	parent *cgroup
	// path is below the root, with a leading slash, and name is its last component. Both are empty for the root.
	name, path string
	inode      uint64

	// The walk's notes.
	children []*cgroup
	byName   map[string]*cgroup
	listed   uint64 // The step that last saw it.
	nested   bool   // It had children when last looked at.
	refused  bool   // Its children are past a limit.
	overlong bool   // It has a child whose path is too long.

	// What the runtimes make of it.
	matched, placed bool
	filtered        bool
	claim           *claim
	target          *workload.Target

	seat seat
}

// sealed reports whether the walk stops here.
func (c *cgroup) sealed() bool {
	return c.placed || c.claim != nil && c.claim.nesting == hidesInner
}

// ancestor returns the nearest cgroup above c whose name passes the test, or nil.
func (c *cgroup) ancestor(test func(name string) bool) *cgroup {
	for above := c.parent; above != nil; above = above.parent {
		if test(above.name) {
			return above
		}
	}
	return nil
}

// between returns what s has between prefix and suffix, which must not be empty.
func between(s, prefix, suffix string) (string, bool) {
	s, hasPrefix := strings.CutPrefix(s, prefix)
	s, hasSuffix := strings.CutSuffix(s, suffix)
	return s, hasPrefix && hasSuffix && s != ""
}

func isNumber(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// containerID returns the ID in a name of the form <prefix>ID or <prefix>ID.scope, for any of the prefixes.
func containerID(name string, prefixes ...string) (string, bool) {
	name = strings.TrimSuffix(name, ".scope")
	for _, prefix := range prefixes {
		if id, ok := strings.CutPrefix(name, prefix); ok && text.IsContainerID(id) {
			return id, true
		}
	}
	return "", false
}
