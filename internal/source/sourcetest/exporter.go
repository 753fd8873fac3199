package sourcetest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source"
	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// An Exporter samples a Node and keeps a state, for tests that go all the way from a daemon's words to the verdict.
type Exporter struct {
	// Kernel writes the files of cgroups.
	Kernel *simnode.Node

	// Extra are added to the next step's facts, for a daemon that the test does not run.
	Extra runs.Facts

	node    *Node
	sampler *workload.Sampler
	saved   workload.Records
}

// StartExporter starts the node's clients, and takes a first step.
func (n *Node) StartExporter() *Exporter {
	n.TB.Helper()
	Must(n.TB, os.MkdirAll(n.Root+"/sys/fs", 0o755))
	Must(n.TB, os.Symlink(n.Root+"/cgroup", n.Root+"/sys/fs/cgroup"))
	e := &Exporter{node: n, Kernel: simnode.New(n.Root, func(err error) { n.TB.Fatal(err) }), saved: workload.Records{}}
	e.start()
	return e
}

type withFacts struct {
	*source.Finder
	exporter *Exporter
}

func (w withFacts) Discover() workload.Discovery {
	found, extra := w.Finder.Discover(), w.exporter.Extra
	found.Reports, found.Heard = slices.Concat(found.Reports, extra.Reports), slices.Concat(found.Heard, extra.Heard)
	w.exporter.Extra = runs.Facts{}
	return found
}

func (e *Exporter) start() {
	n := e.node
	sampler, err := workload.NewSampler(workload.Config{
		Paths: n.Env.Paths, Source: withFacts{n.Finder, e}, Step: time.Second, LifecycleRetention: time.Hour,
		Signals: []workload.Signal{workload.LifecycleSignal, workload.StateSignal},
	})
	Must(n.TB, err)
	n.TB.Cleanup(sampler.Close)
	Must(n.TB, sampler.Restore(maps.Clone(e.saved), func(changes workload.Records) {
		maps.Copy(e.saved, changes)
		maps.DeleteFunc(e.saved, func(_ string, value []byte) bool { return value == nil })
	}))
	e.sampler = sampler
	n.Start()
	sampler.Step()
}

// Restart ends the exporter without warning, lets something happen, and starts another from its state.
func (e *Exporter) Restart(meanwhile func()) {
	n := e.node
	n.Close()
	meanwhile()
	env := adapter.NewEnv(n.Env.Config)
	env.StartTimeout, env.FileTimeout, env.RetryCeiling = n.Env.StartTimeout, n.Env.FileTimeout, n.Env.RetryCeiling
	n.Env, n.Finder = env, source.New(env, source.Runtimes()...)
	n.TB.Cleanup(n.Close)
	e.start()
}

// Until steps until done holds.
func (e *Exporter) Until(what string, done func(Seen) bool) Seen {
	e.node.TB.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		seen := Seen{e.sampler.Step()}
		if done(seen) {
			return seen
		}
		if time.Now().After(deadline) {
			e.node.TB.Fatalf("never saw %s\nruns: %s\nstates: %s\ncounts: %s", what, seen.Endings(), seen.States(), seen.Counts())
		}
	}
}

// Await steps until Endings and States give these.
func (e *Exporter) Await(endings, states string) Seen {
	e.node.TB.Helper()
	return e.Until(fmt.Sprintf("the runs %q and the states %q", endings, states), func(s Seen) bool {
		return s.Endings() == endings && s.States() == states
	})
}

// Seen is a snapshot, with its parts in short.
type Seen struct{ *workload.Snapshot }

// Endings gives "appname cause code" or "appname running" for each run, by app and then oldest first.
func (s Seen) Endings() string {
	var all []string
	for _, r := range slices.SortedFunc(slices.Values(s.Runs), func(a, b *runs.Run) int {
		return cmp.Or(cmp.Compare(a.Appname, b.Appname), cmp.Compare(a.Serial, b.Serial))
	}) {
		line := r.Appname + " " + cmp.Or(string(r.Cause), string(r.State), "undecided")
		if r.ExitCode.OK {
			line += fmt.Sprint(" ", r.ExitCode.Value)
		}
		all = append(all, line)
	}
	return strings.Join(all, ", ")
}

// States gives the state of each workload that is not running, by id.
func (s Seen) States() string {
	var all []string
	for _, w := range s.Inactive {
		all = append(all, string(w.State))
	}
	return strings.Join(all, ", ")
}

// Counts gives "appname cause count" for each counter of exits that has risen.
func (s Seen) Counts() string {
	var all []string
	for _, app := range s.Apps {
		for _, c := range app.Causes {
			if c.Count > 0 {
				all = append(all, fmt.Sprint(app.Appname, " ", c.Cause, " ", c.Count))
			}
		}
	}
	return strings.Join(all, ", ")
}

// Source returns a source's state.
func (s Seen) Source(name string) workload.SourceState {
	return Found{workload.Discovery{Statuses: s.Sources}}.Status(name).State
}

// AwaitEnd steps until a run's end has been reported, and returns the first such report.
func (n *Node) AwaitEnd() runs.Report {
	n.TB.Helper()
	isEnd := func(r runs.Report) bool { return r.Over || !r.Ended.IsZero() }
	n.Until("an end", func(Found) bool { return slices.ContainsFunc(n.Reports, isEnd) })
	return n.Reports[slices.IndexFunc(n.Reports, isEnd)]
}
