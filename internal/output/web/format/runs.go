package format

import (
	"bufio"
	"cmp"
	"slices"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// who names the workload of a run or an incident.
type who struct {
	ID string `json:"id"`
	stateApp
	Namespace string  `json:"namespace"`
	Pod       string  `json:"pod"`
	Name      *string `json:"name"`
	Image     *string `json:"image"`
}

func describeWho(w *runs.Who) who {
	return who{text.Valid(w.ID), describeApp(w.App), text.Valid(w.Namespace), text.Valid(w.Pod), textOrNull(w.Name), textOrNull(w.Image)}
}

// run is an object of /runs. Its fields are promised for good.
type run struct {
	who

	State    *string `json:"state"`
	Started  *string `json:"started"`
	Ended    *string `json:"ended"`
	Cause    *string `json:"cause"`
	Summary  *string `json:"summary"`
	ExitCode *int    `json:"exit_code"`
	Signal   *int    `json:"signal"`

	CPUSeconds       *float64 `json:"cpu_seconds"`
	MemoryPeakBytes  *uint64  `json:"memory_peak_bytes"`
	MemoryLimitBytes *uint64  `json:"memory_limit_bytes"`
	Evidence         []string `json:"evidence"`
}

// Runs sorts some runs, and writes the document of /runs. Those that last come first, and then the latest to end.
func Runs(w *bufio.Writer, list []*runs.Run) error {
	slices.SortFunc(list, func(a, b *runs.Run) int {
		if a.EndedBy.IsZero() != b.EndedBy.IsZero() {
			return a.EndedBy.Compare(b.EndedBy)
		}
		return cmp.Or(b.EndedBy.Compare(a.EndedBy), b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID))
	})
	d := newDocumentWriter(w)
	d.text("{")
	return d.closingList("runs", len(list), func(i int) any { return describeRun(list[i]) })
}

func describeRun(r *runs.Run) run {
	return run{
		who: describeWho(&r.Who), State: textOrNull(string(r.State)), Started: timeOrNull(r.Started), Ended: timeOrNull(r.Ended),
		Cause: textOrNull(string(r.Cause)), ExitCode: orNull(&r.ExitCode), Signal: orNull(&r.Signal),
		CPUSeconds: secondsOrNull(r.CPUTime), MemoryPeakBytes: orNull(&r.MemoryPeak), MemoryLimitBytes: orNull(&r.MemoryLimit),
		Summary: textOrNull(r.Summary()), Evidence: append([]string{}, r.Evidence...),
	}
}
