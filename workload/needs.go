package workload

import "fmt"

// needs is a set of things to read or derive.
type needs uint32

const (
	needCPUTime needs = 1 << iota
	needCPUMax
	needCPULimit
	needMemoryUse
	needMemoryPeak
	needMemoryMax
	needMemoryLimit
	needMemoryEvents
	needSwap
	needPressure
	needPIDs
	needIO
	needStartTime
	needNamespace
	needNICs
	needNodeStat
	needNodeMemory
	needLifecycle
	needWatermarks
	needHistograms
	needSummary
)

const (
	cpuNeeds     = needCPUTime | needCPUMax | needNodeStat
	memoryNeeds  = needMemoryUse | needMemoryMax
	networkNeeds = needNamespace | needNICs
)

var signalNeeds = map[Signal]needs{
	EruSignal:        cpuNeeds | memoryNeeds | needMemoryPeak | needNodeMemory | networkNeeds | needIO,
	InfoSignal:       needStartTime | needNodeStat | needNamespace,
	CPUSignal:        cpuNeeds | needCPULimit,
	MemorySignal:     memoryNeeds | needMemoryLimit | needMemoryEvents | needSwap,
	PressureSignal:   needPressure,
	PIDsSignal:       needPIDs,
	NetworkSignal:    networkNeeds,
	IOSignal:         needIO,
	LifecycleSignal:  needLifecycle | needMemoryEvents,
	WatermarksSignal: needWatermarks | needCPUTime | needMemoryUse,
	NodeSignal:       needSummary | cpuNeeds | memoryNeeds | needMemoryLimit | needNodeMemory,
	HistogramsSignal: needHistograms | needCPUTime,
	CAdvisorSignal:   cpuNeeds | memoryNeeds | needMemoryPeak | needMemoryEvents | needSwap | needNodeMemory | networkNeeds | needIO | needStartTime,
	ExporterSignal:   0,
}

func needsOf(signals []Signal) (needs, error) {
	var all needs
	for _, signal := range signals {
		n, known := signalNeeds[signal]
		if !known {
			return 0, fmt.Errorf("unknown signal %q", signal)
		}
		all |= n
	}
	return all, nil
}

// has reports whether any of some is needed.
func (n needs) has(some needs) bool {
	return n&some != 0
}
