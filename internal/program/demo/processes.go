package demo

import (
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

// A program is one of a role's processes, with its shares of the role's CPU use and heap.
type program struct {
	name        string
	cpu, memory float64
}

// programsByApp has the processes of each app, the oldest first. Any other app has one process, of its own name.
var programsByApp = map[[2]string][]program{
	{"shop", "web"}:     {{"nginx", 0.1, 0.04}, {"php-fpm", 0, 0.06}, {"php-fpm", 0.55, 0.5}, {"php-fpm", 0.35, 0.38}},
	{"shop", "db"}:      {{"postgres", 0.02, 0.1}, {"postgres", 0.6, 0.48}, {"postgres", 0.38, 0.4}},
	{"shop", "cache"}:   {{"redis-server", 1, 0.98}},
	{"transcoder", ""}:  {{"python3", 0.02, 0.1}, {"ffmpeg", 0.98, 0.88}},
	{"thumbnailer", ""}: {{"gunicorn", 0.05, 0.08}, {"gunicorn", 0.1, 0.11}, {"convert", 0.85, 0.79}},
	{"ci", "build"}:     {{"go", 0.1, 0.15}, {"compile", 0.9, 0.83}},
	{"billing", ""}:     {{"qemu-system-x86", 1, 0.98}},
	{"ssh", ""}:         {{"sshd", 1, 0.98}},
	// The login session.
	{}: {{"sshd-session", 0, 0.01}, {"bash", 0, 0.01}, {"pg_restore", 1, 0.96}},
}

// maxPrograms is how far apart the first pids of two instances are.
const maxPrograms = 4

func (in *instance) programs() []program {
	if programs, listed := programsByApp[[2]string{in.target.Appname, in.target.Entrypoint}]; listed {
		return programs
	}
	const nameBytes = 15 // The kernel keeps no more.
	return []program{{in.target.Appname[:min(len(in.target.Appname), nameBytes)], 1, 0.98}}
}

func (in *instance) pids() []int {
	pids := make([]int, len(in.programs()))
	for i := range pids {
		pids[i] = in.pid + i
	}
	return pids
}

// processes returns the instance's processes at a time that may lie past the last step, at whose pace they have gone on.
func (in *instance) processes(now float64) []simnode.Process {
	cores := in.load.cores
	if in.role.quota > 0 {
		cores = min(cores, in.role.quota)
	}
	in.processCPU += cores * max(0, now-in.processesAt)
	in.processesAt = max(in.processesAt, now)
	programs := in.programs()
	processes := make([]simnode.Process, len(programs))
	for i, p := range programs {
		processes[i] = simnode.Process{
			PID: in.pid + i, Started: hundredths(uptime + in.born), Cgroup: in.target.Cgroup, Namespace: in.role.network,
			Name: p.name, Running: cores*p.cpu > 0.3, CPU: hundredths(in.processCPU * p.cpu), RSS: uint64(in.load.heap * p.memory),
		}
	}
	processes[len(processes)-1].Threads = in.role.tasks + 1 - min(in.role.tasks, uint64(len(processes)))
	return processes
}

func (m *machine) startProcesses(in *instance) {
	for _, p := range in.processes(m.now) {
		m.files.WriteProcess(p)
		m.files.WriteDescriptors(p.PID, simnode.Descriptors{Files: 4, Sockets: 2, Limit: 1024})
		m.files.WriteTCP(p.PID, simnode.TCP{Established: 1, Listening: 1})
	}
}

// RefreshProcesses brings the processes' figures up to the present. It may be called from any goroutine.
func (n *Node) RefreshProcesses() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return
	}
	m := n.machine
	for _, in := range m.instances() {
		for _, p := range in.processes(time.Since(m.began).Seconds()) {
			m.files.WriteProcessStat(p)
		}
	}
}
