package cgrouptree

import "strings"

// Landmarks is a set of the child cgroups that tell what their parent is, whatever it is called.
type Landmarks uint8

// The landmarks. systemd-nspawn makes the first two, and a systemd that has booted the others.
const (
	Payload Landmarks = 1 << iota
	Supervisor
	initScope
	systemSlice
)

var landmarks = map[string]Landmarks{"payload": Payload, "supervisor": Supervisor, "init.scope": initScope, "system.slice": systemSlice}

// Has reports whether the set has all of those.
func (l Landmarks) Has(those Landmarks) bool {
	return l&those == those
}

// HoldsSystem reports whether a systemd has booted in c that is not the node's. On WSL, the node's own is below the root.
func (c *Cgroup) HoldsSystem() bool {
	// A user's systemd makes a system.slice for any program that asks for one.
	if !c.Holds.Has(initScope|systemSlice) || strings.HasPrefix(c.Name, "user@") {
		return false
	}
	for above := c.Parent; above != nil; above = above.Parent {
		if above.Holds.Has(systemSlice) {
			return true
		}
	}
	return false
}
