package format

import (
	"bufio"
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/output/history"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The documents of /history and /history/sparklines. Their fields are promised for good.

type historyDocument struct {
	ID       string          `json:"id"`
	Workload historyWorkload `json:"workload"`
	Times    []float64       `json:"times"`

	CPUCores             historyValues `json:"cpu_cores"`
	WorkingSet           historyValues `json:"workload_memory_working_set_bytes"`
	Headroom             historyValues `json:"workload_memory_headroom_bytes"`
	ThrottledShare       historyValues `json:"throttled_share"`
	GroupThrottledShare  historyValues `json:"group_throttled_share"`
	CPUStallShare        historyValues `json:"cpu_stall_share"`
	MemoryStallShare     historyValues `json:"memory_stall_share"`
	IOStallShare         historyValues `json:"io_stall_share"`
	NetworkReceiveBytes  historyValues `json:"network_receive_bytes"`
	NetworkTransmitBytes historyValues `json:"network_transmit_bytes"`
	IOReadBytes          historyValues `json:"io_read_bytes"`
	IOWrittenBytes       historyValues `json:"io_written_bytes"`

	CPULimitCores    []*float64 `json:"cpu_limit_cores"`
	MemoryLimitBytes []*uint64  `json:"memory_limit_bytes"`
}

type historyWorkload struct {
	stateApp
	Kind              workload.Kind `json:"kind"`
	Name              string        `json:"name"`
	Image             string        `json:"image"`
	Namespace         string        `json:"namespace"`
	Cgroup            string        `json:"cgroup"`
	Running           bool          `json:"running"`
	CPULimitCores     *float64      `json:"cpu_limit_cores"`
	MemoryLimitBytes  *uint64       `json:"memory_limit_bytes"`
	CPULimitShared    bool          `json:"cpu_limit_shared"`
	MemoryLimitShared bool          `json:"memory_limit_shared"`
}

// History writes one workload's past.
func History(w *bufio.Writer, past *history.Past) error {
	times := make([]float64, len(past.Times))
	cpuLimits, memoryLimits := make([]*float64, len(times)), make([]*uint64, len(times))
	for i, at := range past.Times {
		times[i] = float64(at.UnixMilli()) / 1000
		cpuLimits[i], memoryLimits[i] = orNull(&past.LimitsAt[i].CPU), orNull(&past.LimitsAt[i].Memory)
	}
	v := &past.Values
	return json.NewEncoder(w).Encode(historyDocument{
		ID: text.Valid(past.ID), Times: times, CPULimitCores: cpuLimits, MemoryLimitBytes: memoryLimits,
		Workload: historyWorkload{
			stateApp: describeApp(past.App), Kind: past.Kind, Name: text.Valid(past.Name), Image: text.Valid(past.Image),
			Namespace: text.Valid(past.Namespace), Cgroup: text.Valid(past.Cgroup),
			Running: past.Running, CPULimitCores: orNull(&past.Limits.CPU), MemoryLimitBytes: orNull(&past.Limits.Memory),
			CPULimitShared: past.CPULimitShared, MemoryLimitShared: past.MemoryLimitShared,
		},
		CPUCores: v[history.CPU], WorkingSet: v[history.WorkingSet], Headroom: v[history.Headroom], ThrottledShare: v[history.Throttled],
		GroupThrottledShare: v[history.GroupThrottled],
		CPUStallShare:       v[history.CPUStall], MemoryStallShare: v[history.MemoryStall], IOStallShare: v[history.IOStall],
		NetworkReceiveBytes: v[history.NetworkReceived], NetworkTransmitBytes: v[history.NetworkSent],
		IOReadBytes: v[history.DiskRead], IOWrittenBytes: v[history.DiskWritten],
	})
}

type historyValues []procfs.Maybe[float32]

// MarshalJSON gives a whole number all of its digits, so that a size reads as it does in /state.
func (values historyValues) MarshalJSON() ([]byte, error) {
	return appendList(nil, values, func(b []byte, v procfs.Maybe[float32]) []byte {
		switch {
		case !v.OK:
			return append(b, "null"...)
		case v.Value == float32(int64(v.Value)):
			return strconv.AppendInt(b, int64(v.Value), 10)
		}
		return strconv.AppendFloat(b, float64(v.Value), 'g', -1, 32)
	}), nil
}

// Sparklines writes lines that cover span, one at a time.
func Sparklines(w *bufio.Writer, span time.Duration, lines iter.Seq[history.Sparkline]) error {
	d := newDocumentWriter(w)
	d.open(struct {
		Seconds float64 `json:"seconds"`
		Height  int     `json:"height"`
	}{span.Round(time.Second).Seconds(), history.SparklineHeight})
	d.text(`"workloads":[`)
	separator := "\n"
	var b []byte
	for line := range lines {
		b = appendJSONString(append(append(b[:0], separator...), `{"id":`...), line.ID)
		b = appendList(append(b, `,"cpu":`...), line.CPU[:], appendColumn)
		b = appendList(append(b, `,"memory":`...), line.WorkingSet[:], appendColumn)
		b = appendList(append(b, `,"breaks":`...), line.Breaks, appendColumn)
		if _, err := w.Write(append(b, '}')); err != nil {
			return err
		}
		separator = ",\n"
	}
	d.text("]}\n")
	return d.err
}

func appendColumn[T int | int8](b []byte, n T) []byte {
	if n < 0 {
		return append(b, "null"...)
	}
	return strconv.AppendInt(b, int64(n), 10)
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = append(appendItem(b, item), ',')
	}
	return append(bytes.TrimSuffix(b, []byte(",")), ']')
}
