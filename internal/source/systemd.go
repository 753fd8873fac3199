package source

import (
	"encoding/hex"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// matchService claims NAME.service and NAME@INSTANCE.service.
func matchService(c *cgroup) *claim {
	// systemd puts an underscore before a name that could clash with a kernel file, such as cpu.service.
	unit := strings.TrimPrefix(c.name, "_")
	full, ok := between(unit, "", ".service")
	if !ok {
		return nil
	}
	if uid := managerUID(c); uid != "" {
		unit = uid + "/" + unit
	}
	name, instance, _ := strings.Cut(full, "@")
	return &claim{nesting: yieldsToAny, target: workload.Target{
		App: workload.App{Appname: unescapeUnit(name), Entrypoint: unescapeUnit(instance), Orchestrator: bySystemd},
		ID:  unit, Kind: workload.Process,
	}}
}

// managerUID returns the user whose own systemd manages c, if any.
func managerUID(c *cgroup) string {
	return numberAbove(c, "user@", ".service")
}

// numberAbove returns the number in the name of the nearest ancestor called <prefix><number><suffix>, if any.
func numberAbove(c *cgroup, prefix, suffix string) string {
	for above := c.parent; above != nil; above = above.parent {
		if number, ok := between(above.name, prefix, suffix); ok && isNumber(number) {
			return number
		}
	}
	return ""
}

// unescapeUnit undoes systemd's \xNN. A dash stays: it stands for a slash only in names made from paths.
func unescapeUnit(s string) string {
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
