package workload

import (
	"github.com/workloadexporter/workload_exporter/workload/internal/gaps"
)

// A Subject is a part of a workload or node that is read on its own.
type Subject string

// The subjects.
const (
	CgroupSubject   Subject = "cgroup"
	CPUSubject      Subject = "cpu"
	MemorySubject   Subject = "memory"
	NetworkSubject  Subject = "network"
	IOSubject       Subject = "io"
	PIDsSubject     Subject = "pids"
	PressureSubject Subject = "pressure"
	NodeSubject     Subject = "node"
	DiskSubject     Subject = "disk"
	HealthSubject   Subject = "health"
	// RatesSubject is for what holds back every rate of a workload.
	RatesSubject Subject = "rates"
)

// A Gap says why some values are unknown.
type Gap struct {
	Subject Subject
	Reason  string
	// Cure is what an operator can do about it, if anything.
	Cure string
}

// settle ends the step for a workload's list, or without a target for the node's. last has the gaps of the step before.
func (s *Sampler) settle(list *gaps.List, last *[]Gap, target *Target) []Gap {
	var id, cgroup string
	if target != nil {
		id, cgroup = target.ID, target.Cgroup
	}
	if fresh, changed := s.gaps.Settle(list, id, cgroup); changed {
		*last = nil
		for _, gap := range fresh {
			*last = append(*last, Gap{Subject: Subject(gap.Subject.String()), Reason: gap.Reason, Cure: gap.Cure})
		}
	}
	return *last
}

func (s *Sampler) readErrors() []ReadErrors {
	var counts []ReadErrors
	for subject, count := range s.gaps.ReadErrors() {
		counts = append(counts, ReadErrors{Subject: Subject(subject.String()), Count: count})
	}
	return counts
}
