package client

import (
	"fmt"
	"strings"
)

func drawNode(out *screen, s *state) {
	n := &s.Node
	title := n.Hostname + " at " + out.clock(s.Time, s.Time)
	if n.CPUs != nil && n.MemoryBytes != nil {
		title += fmt.Sprintf(": %s, %s", counted(int(*n.CPUs), "core", "cores"), size(n.MemoryBytes))
	}
	out.say(strong, title)
	totals := [][]cell{cells(counted(len(s.Workloads), "workload", "workloads"), cores(n.CPUCores)+" cores", size(n.WorkingSetBytes))}
	if len(s.Rest) > 0 {
		var cpu, memory []*float64
		for _, part := range s.Rest {
			cpu, memory = append(cpu, part.Rates.CPUCores), append(memory, part.Values.WorkingSet)
		}
		totals = append(totals, cells("the rest", cores(sum(cpu...))+" cores", size(sum(memory...))))
	}
	for _, part := range n.LargestInRest {
		totals = append(totals, cells("  "+part.Cgroup, cores(part.CPUCores)+" cores", size(part.WorkingSetBytes)))
	}
	out.table("  ", []column{{name: true}, {right: true}, {right: true}}, totals)
	if troubled := len(s.troubled()); troubled > 0 {
		out.hang(warning, "  ", fmt.Sprintf("%d in trouble: see `workload_exporter why`", troubled))
	}
	out.blank()
}

func drawWorkloads(out *screen, workloads []workload) {
	drawRows(out, len(workloads), []column{
		{title: "NAME", name: true}, {title: "CPU", right: true}, {title: "MEM", right: true}, {title: "LIMIT", right: true, spare: 5},
		{title: "THROT", right: true, spare: 3}, {title: "STALL", right: true, spare: 4},
		{title: "NET/s", right: true, spare: 2}, {title: "IO/s", right: true, spare: 1}, {title: "TROUBLE"},
	}, func(i int) []cell {
		w := &workloads[i]
		r, status := &w.Rates, strings.TrimPrefix(w.State, "running")
		if len(w.Troubles) > 0 {
			status = troubleWord(w.Troubles[0])
		}
		if len(w.Troubles) > 1 {
			status += fmt.Sprint("+", len(w.Troubles)-1)
		}
		return append(cells(w.label(), cores(r.CPUCores), shortSize(w.Values.WorkingSet), shortSize(w.Values.Limit),
			percent(r.throttled()), percent(r.stall()), shortSize(r.network()), shortSize(r.disk())), cell{status, troubleTone(w.Troubles)})
	})
}

// drawRows adds as many rows as a terminal has room for, and says how many it has left out.
func drawRows(out *screen, count int, columns []column, row func(i int) []cell) {
	shown := count
	if room := out.rows - len(out.lines) - 2; out.rows > 0 && count > room {
		shown = max(room-1, 0)
	}
	rows := make([][]cell, shown)
	for i := range rows {
		rows[i] = row(i)
	}
	out.table("", columns, rows)
	if shown < count {
		out.say(normal, fmt.Sprintf("and %d more", count-shown))
	}
}

func drawProcesses(out *screen, subject *who, list *processList, rows []process) {
	title := fmt.Sprintf("%s at %s: %s", subject.label(), out.clock(list.Time, list.Time), counted(list.Count, "process", "processes"))
	if list.Count > len(list.Processes) {
		title += fmt.Sprintf(", of which these are the %d heaviest", len(list.Processes))
	}
	out.say(strong, title)
	out.blank()
	drawRows(out, len(rows), []column{
		{title: "PID", right: true}, {title: "NAME", name: true}, {title: "CPU", right: true}, {title: "RSS", right: true},
		{title: "THREADS", right: true, spare: 1}, {title: "STATE", spare: 3}, {title: "STARTED", spare: 2},
	}, func(i int) []cell {
		p := &rows[i]
		return cells(fmt.Sprint(p.PID), p.Name, cores(p.CPUCores), shortSize(p.RSS), fmt.Sprint(p.Threads), p.State, out.clock(p.Started, list.Time))
	})
}
