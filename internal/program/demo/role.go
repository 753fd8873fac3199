package demo

import (
	"crypto/sha256"
	"fmt"
	"math"

	"github.com/workloadexporter/workload_exporter/workload"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30

	hour = 3600
	day  = 24 * hour
)

// A role is the script of one workload.
type role struct {
	// target names the workload in each of its runs.
	target   func(run int) workload.Target
	schedule schedule
	// load is what the workload asks for, by the node's clock and its own age.
	load func(now, age float64) load
	// endings are those of its runs in turn. Without any, each run completes.
	endings []ending
	paused  bool

	// quota is in cores. A limit of zero means none.
	quota                 float64
	memoryMax, memoryHigh uint64
	tasks, tasksMax       uint64
	// ioMax is a line of io.max.
	ioMax   string
	devices []device
	// network names the namespace. A sidecar joins that of an earlier role, and a VM has a tap on the host.
	network string
	sidecar bool
	tap     string
}

// load is a workload's demand at one moment.
type load struct {
	cores float64
	// heap, cache and hugePages are in bytes.
	heap, cache, hugePages float64
	// hot says that nearly all of the cache is in use, and so counts towards the working set.
	hot bool
	// These are in bytes a second.
	received, sent, read, written float64
	// These are the shares of time spent stalled.
	memoryWait, ioWait float64
	// heldBack is the share of time that a group's quota costs it. forksRefused is per second.
	heldBack, forksRefused float64
	health                 string
}

type device struct {
	major, minor uint32
	name         string
}

// A schedule repeats a run and a pause. With no length, the one run never ends.
type schedule struct {
	// elapsed is how far into its first cycle the schedule is when the demo begins.
	elapsed, length, pause float64
}

// at returns the number and age of the latest run, and whether it still goes on.
func (s schedule) at(now float64) (run int, age float64, running bool) {
	if s.length == 0 {
		return 0, s.elapsed + now, true
	}
	cycle := s.length + s.pause
	age = math.Mod(s.elapsed+now, cycle)
	return int((s.elapsed + now) / cycle), age, age < s.length
}

// container keeps its id when it is restarted.
func container(name, appname, entrypoint, image string, labels ...workload.Label) func(int) workload.Target {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	return func(int) workload.Target {
		return workload.Target{
			App: workload.App{Appname: appname, Entrypoint: entrypoint}, ID: id, Kind: workload.Container,
			Cgroup: systemSlice + "/docker-" + id + ".scope", Name: name, Image: image, Labels: labels,
		}
	}
}

func unit(slice, name string) func(int) workload.Target {
	id := name + ".service"
	return func(int) workload.Target {
		return workload.Target{App: workload.App{Appname: name}, ID: id, Kind: workload.Process, Cgroup: slice + "/" + id, Name: id}
	}
}

func vm(name string) func(int) workload.Target {
	return func(int) workload.Target {
		return workload.Target{
			App: workload.App{Appname: name}, ID: "qemu-" + name, Kind: workload.VM,
			Cgroup: machineSlice + `/machine-qemu\x2d1\x2d` + name + ".scope", Name: name,
		}
	}
}

// wave wanders irregularly between 1-depth and 1+depth, with a main period of so many seconds.
func wave(now, period, depth float64) float64 {
	x := 2 * math.Pi * now / period
	return 1 + depth*(0.6*math.Sin(x+period)+0.25*math.Sin(2.7*x+1)+0.15*math.Sin(6.1*x+2))
}

// between says how far x has come from low to high, from 0 to 1.
func between(x, low, high float64) float64 {
	return min(max((x-low)/(high-low), 0), 1)
}
