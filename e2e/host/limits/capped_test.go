// Package limits_test passes each limit of docs/reference/limits.md, against an exporter that the kernel ends if it
// takes too much memory or time.
package limits_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const (
	id = "containerID"
	// usualMiB is the cap for a node with few workloads. It is on private mappings, of which untouchedMiB are never used.
	usualMiB, untouchedMiB = 160, 64
	// cpuSeconds is for a whole test, and is there to end work that grows faster than its input.
	cpuSeconds = 30
	// beyond is the size of a sparse file that no machine could read into memory.
	beyond = 1 << 40
)

// newNode has a unit that must be measured, whatever else is there.
func newNode(t *testing.T) harness.Node {
	t.Helper()
	n := harness.NewNode(t)
	n.AddUnit("neighbour", 5, 10)
	return n
}

func writeSparse(t *testing.T, n harness.Node, name string) {
	t.Helper()
	n.Write(name, "")
	harness.Must(t, os.Truncate(n.Path(name), beyond))
}

// repeat joins count texts, each made of format and its number.
func repeat(format, separator string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

// caps are prlimit's options.
func caps(capMiB int) []string {
	return []string{fmt.Sprint("--data=", capMiB<<20), fmt.Sprint("--cpu=", cpuSeconds)}
}

// runCapped runs an exporter of the node that should not get to serve, and returns how it ended.
func runCapped(t *testing.T, n harness.Node, flag string) error {
	t.Helper()
	cmd := harness.Command(t, append(n.Flags(), flag, "--web.listen-address="+harness.FreeAddress(t))...)
	_, err := harness.Output("timeout", slices.Concat([]string{"60", "prlimit"}, caps(usualMiB), cmd.Args)...)
	return err
}

type capped struct {
	*harness.Exporter
}

// startCapped starts an exporter of the node. Its step is a second unless args have another. An exporter finds its
// cgroup's limit by itself and collects garbage in time, but must be told of this one.
func startCapped(t *testing.T, n harness.Node, capMiB int, args ...string) capped {
	t.Helper()
	return capped{harness.StartExporterWith(t, harness.Options{
		Args:    append(args, n.Flags()...),
		Env:     []string{"ERU_AGENT_METRICS_STEP=1", fmt.Sprintf("GOMEMLIMIT=%dMiB", (capMiB-untouchedMiB)*3/4)},
		Wrapper: append([]string{"prlimit"}, caps(capMiB)...),
	})}
}

// until returns the first scrape that passes check and has the neighbour.
func (e capped) until(t *testing.T, check func(harness.Samples) error) harness.Samples {
	t.Helper()
	var s harness.Samples
	e.Await(t, func() (err error) {
		if s, err = e.TryScrape(); err != nil {
			return err
		}
		return errors.Join(check(s), s.Equal(5<<20, "mem_usage", id, "neighbour.service"))
	})
	return s
}

// refusing returns a scrape from a later step than the one that counted a refusal at the limit.
func (e capped) refusing(t *testing.T, limit string) harness.Samples {
	t.Helper()
	first := e.until(t, func(s harness.Samples) error {
		return s.Between(1, 1e9, "workload_exporter_refusals_total", "limit", limit)
	})
	later := e.until(t, func(s harness.Samples) error {
		return s.Between(first.Value(t, harness.LastStep)+0.5, 1e12, harness.LastStep)
	})
	const mostLines, longestLine = 20, 4096
	if log := e.Log(); strings.Count(log, "\n") > mostLines || len(log) > mostLines*longestLine || !strings.Contains(log, "limit") {
		t.Errorf("want a short log that names a limit, got %d bytes", len(log))
	}
	e.report(t, later)
	return later
}

var sizePattern = regexp.MustCompile(`(?s)VmHWM:\s*(\d+) kB.*VmData:\s*(\d+) kB`)

// report logs what the exporter has taken so far.
func (e capped) report(t *testing.T, s harness.Samples) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", e.PID()))
	harness.Must(t, err)
	sizes := sizePattern.FindStringSubmatch(string(status))
	peak, _ := strconv.Atoi(sizes[1]) // The pattern takes only digits.
	mapped, _ := strconv.Atoi(sizes[2])
	t.Logf("peak RSS %d MiB, mapped %d MiB, cpu %.2f s, last step %.0f ms, %d series", peak>>10, mapped>>10, s.Value(t, "process_cpu_seconds_total"),
		1000*s.Value(t, "workload_exporter_last_step_duration_seconds"), len(s))
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Errorf("%.2000s", err)
	}
}

func TestTheCapEndsAnExporterThatPassesIt(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	// A state file of an earlier version is read whole, up to its limit.
	n.Write("state.json", "{")
	harness.Must(t, os.Truncate(n.Path("state.json"), 250<<20))
	err := runCapped(t, n, "--state.file="+n.Path("state.json"))
	if err == nil || !strings.Contains(err.Error(), "out of memory") {
		t.Errorf("got %.500v, want it to run out of memory", err)
	}
}

func TestNodeWithinEveryLimitRefusesNothing(t *testing.T) {
	t.Parallel()
	e := startCapped(t, newNode(t), usualMiB)
	s := e.until(t, func(s harness.Samples) error { return s.Equal(0, "cpu_host_usage", id, "neighbour.service") })
	e.report(t, s)
	check(t, harness.Near("refusals", s.Select("workload_exporter_refusals_total").Sum(), 0, 0))
}
