package check

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/workload"
)

// These keep the report short on a node with thousands of workloads.
const (
	maxGaps      = 12
	maxExamples  = 3
	maxNameRunes = 40
)

// A report is lines of text.
type report struct {
	strings.Builder
}

// line spells out the line feeds in its arguments, so that a name cannot forge a line.
func (r *report) line(format string, args ...any) {
	r.WriteString(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\u000a`) + "\n")
}

func (r *report) fact(topic, text string) {
	r.line("%-12s %s", topic, text)
}

func (f findings) write(out io.Writer) error {
	var r report
	f.describeSettings(&r)
	f.describeAccess(&r)
	f.describeNode(&r)
	r.describeHeldBack(f.heldBack)
	gaps := f.gaps()
	r.listGaps(gaps)
	switch {
	case f.verdict() != nil:
	case len(gaps) > 0:
		r.line("Workloads can be measured, apart from the above.")
	default:
		r.line("Workloads can be measured. No gap was found.")
	}
	if f.besideService {
		r.line("")
		r.line("This node runs %s, which has its own user and flags, and may see less than this check did.", serviceUnit)
		r.line("To check as it does, run: sudo %s check --service", config.Program)
	}
	_, err := io.WriteString(logging.Harmless(out), r.String())
	return err
}

func (f findings) describeSettings(r *report) {
	c := f.config
	if c.File != "" {
		r.fact("config", c.File+": valid")
	}
	if c.Web.ConfigFile != "" && f.webErr == nil {
		r.fact("web config", c.Web.ConfigFile+": valid")
	}
	if c.Web.Tokens.KeyFile != "" && f.webErr == nil {
		r.fact("token key", c.Web.Tokens.KeyFile+": valid")
	}
	r.fact("step", describeStep(c.Sampler))
	switch {
	case c.Web.SystemdSocket:
		r.fact("listens on", "the sockets that systemd passes")
	case c.Web.Enabled():
		r.fact("listens on", strings.Join(c.Web.ListenAddresses, ", "))
	default:
		r.fact("listens on", "no address")
	}
	if len(c.Transfers) > 0 {
		r.fact("statsd", strings.Join(c.Transfers, ", "))
	}
}

func describeStep(c workload.Config) string {
	if len(c.ShorterSteps) == 0 {
		return c.Step.String()
	}
	var shorter []string
	for _, step := range c.ShorterSteps {
		shorter = append(shorter, step.String())
	}
	return fmt.Sprintf("%s, or %s if the scrape intervals need it", c.Step, strings.Join(shorter, " or "))
}

func (f findings) describeNode(r *report) {
	node := f.snapshot.Node
	inCgroupfs, inProcfs := " in "+f.config.Sampler.Paths.Cgroup, " in "+f.config.Sampler.Paths.Proc
	if f.config.Demo {
		inCgroupfs, inProcfs = ", simulated by --demo", ""
	}
	r.fact("hostname", node.Hostname)
	if !node.CgroupV2 {
		r.fact("cgroup", "no v2"+inCgroupfs)
		return
	}
	r.fact("cgroup", "v2"+inCgroupfs+choose(f.subtree, ", which is only a part of the kernel's tree", ""))
	r.fact("controllers", choose(len(node.Controllers) > 0, strings.Join(node.Controllers, " "), "none"))
	r.fact("PSI", choose(node.PSI, "on", "off"))
	r.fact("processes", choose(node.ProcessesVisible, "visible", "hidden")+inProcfs)

	sources := map[workload.SourceState][]string{}
	for _, source := range f.snapshot.Sources {
		sources[source.State] = append(sources[source.State], source.Name)
	}
	topic := "runtimes"
	for _, state := range []workload.SourceState{workload.SourceUp, workload.SourceDown, workload.SourceAbsent} {
		if names := sources[state]; len(names) > 0 {
			r.fact(topic, string(state)+": "+strings.Join(names, ", "))
			topic = ""
		}
	}
	for _, source := range f.snapshot.Sources {
		if source.State == workload.SourceAbsent && source.Cure != "" {
			r.fact("", source.Name+": "+source.Reason+". "+source.Cure)
		}
	}
	r.countWorkloads(f.snapshot.Workloads)
	r.nameTheRest(node.LargestInRest)
}

// countWorkloads gives a line to each kind, such as "container: 5 (compose 3, docker 2)".
func (r *report) countWorkloads(workloads []workload.Workload) {
	r.fact("workloads", fmt.Sprint(len(workloads)))
	for _, kind := range []workload.Kind{workload.Container, workload.Process, workload.VM} {
		total, byOrchestrator := 0, map[string]int{}
		for _, w := range workloads {
			if w.Kind == kind {
				total++
				byOrchestrator[w.Orchestrator]++
			}
		}
		var parts []string
		for _, orchestrator := range slices.Sorted(maps.Keys(byOrchestrator)) {
			parts = append(parts, fmt.Sprintf("%s %d", orchestrator, byOrchestrator[orchestrator]))
		}
		if total > 0 {
			r.fact("", fmt.Sprintf("%s: %d (%s)", kind, total, strings.Join(parts, ", ")))
		}
	}
}

func (r *report) listGaps(gaps []gap) {
	r.line("")
	for _, g := range gaps[:min(len(gaps), maxGaps)] {
		r.line("Gap in %s: %s", g.topic, g.reason)
		if len(g.workloads) > 0 {
			r.line("  Affects: %s", examples(g.workloads))
		}
		if g.cure != "" {
			r.line("  Cure: %s", g.cure)
		}
		r.line("")
	}
	if more := len(gaps) - maxGaps; more > 0 {
		r.line("And %d more. The live page and /state have them all.", more)
		r.line("")
	}
}

func examples(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxExamples)] {
		cut := fmt.Sprintf("%.*s", maxNameRunes, name)
		shown = append(shown, cut+choose(cut != name, "...", ""))
	}
	more := len(names) - len(shown)
	return strings.Join(shown, ", ") + choose(more > 0, fmt.Sprintf(" and %d more", more), "")
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
