// Package gaps says why a value is missing, and what cures it. The phases of a step add errors to a List for each
// workload, and the Log turns them into gaps, counts them and logs each cause once.
package gaps

import "slices"

// A Subject is a part of a workload or node that is read on its own.
type Subject uint8

// The subjects. All but Rates are read from files.
const (
	Cgroup Subject = iota
	CPU
	IO
	Memory
	Network
	Node
	PIDs
	Pressure
	Rates
	subjectCount
)

var subjectNames = [subjectCount]string{
	Cgroup: "cgroup", CPU: "cpu", IO: "io", Memory: "memory", Network: "network", Node: "node", PIDs: "pids",
	Pressure: "pressure", Rates: "rates",
}

func (s Subject) String() string {
	return subjectNames[s]
}

type entry struct {
	subject Subject
	err     error
}

// A List gathers what went wrong for one workload, or for the node, in one step.
type List struct {
	current []entry
	// settled is the last step's, which most steps repeat.
	settled []entry
	logged  []string
}

// Add does nothing with a nil error.
func (l *List) Add(subject Subject, err error) {
	if err != nil {
		l.current = append(l.current, entry{subject, err})
	}
}

// AddAll takes over another list's entries.
func (l *List) AddAll(other *List) { l.current = append(l.current, other.current...) }

// Has reports whether anything went wrong with a subject.
func (l *List) Has(subject Subject) bool {
	return slices.ContainsFunc(l.current, func(e entry) bool { return e.subject == subject })
}

// Len is for a later Truncate.
func (l *List) Len() int { return len(l.current) }

// Truncate takes back the later entries, for a read that is done again.
func (l *List) Truncate(length int) { l.current = l.current[:length] }

// Reset begins a step.
func (l *List) Reset() { l.Truncate(0) }

// Note returns what read does, and keeps its error.
func Note[T any](l *List, subject Subject, read func() (T, error)) T {
	value, err := read()
	l.Add(subject, err)
	return value
}
