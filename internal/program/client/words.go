package client

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// unknown stands in a cell for a value that the exporter does not have.
	unknown = "-"
	// tie joins words that stay on one line. It is printed as a plain space.
	tie = "\u00a0"
	day = 24 * time.Hour
)

func untied(text string) string {
	return strings.ReplaceAll(text, tie, " ")
}

func scaled(bytes float64) (number, prefix string) {
	prefixes := []string{"", "K", "M", "G", "T", "P", "E"}
	for ; bytes >= 999.5 && len(prefixes) > 1; prefixes = prefixes[1:] {
		bytes /= 1024
	}
	if bytes < 9.95 && prefixes[0] != "" {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", bytes), ".0"), prefixes[0]
	}
	return fmt.Sprintf("%.0f", bytes), prefixes[0]
}

// size is for a sentence: 256 MiB.
func size(bytes *float64) string {
	if bytes == nil {
		return unknown
	}
	number, prefix := scaled(*bytes)
	if prefix != "" {
		prefix += "i"
	}
	return number + tie + prefix + "B"
}

// shortSize is for a cell: 256M.
func shortSize(bytes *float64) string {
	if bytes == nil {
		return unknown
	}
	number, prefix := scaled(*bytes)
	return number + prefix
}

func cores(used *float64) string {
	if used == nil {
		return unknown
	}
	return strconv.FormatFloat(*used, 'f', 2, 64)
}

func percent(share *float64) string {
	if share == nil {
		return unknown
	}
	return fmt.Sprintf("%.0f%%", *share*100)
}

// span rounds down to its one unit.
func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprint(max(d, 0).Milliseconds(), tie, "ms")
	case d < 2*time.Minute:
		return fmt.Sprint(int(d/time.Second), tie, "s")
	case d < 2*time.Hour:
		return fmt.Sprint(int(d/time.Minute), tie, "min")
	case d < 2*day:
		return fmt.Sprint(int(d/time.Hour), tie, "h")
	}
	return fmt.Sprint(int(d/day), tie, "d")
}

// clock leaves out the date if that is today's.
func (s *screen) clock(t, now time.Time) string {
	t, now = t.In(s.zone), now.In(s.zone)
	switch {
	case t.IsZero():
		return unknown
	case t.Year() == now.Year() && t.YearDay() == now.YearDay():
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan" + tie + "2" + tie + "15:04")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1" + tie + one
	}
	return fmt.Sprint(n, tie, many)
}

// use is empty if nothing is known.
func use(cpu, memory, limit *float64) string {
	var parts []string
	if cpu != nil {
		parts = append(parts, cores(cpu)+tie+"cores")
	}
	if memory != nil && limit != nil {
		parts = append(parts, size(memory)+" of "+size(limit))
	} else if memory != nil {
		parts = append(parts, size(memory))
	}
	return strings.Join(parts, ", ")
}

// isFault reports whether a cause is known, and is no ordinary end.
func isFault(cause string) bool {
	return cause != "" && cause != "completed" && cause != "stopped" && cause != "unknown"
}

// verdict is the cause as the metrics name it, with the status or the signal.
func (e *ending) verdict() string {
	switch {
	case e.Cause == "error" && e.ExitCode != nil:
		return fmt.Sprint("error ", *e.ExitCode)
	case e.Cause == "signal" && e.Signal != nil:
		return fmt.Sprint("signal ", *e.Signal)
	}
	return e.Cause
}

// troubleWord is for a narrow cell.
func troubleWord(trouble string) string {
	return cmp.Or(map[string]string{"oom_killed": "oom", "near_memory_limit": "full", "forks_refused": "forks"}[trouble], trouble)
}

func troubleTone(troubles []string) tone {
	switch {
	case len(troubles) == 0:
		return normal
	case troubles[0] == "down" || troubles[0] == "oom_killed" || troubles[0] == "unhealthy":
		return grave
	}
	return warning
}

// troubles puts the server's verdicts beside the figures behind them.
func (w *workload) troubles() string {
	words := make([]string, len(w.Troubles))
	for i, trouble := range w.Troubles {
		switch r := &w.Rates; trouble {
		case "down":
			words[i] = w.State
			if w.Cause != "" {
				words[i] += " (" + w.Cause + ")"
			}
		case "oom_killed":
			words[i] = "a recent OOM kill"
		case "near_memory_limit":
			words[i] = size(w.Values.Headroom) + " of memory left"
		case "throttled":
			words[i] = "throttled" + tie + percent(r.throttled())
		case "stalled":
			words[i] = "stalled " + percent(r.stall()) + " on " + map[*float64]string{r.CPUStall: "CPU", r.MemoryStall: "memory", r.IOStall: "IO"}[r.stall()]
		default:
			words[i] = strings.ReplaceAll(trouble, "_", " ")
		}
	}
	return strings.Join(words, ", ")
}

// sparkline has a bar for the highest value in each stretch, on a scale from zero. An unknown stretch is a dot.
func sparkline(values []*float64, maxBars int) string {
	bars, top := []rune("▁▂▃▄▅▆▇█"), highest(values...)
	line := make([]rune, min(len(values), maxBars))
	for i := range line {
		line[i] = '·'
		if v := highest(values[i*len(values)/len(line) : (i+1)*len(values)/len(line)]...); v != nil {
			line[i] = bars[min(int(*v/max(*top, 1)*float64(len(bars))), len(bars)-1)]
		}
	}
	return string(line)
}
