// Package cgrouptree mirrors the cgroup directories that can hold workloads. cgroup.go reads their names, landmarks.go
// their children's, and tree.go is the walk.
package cgrouptree

import (
	"encoding/hex"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

// A Cgroup is a directory that the walk has seen. It is kept for as long as its name is listed.
type Cgroup struct {
	Parent *Cgroup
	// Path is below the root, with a leading slash, and Name is its last component. Both are empty for the root.
	Name, Path string
	// Holds has the landmarks that have been seen among its children.
	Holds Landmarks
}

// Ancestor returns the nearest cgroup above c whose name passes the test, or nil.
func (c *Cgroup) Ancestor(test func(name string) bool) *Cgroup {
	for above := c.Parent; above != nil; above = above.Parent {
		if test(above.Name) {
			return above
		}
	}
	return nil
}

// Between returns what s has between prefix and suffix, which must not be empty.
func Between(s, prefix, suffix string) (string, bool) {
	s, hasPrefix := strings.CutPrefix(s, prefix)
	s, hasSuffix := strings.CutSuffix(s, suffix)
	return s, hasPrefix && hasSuffix && s != ""
}

// IsNumber reports whether s is one or more decimal digits.
func IsNumber(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// ContainerID returns the ID in a name of the form <prefix>ID or <prefix>ID.scope, for any of the prefixes.
func ContainerID(name string, prefixes ...string) (string, bool) {
	name = strings.TrimSuffix(name, ".scope")
	for _, prefix := range prefixes {
		if id, ok := strings.CutPrefix(name, prefix); ok && text.IsContainerID(id) {
			return id, true
		}
	}
	return "", false
}

// ManagerUID returns the user whose own systemd manages c, if any.
func (c *Cgroup) ManagerUID() string {
	return c.NumberAbove("user@", ".service")
}

// NumberAbove returns the number in the name of the outermost ancestor called <prefix><number><suffix>, if any. Whoever
// owns that one chooses the names below it.
func (c *Cgroup) NumberAbove(prefix, suffix string) (outermost string) {
	for above := c.Parent; above != nil; above = above.Parent {
		if number, ok := Between(above.Name, prefix, suffix); ok && IsNumber(number) {
			outermost = number
		}
	}
	return outermost
}

// UnescapeUnit undoes systemd's \xNN. A dash stays: it stands for a slash only in names made from paths.
func UnescapeUnit(s string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, `\x`)
		if !found && out.Len() == 0 {
			return s
		}
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if char, err := hex.DecodeString(after[:min(2, len(after))]); err == nil && len(char) == 1 {
			out.Write(char)
			s = after[2:]
		} else {
			out.WriteString(`\x`)
			s = after
		}
	}
}

// SlicePath expands a-b.slice to /a.slice/a-b.slice.
func SlicePath(slice string) string {
	name := strings.TrimSuffix(slice, ".slice")
	if name == "-" || len(name) > 255 {
		return ""
	}
	var expanded strings.Builder
	for i, char := range name + "-" {
		if char == '-' {
			expanded.WriteString("/" + name[:i] + ".slice")
		}
	}
	return expanded.String()
}
