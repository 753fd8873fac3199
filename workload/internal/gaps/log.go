package gaps

import (
	"errors"
	"iter"
	"slices"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/internal/cgrouppath"
)

// A Gap is a cause, and what it leaves unknown.
type Gap struct {
	Subject      Subject
	Reason, Cure string
}

// A Log counts errors and logs each cause once, in one line for all the workloads that a step finds with it.
type Log struct {
	logger   log.Logger
	errors   [subjectCount]uint64
	tooLarge uint64
	logged   logging.Causes
	lines    []*line
}

type line struct {
	*Cause
	key     string
	subject Subject
	// first is the id of the first of the workloads. Empty: it is about the node.
	first     string
	workloads int
}

// NewLog returns a Log that has counted nothing.
func NewLog(logger log.Logger) *Log {
	return &Log{logger: logger}
}

// Settle ends a step for one list. It returns its gaps only if they differ from the last step's. The id and cgroup
// are the workload's, and empty for the node.
func (l *Log) Settle(list *List, id, cgroup string) (gaps []Gap, changed bool) {
	for _, e := range list.current {
		l.count(e)
	}
	if slices.Equal(list.current, list.settled) {
		return nil, false
	}
	list.settled = append(list.settled[:0], list.current...)
	var explained [subjectCount]bool
	for _, e := range list.current {
		cause, key := explain(e.err)
		if cause.AbsentFile && explained[e.subject] {
			continue
		}
		explained[e.subject] = explained[e.subject] || cause.WholeSubject
		gaps = append(gaps, Gap{Subject: e.subject, Reason: cause.Reason, Cure: cause.Cure})
		if cause.Level != Expected && !slices.Contains(list.logged, key) {
			list.logged = append(list.logged, key)
			if cause.Once == PerTopLevelCgroup {
				key += " in " + cgrouppath.TopLevel(cgroup)
			}
			l.queue(&line{Cause: cause, key: key, subject: e.subject, first: id, workloads: 1})
		}
	}
	return gaps, true
}

func (l *Log) count(e entry) {
	if _, known := e.err.(*Cause); known || Absent(e.err) { //nolint:errorlint // Causes are never wrapped.
		return
	}
	l.errors[e.subject]++
	if errors.Is(e.err, procfs.ErrTooLarge) {
		l.tooLarge++
	}
}

func (l *Log) queue(next *line) {
	if i := slices.IndexFunc(l.lines, func(other *line) bool { return other.key == next.key }); i >= 0 {
		l.lines[i].workloads++
		return
	}
	if next.Once == PerWorkload || l.logged.First(next.key) {
		l.lines = append(l.lines, next)
	}
}

// Flush writes the step's lines.
func (l *Log) Flush() {
	for _, line := range l.lines {
		logger := level.Warn(l.logger)
		if line.Level == Hint {
			logger = level.Info(l.logger)
		}
		logger = log.With(logger, "msg", "Some series are missing", "subject", line.subject.String(), "reason", line.Reason)
		if line.Cure != "" {
			logger = log.With(logger, "cure", line.Cure)
		}
		if line.first != "" {
			logger = log.With(logger, "workload", line.first, "workloads", line.workloads)
		}
		logger.Log()
	}
	l.lines = nil
}

// ReadErrors yields how many reads of each subject have failed.
func (l *Log) ReadErrors() iter.Seq2[Subject, uint64] {
	return func(yield func(Subject, uint64) bool) {
		for subject := range subjectCount {
			if subject != Rates && !yield(subject, l.errors[subject]) {
				return
			}
		}
	}
}

// TooLarge is how many of the failed reads were refused for their size.
func (l *Log) TooLarge() uint64 {
	return l.tooLarge
}
