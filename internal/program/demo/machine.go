package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	// uptime is how long the node has run when the demo begins. Times here are in seconds.
	uptime = 9 * day
	// tick is the longest stretch over which a load is taken to be constant.
	tick = 0.25
	// unaccountedCores is what the kernel's own threads use.
	unaccountedCores = 0.08
)

// machine runs the roles on a simulated node, and is the runtime that names them.
type machine struct {
	files       *simnode.Node
	began       time.Time
	cpus        int
	memoryBytes uint64
	// now is how far the simulation has come since began.
	now   float64
	roles []role
	// running has an entry for each role, nil between its runs.
	running []*instance
	// inactive is the same for what the runtime lists between runs.
	inactive, leftovers []*workload.Inactive
	slices              map[string]simnode.Cgroup
	// endedCPU is the cpu seconds of the runs that have ended, by their slice.
	endedCPU map[string]float64
	session  *instance
	lastPID  int
	// user and system are the node's cpu seconds since began.
	user, system float64
	reports      []adapter.Report
}

func newMachine(files *simnode.Node, workloads int, began time.Time) *machine {
	m := &machine{files: files, began: began, roles: append(roles(), reindex()), slices: parentSlices(), endedCPU: map[string]float64{}, session: loginSession(), lastPID: 1000}
	m.addCrowd(workloads)
	m.session.work(0, 0)
	m.startProcesses(m.session)
	m.running, m.inactive, m.leftovers = make([]*instance, len(m.roles)), make([]*workload.Inactive, len(m.roles)), leftovers()
	files.WriteCgroupFile("/", "cpuset.cpus.effective", fmt.Sprintf("0-%d\n", m.cpus-1))
	files.WriteTopology(m.cpus)
	files.WriteDevice(disk.major, disk.minor, disk.name)
	files.WriteDevice(volume.major, volume.minor, volume.name, disk.name)
	m.followSchedules()
	m.reports = slices.Concat(m.reports, m.pastRuns(), m.pastJobs())
	m.write()
	return m
}

// runtime tells a Finder what the machine runs.
func (m *machine) runtime() adapter.Runtime {
	return adapter.Runtime{Name: Orchestrator, Orchestrators: []string{Orchestrator}, New: func(*adapter.Env) adapter.Adapter {
		return adapter.Adapter{Place: m.place, Facts: m.takeFacts, Inactive: m.listInactive, Timers: m.listTimers, Status: func() workload.SourceStatus { return adapter.Up }}
	}}
}

func (m *machine) place(c *cgrouptree.Cgroup, _ *adapter.Claim, t *workload.Target) bool {
	for _, in := range m.running {
		if in != nil && in.target.Cgroup == c.Path {
			*t = in.target
			return true
		}
	}
	return false
}

func (m *machine) takeFacts() adapter.Facts {
	facts := adapter.Facts{Reports: m.reports, Heard: []runs.Heard{{Source: sourceName, Until: time.Now()}}}
	m.reports = nil
	return facts
}

// catchUp moves the node on to the present.
func (m *machine) catchUp() {
	for present := time.Since(m.began).Seconds(); m.now < present; {
		m.advance(min(m.now+tick, present))
	}
	m.write()
}

func (m *machine) advance(until float64) {
	elapsed := until - m.now
	m.now = until
	m.system += unaccountedCores * elapsed
	m.followSchedules()
	for _, in := range m.instances() {
		cpuSeconds := in.work(m.now, elapsed)
		m.user += cpuSeconds * userShare
		m.system += cpuSeconds * (1 - userShare)
	}
}

// instances are all that runs, workload or not.
func (m *machine) instances() []*instance {
	return slices.DeleteFunc(append([]*instance{m.session}, m.running...), func(in *instance) bool { return in == nil })
}

// followSchedules ends the runs that are over and starts those that are due.
func (m *machine) followSchedules() {
	for i := range m.roles {
		run, age, due := m.roles[i].schedule.at(m.now)
		if in := m.running[i]; in != nil && !due {
			m.running[i], m.inactive[i] = nil, m.end(in)
		} else if in == nil && due {
			m.running[i], m.inactive[i] = m.start(&m.roles[i], run, age), nil
		}
	}
}

func (m *machine) start(r *role, run int, age float64) *instance {
	m.lastPID += maxPrograms
	in := newInstance(r, run, m.lastPID, m.now-age)
	in.work(m.now, age)
	in.write(m.files)
	m.startProcesses(in)
	m.reports = append(m.reports, m.report(in))
	return in
}

func (m *machine) write() {
	m.writeSlices()
	for _, in := range m.instances() {
		in.write(m.files)
	}
	m.files.WriteStat(simnode.Stat{
		CPUs:     m.cpus,
		User:     hundredths(m.user),
		System:   hundredths(m.system),
		Idle:     hundredths(float64(m.cpus)*(uptime+m.now) - m.user - m.system),
		BootTime: m.began.Unix() - uptime,
	})
}

func hundredths(seconds float64) uint64 {
	return uint64(seconds * 100)
}

func microseconds(seconds float64) uint64 {
	return uint64(seconds * 1e6)
}
