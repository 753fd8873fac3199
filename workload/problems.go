package workload

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/procfs"
)

type problem struct {
	subject Subject
	err     error
}

// problems gathers what went wrong for one workload, or for the node, in one step.
type problems struct {
	current []problem
	// settled and gaps are those of the last step. Most steps repeat them.
	settled []problem
	gaps    []Gap
	logged  []string
}

func (p *problems) add(subject Subject, err error) {
	if err != nil {
		p.current = append(p.current, problem{subject, err})
	}
}

func (p *problems) addAll(other *problems) { p.current = append(p.current, other.current...) }
func (p *problems) count() int             { return len(p.current) }
func (p *problems) truncate(count int)     { p.current = p.current[:count] }
func (p *problems) reset()                 { p.truncate(0) }

// note returns what read does, and keeps its error.
func note[T any](p *problems, subject Subject, read func() (T, error)) T {
	value, err := read()
	p.add(subject, err)
	return value
}

// maxLoggedCauses bounds the memory for causes already logged. Past it they may be logged a second time.
const maxLoggedCauses = 4096

var countedSubjects = [...]Subject{CgroupSubject, CPUSubject, IOSubject, MemorySubject, NetworkSubject, NodeSubject, PIDsSubject, PressureSubject}

// A problemLog counts problems and logs each cause once, in one line for all the workloads that a step finds with it.
type problemLog struct {
	logger   log.Logger
	errors   [len(countedSubjects)]uint64
	tooLarge uint64
	logged   map[string]bool
	lines    []*logLine
}

type logLine struct {
	*notice
	key       string
	subject   Subject
	first     *Target
	workloads int
}

func newProblemLog(logger log.Logger) *problemLog {
	return &problemLog{logger: logger, logged: map[string]bool{}}
}

// settle turns a step's problems into gaps. The target is nil for the node.
func (l *problemLog) settle(p *problems, target *Target, node *nodeReading) []Gap {
	for _, problem := range p.current {
		l.count(problem)
	}
	if slices.Equal(p.current, p.settled) {
		return p.gaps
	}
	p.settled, p.gaps = append(p.settled[:0], p.current...), nil
	var explained []Subject
	for _, problem := range p.current {
		if absent(problem.err) && slices.Contains(explained, problem.subject) {
			continue
		}
		n, key, whole := explain(problem.err, node)
		if whole {
			explained = append(explained, problem.subject)
		}
		p.gaps = append(p.gaps, Gap{Subject: problem.subject, Reason: n.reason, Cure: n.cure})
		if n.level != expected && !slices.Contains(p.logged, key) {
			p.logged = append(p.logged, key)
			l.queue(&logLine{notice: n, key: key, subject: problem.subject, first: target, workloads: 1})
		}
	}
	return p.gaps
}

func (l *problemLog) count(p problem) {
	if _, isNotice := p.err.(*notice); isNotice || absent(p.err) { //nolint:errorlint // Notices are never wrapped.
		return
	}
	l.errors[slices.Index(countedSubjects[:], p.subject)]++
	if errors.Is(p.err, procfs.ErrTooLarge) {
		l.tooLarge++
	}
}

func (l *problemLog) queue(line *logLine) {
	if line.reach == perSlice && line.first != nil {
		line.key += " in " + topSlice(line.first.Cgroup)
	}
	if i := slices.IndexFunc(l.lines, func(other *logLine) bool { return other.key == line.key }); i >= 0 {
		l.lines[i].workloads++
		return
	}
	if line.reach != perWorkload {
		if l.logged[line.key] {
			return
		}
		if len(l.logged) == maxLoggedCauses {
			clear(l.logged)
		}
		l.logged[line.key] = true
	}
	l.lines = append(l.lines, line)
}

func (l *problemLog) flush() {
	for _, line := range l.lines {
		logger := level.Warn(l.logger)
		if line.level == hint {
			logger = level.Info(l.logger)
		}
		logger = log.With(logger, "msg", "Some series are missing", "subject", string(line.subject), "reason", line.reason)
		if line.cure != "" {
			logger = log.With(logger, "cure", line.cure)
		}
		if line.first != nil {
			logger = log.With(logger, "workload", line.first.ID, "workloads", line.workloads)
		}
		logger.Log()
	}
	l.lines = nil
}

func (l *problemLog) readErrors() []ReadErrors {
	counts := make([]ReadErrors, len(countedSubjects))
	for i, subject := range countedSubjects {
		counts[i] = ReadErrors{Subject: subject, Count: l.errors[i]}
	}
	return counts
}

func (l *problemLog) refusals() Refusal {
	return Refusal{Limit: "kernel_file", Count: l.tooLarge}
}

// topSlice returns the child of the root that a cgroup is in, or is. It is empty for an empty path.
func topSlice(cgroup string) string {
	if end := strings.IndexByte(strings.TrimPrefix(cgroup, "/"), '/'); end >= 0 {
		return cgroup[:end+1]
	}
	return cgroup
}
