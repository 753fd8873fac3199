package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// overview is why without a name.
func (r *report) overview() {
	r.out.say(strong, fmt.Sprintf("Right now on %s, at %s", r.Node.Hostname, r.out.clock(r.Time, r.Time)))
	r.listTroubles()
	var down []string
	for _, source := range r.Sources {
		if source.State == "down" {
			down = append(down, source.Name)
		}
	}
	if len(down) > 0 {
		r.out.hang(warning, "  ", "The exporter cannot ask "+strings.Join(down, ", ")+", so names and causes may be missing: see `workload_exporter check`.")
	}
	r.out.blank()
	r.listIncidents()
	r.listFailedJobs()
}

func (r *report) listFailedJobs() {
	var rows [][]cell
	for _, j := range r.Jobs {
		if j.Result != "failed" {
			continue
		}
		row := cells(r.out.clock(j.LastEnd, r.now()), j.label(), j.Cause, "")
		if !j.LastSuccess.IsZero() {
			row[3].text = "last success " + span(r.now().Sub(j.LastSuccess)) + " ago"
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		r.out.blank()
		r.out.say(strong, "Jobs whose last run failed")
		r.out.table("  ", []column{{}, {name: true}, {}, {spare: 1}}, rows)
	}
}

// troubled has the gravest first.
func (s *state) troubled() []workload {
	all := slices.DeleteFunc(slices.Concat(s.Inactive, s.Workloads), func(w workload) bool { return len(w.Troubles) == 0 })
	slices.SortFunc(all, func(a, b workload) int {
		return cmp.Or(cmp.Compare(troubleTone(a.Troubles), troubleTone(b.Troubles)), cmp.Compare(a.label(), b.label()))
	})
	return all
}

func (r *report) listTroubles() {
	troubled := r.troubled()
	if blindness := r.blindness(); blindness != "" {
		r.out.hang(warning, "  ", "Beware: "+blindness+".")
	} else if len(troubled) == 0 {
		r.out.hang(normal, "  ", "No workload is in trouble.")
	}
	nameColumns := 0
	for i := range troubled {
		nameColumns = max(nameColumns, columnsOf(plain(troubled[i].label())))
	}
	for i := range troubled {
		w := &troubled[i]
		name, t := plain(w.label()), troubleTone(w.Troubles)
		// Troubles are the point here, so they wrap and are never cut.
		if lead := nameColumns + 4; 2*lead <= r.out.columns {
			r.out.hang(t, fmt.Sprintf("  %s%*s", name, lead-2-columnsOf(name), ""), w.troubles())
		} else {
			r.out.hang(t, "  ", w.label()+": "+w.troubles())
		}
	}
}

func (r *report) listIncidents() {
	r.out.say(strong, "Latest incidents")
	if len(r.Incidents) == 0 {
		line := "None is on record"
		if !r.Since.IsZero() {
			line += " since " + r.out.clock(r.Since, r.now())
		}
		r.out.hang(normal, "  ", line+".")
		return
	}
	rows := make([][]cell, min(len(r.Incidents), maxRows))
	for i := range rows {
		one := &r.Incidents[i]
		rows[i] = cells(r.out.clock(one.Time, r.now()), one.label(), one.brief(), "")
		if one.Kind == "node_down" {
			rows[i][1].text = r.Node.Hostname
		}
		if one.Count > 1 {
			rows[i][3].text = fmt.Sprint(one.Count, " times")
		}
	}
	r.out.table("  ", []column{{}, {name: true}, {}, {right: true, spare: 1}}, rows)
}

func (one *incident) brief() string {
	if one.Kind == "exit" {
		return one.verdict()
	}
	return one.Kind
}
