package podman

import (
	"encoding/json"
	"os"
	"sync"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/dockerapi"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// healthLogs are the files in which Podman keeps the results of one user's health checks.
type healthLogs struct {
	env    *adapter.Env
	parser filecache.Parser[*string]
	// gap is for a container whose log is out of reach.
	gap workload.Gap

	// wanted are the ids that a step has asked for since the last read. The logs of stopped containers are left alone.
	mu     sync.Mutex
	wanted map[string]bool

	// Only reads use these, which are of the last one.
	targets filecache.Targets
	logs    map[string]healthLog
}

// A healthLog is what the files say of one container's health.
type healthLog struct {
	// file is nil for a container that has no check. Its value is nil if it cannot be read.
	file *filecache.Parsed[*string]
	// reached says that the container's folder is there.
	reached bool
}

func newHealthLogs(e *adapter.Env, uid string) *healthLogs {
	start, dir := "`systemctl enable --now podman.socket`", rootRunRoot
	if uid != dockerapi.RootUID {
		start, dir = "`systemctl --user enable --now podman.socket` as user "+uid, "/run/user/"+uid+"/containers"
	}
	return &healthLogs{
		env:    e,
		parser: filecache.Parser[*string]{Env: e, Source: orchestrator, MaxBytes: limits.MaxFileBytes, Parse: parseHealthLog},
		gap: workload.Gap{
			Subject: workload.HealthSubject, Reason: "Podman's socket does not answer, and its log of health checks cannot be read",
			Cure: "Run " + start + ", or let the exporter read " + e.HostPath(dir),
		},
		wanted: map[string]bool{},
	}
}

func parseHealthLog(file filecache.File) (*string, error) {
	var log struct{ Status string }
	err := json.Unmarshal(file.Data, &log)
	return new(dockerapi.Health(log.Status)), err
}

// want has the next read cover a container.
func (h *healthLogs) want(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wanted[id] = true
}

// read covers the containers that are wanted, and those that are new, since no step can have asked for them yet.
func (h *healthLogs) read(runDirs []string, targets filecache.Targets) map[string]healthLog {
	h.mu.Lock()
	wanted := h.wanted
	h.wanted = make(map[string]bool, len(wanted))
	h.mu.Unlock()

	logs := make(map[string]healthLog, len(wanted))
	for id := range targets {
		if wanted[id] || h.targets[id] == nil {
			logs[id] = h.readOne(runDirs, id)
		}
	}
	h.targets, h.logs = targets, logs
	return logs
}

func (h *healthLogs) readOne(runDirs []string, id string) healthLog {
	for _, runDir := range runDirs {
		dir, err := h.env.Confine(runDir + "/" + id)
		if err == nil {
			_, err = os.Stat(dir)
		}
		if err == nil {
			return healthLog{file: h.parser.Reload(runDir+"/"+id+"/healthcheck.log", h.logs[id].file), reached: true}
		}
	}
	return healthLog{}
}

// apply gives t its health from logs, or says why it has none.
func (h *healthLogs) apply(t *workload.Target, logs map[string]healthLog) {
	t.Health = ""
	switch log, covered := logs[t.ID]; {
	case !covered || log.reached && log.file == nil:
	case log.reached && log.file.Value != nil:
		t.Health = *log.file.Value
	default:
		t.HealthGap = h.gap
	}
}
