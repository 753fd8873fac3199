package adapter

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// Env is what all runtimes of one Finder share.
type Env struct {
	Config
	*limits.Refusals
	// RequestTimeout bounds each call to a daemon, and RetryCeiling the pause before the next try.
	RequestTimeout, RetryCeiling time.Duration
	// HealthInterval is how often a daemon that sends no events of health checks is asked for their results.
	HealthInterval time.Duration
	// StartTimeout is how long the start waits for daemons, and FileTimeout how long a step waits for state files.
	StartTimeout, FileTimeout time.Duration

	// Only the goroutine that takes the steps uses these. The first step is 1.
	Step         uint64
	FileWaitLeft time.Duration

	shared   map[*byte]any
	panicked logging.Causes
}

// NewEnv returns the Env for a config that has been checked.
func NewEnv(config Config) *Env {
	if config.Logger == nil {
		config.Logger = log.NewNopLogger()
	}
	return &Env{
		Config: config, Refusals: limits.NewRefusals(config.Logger), shared: map[*byte]any{},
		RequestTimeout: 10 * time.Second, RetryCeiling: 10 * time.Second, StartTimeout: time.Second, FileTimeout: 100 * time.Millisecond,
		HealthInterval: 20 * time.Second,
	}
}

// OncePerEnv is for what two runtimes share, as Kubernetes asks Docker's client for names. The function that it returns
// calls build once for each Env, and is for use in a Runtime's New.
func OncePerEnv[T any](build func(*Env) T) func(*Env) T {
	key := new(byte)
	return func(e *Env) T {
		value, built := e.shared[key].(T)
		if !built {
			value = build(e)
			e.shared[key] = value
		}
		return value
	}
}

// BeginStep counts a step, and renews its time to wait for files.
func (e *Env) BeginStep() {
	e.Step++
	e.FileWaitLeft = e.FileTimeout
	if e.Step == 1 {
		e.FileWaitLeft *= 5 // Nothing is cached yet, and a one-off check has no second step.
	}
}

// HostPath returns where a runtime's state file is to be found.
func (e *Env) HostPath(path string) string {
	return filepath.Join(e.RootFS, path)
}

// Confine resolves the symbolic links in a HostPath as the host would, so that none leads out of --path.rootfs. It leaves
// a path alone that a flag has put elsewhere. It can hang with the file system, so it is not for the step.
func (e *Env) Confine(hostPath string) (string, error) {
	below, ok := strings.CutPrefix(hostPath, filepath.Clean(e.RootFS)+"/")
	if !ok {
		return hostPath, nil
	}
	root, err := filepath.Abs(e.RootFS)
	if err != nil {
		return "", err
	}
	return securejoin.SecureJoin(root, below)
}

// Wants reports whether --workload.sources lets an orchestrator through.
func (e *Env) Wants(orchestrator string) bool {
	return len(e.Sources) == 0 || slices.ContainsFunc(e.Sources, func(s string) bool { return strings.EqualFold(s, orchestrator) })
}

// Passes reports whether --workload.include and --workload.exclude let a cgroup through.
func (e *Env) Passes(cgroupPath string) bool {
	return (e.Include == nil || e.Include.MatchString(cgroupPath)) && (e.Exclude == nil || !e.Exclude.MatchString(cgroupPath))
}

// MayWait reports whether a workload first seen at that step may still wait for its name. Those that were there
// from the start never wait: their names have had their chance.
func (e *Env) MayWait(firstStep uint64) bool {
	return e.Step == firstStep && firstStep > 1
}

// PanicError logs a source's first panic. It must be called from the deferred function that recovered it.
func (e *Env) PanicError(source string, cause any) error {
	if e.panicked.First(source) {
		level.Error(e.Logger).Log("msg", "A source panicked; the others go on", "source", source, "panic", cause, "stack", debug.Stack())
	}
	return fmt.Errorf("panic: %v", cause)
}

// Contain turns a panic of call into an error. Every goroutine of a source runs under it.
func (e *Env) Contain(source string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = e.PanicError(source, cause)
		}
	}()
	return call()
}
