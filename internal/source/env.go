package source

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-kit/log"
)

// env is what all runtimes of a Finder share.
type env struct {
	Config
	refusals refusals
	said     sync.Map
	// requestTimeout bounds each call to a daemon, and retryCeiling the pause before the next try.
	requestTimeout, retryCeiling time.Duration
	// filePatience is how long a step waits for state files in all.
	filePatience time.Duration

	// Only the goroutine that calls Discover uses these.
	step         uint64
	patienceLeft time.Duration
}

func newEnv(config Config) *env {
	if config.Logger == nil {
		config.Logger = log.NewNopLogger()
	}
	return &env{Config: config, requestTimeout: 10 * time.Second, retryCeiling: 10 * time.Second, filePatience: 100 * time.Millisecond}
}

func (e *env) beginStep() {
	e.step++
	e.patienceLeft = e.filePatience
	if e.step == 1 {
		e.patienceLeft *= 5 // Nothing is cached yet, and a one-off check has no second step.
	}
}

// hostPath returns where a runtime's state file is to be found.
func (e *env) hostPath(path string) string {
	return filepath.Join(e.RootFS, path)
}

func (e *env) wants(orchestrator string) bool {
	return len(e.Sources) == 0 || slices.ContainsFunc(e.Sources, func(s string) bool { return strings.EqualFold(s, orchestrator) })
}

func (e *env) passes(cgroupPath string) bool {
	return (e.Include == nil || e.Include.MatchString(cgroupPath)) && (e.Exclude == nil || !e.Exclude.MatchString(cgroupPath))
}

// firstTime is true once for each cause. Causes must come from a small set.
func (e *env) firstTime(cause string) bool {
	_, seen := e.said.LoadOrStore(cause, true)
	return !seen
}

// mayWait reports whether a workload first seen at that step may still wait for its name. Those that were there
// from the start never wait: their names have had their chance.
func (e *env) mayWait(firstStep uint64) bool {
	return e.step == firstStep && firstStep > 1
}
