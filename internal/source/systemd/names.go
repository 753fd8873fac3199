package systemd

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Podman runs each health check in a unit that is named after the container's id. The check itself runs in the container.
var podmanHealthCheck = regexp.MustCompile(`^[0-9a-f]{64}(-startup)?(-[0-9a-f]+)?$`)

// oneOffIDs take out of a unit's name what is new at every start. What stays the same is the app.
var oneOffIDs = []struct {
	name   *regexp.Regexp
	stable string
}{
	// systemd-run and run0: a random id, the caller's name on the bus, or its pid.
	{regexp.MustCompile(`^run-(r[0-9a-f]{16,}|u[0-9.]+|p\d+-i\d+|\d+)$`), "run"},
	// A connection to a socket with Accept=yes, as sshd and systemd-coredump have: a count, since systemd 258 a cookie,
	// and then both addresses or the peer's pid and uid.
	{regexp.MustCompile(`^(.+)@\d+(-\d+)?-(.+:\d+-.+:\d+|\d+(_\d+)?-\d+|unknown)$`), "$1"},
	// A service that dbus-broker has started.
	{regexp.MustCompile(`^dbus-:[0-9.]+-(.+)@\d+$`), "dbus-$1"},
	// An application that a desktop has launched.
	{regexp.MustCompile(`^(app-.+)@[0-9a-f]{8,}$`), "$1"},
}

// targetOf names a unit of the system's manager. It returns false for one that is no workload.
func targetOf(unit string) (workload.Target, bool) {
	stem, ok := cgrouptree.Between(unit, "", ".service")
	if !ok || podmanHealthCheck.MatchString(stem) {
		return workload.Target{}, false
	}
	for _, id := range oneOffIDs {
		stem = id.name.ReplaceAllString(stem, id.stable)
	}
	name, instance, _ := strings.Cut(stem, "@")
	app := workload.App{Appname: cgrouptree.UnescapeUnit(name), Entrypoint: cgrouptree.UnescapeUnit(instance), Orchestrator: orchestrator}
	return workload.Target{App: app, ID: unit, Kind: workload.Process}, true
}

// directoryOf returns the name of a unit's cgroup. systemd puts an underscore before one that could clash with a kernel
// file, such as cpu.service.
func directoryOf(unit string) string {
	controllers := []string{"cpu", "cpuacct", "cpuset", "io", "blkio", "memory", "devices", "pids"}
	stem := unit[:max(0, strings.LastIndexByte(unit, '.'))]
	if slices.Contains(controllers, stem) || strings.HasPrefix(unit, "cgroup.") || strings.IndexAny(unit, "_.") == 0 {
		return "_" + unit
	}
	return unit
}

func unitOf(directory string) string {
	return strings.TrimPrefix(directory, "_")
}

// cgroupOf returns where a unit runs. With no slice, that is where it does by default.
func cgroupOf(slice, unit string) string {
	if template, _, isInstance := strings.Cut(unit, "@"); isInstance && slice == "" {
		slice = "system-" + strings.NewReplacer(`\`, `\x5c`, "-", `\x2d`).Replace(template) + ".slice"
	}
	path := strings.Split(cgrouptree.SlicePath(cmp.Or(slice, "system.slice"))+"/"+unit, "/")
	for i, name := range path {
		path[i] = directoryOf(name)
	}
	return strings.Join(path, "/")
}
