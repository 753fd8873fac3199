package client

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// story tells of some workloads of one app: their latest fault or else their latest end, the present, and the app's other runs.
func (r *report) story(ctx context.Context, found []*who) error {
	isFound := map[*who]bool{}
	for _, w := range found {
		isFound[w] = true
	}
	var ended []*run
	for i := range r.Runs {
		if one := &r.Runs[i]; isFound[&one.who] && one.Cause != "" {
			ended = append(ended, one)
		}
	}
	var trouble *incident
	for i := range slices.Backward(r.Incidents) {
		if isFound[&r.Incidents[i].who] {
			trouble = &r.Incidents[i]
		}
	}
	trouble, featured := headline(trouble, ended)
	switch {
	case trouble != nil:
		r.tellIncident(trouble, featured)
		if err := r.tellDetails(ctx, trouble); err != nil {
			return err
		}
	case featured != nil:
		r.tellRun(featured)
	default:
		r.out.say(strong, fmt.Sprintf("No exit or incident of %s is on record.", cmp.Or(found[0].path(), found[0].label())))
	}
	if len(ended) > 0 && ended[0] != featured && (trouble == nil || ended[0].Ended.After(trouble.Time)) {
		r.out.say(normal, fmt.Sprintf("After that, %s %s%s.", ended[0].label(), ended[0].Summary, r.when("at", ended[0].Ended)))
	}
	if found[0].ID != "" {
		r.tellPresent(isFound)
		r.tellSchedule(isFound)
		r.listRuns(found[0].app, featured)
	}
	return nil
}

// headline picks the later of an incident, which may be nil, and the latest fault among some runs. It returns an
// incident with its run if that is still kept, or a run alone.
func headline(trouble *incident, ended []*run) (*incident, *run) {
	var latest *run
	if i := slices.IndexFunc(ended, func(one *run) bool { return isFault(one.Cause) }); i >= 0 {
		latest = ended[i]
	} else if len(ended) > 0 && trouble == nil {
		latest = ended[0]
	}
	if trouble == nil || latest != nil && latest.Ended.After(trouble.Time) {
		return nil, latest
	}
	for _, one := range ended {
		if trouble.Kind == "exit" && one.ID == trouble.ID && one.Cause == trouble.Cause && (one.Ended.IsZero() || one.Ended.Equal(trouble.Time)) {
			return trouble, one
		}
	}
	return trouble, nil
}

// when is empty for a time that is not known.
func (r *report) when(preposition string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf(" %s, %s ago", r.moment(preposition, t), span(r.now().Sub(t)))
}

func (r *report) moment(preposition string, t time.Time) string {
	clock := r.out.clock(t, r.now())
	if hasDate := strings.Contains(clock, tie); hasDate && preposition == "at" {
		preposition = "on"
	}
	return preposition + " " + clock
}

func (r *report) tellEnding(e *ending, when string, ranSeconds *float64) {
	line := cmp.Or(e.label(), "A workload with no known name")
	if e.Appname != "" {
		line += " (" + joined(" ", e.Orchestrator, e.path()) + ")"
	}
	line += " " + e.Summary + when
	if ranSeconds != nil && e.Cause != "start_failed" {
		line += ", after running for " + span(seconds(*ranSeconds))
	}
	r.out.say(strong, line+".")
}

func (r *report) tellRun(one *run) {
	r.tellEnding(&one.ending, r.when("at", one.Ended), one.ranSeconds())
	r.out.hang(normal, "  ", strings.Join(one.Evidence, " "))
}

func (one *run) ranSeconds() *float64 {
	if one.Started.IsZero() || one.Ended.IsZero() {
		return nil
	}
	return new(one.Ended.Sub(one.Started).Seconds())
}

// tellIncident takes the run that the incident has ended, or nil.
func (r *report) tellIncident(trouble *incident, ended *run) {
	preposition, sentences := "at", []string{}
	if ended != nil {
		sentences = append(sentences, ended.Evidence...)
		if ended.Ended.IsZero() {
			preposition = "some time before"
		}
	}
	if trouble.Count > 1 {
		sentences = append(sentences, fmt.Sprintf("That has happened %d times since %s.", trouble.Count, r.out.clock(trouble.FirstTime, r.now())))
	}
	r.tellEnding(&trouble.ending, r.when(preposition, trouble.Time), trouble.RanSeconds)
	r.out.hang(normal, "  ", strings.Join(sentences, " "))
}

// tellDetails adds what the exporter has kept from before an incident.
func (r *report) tellDetails(ctx context.Context, trouble *incident) error {
	if trouble.ID == "" {
		return nil
	}
	past, err := fetch[history](ctx, r.client, "/history", url.Values{"id": {trouble.ID}, "incident": {trouble.Time.Format(time.RFC3339Nano)}})
	if err != nil && !isNotFound(err) {
		return err
	}
	if past != nil && len(past.Times) > 1 && highest(past.WorkingSet...) != nil {
		const maxBars = 20
		known := slices.DeleteFunc(slices.Clone(past.WorkingSet), func(v *float64) bool { return v == nil })
		covered := trouble.Time.Sub(time.UnixMilli(int64(past.Times[0] * 1000)))
		if covered >= 2*time.Minute {
			covered = covered.Round(time.Minute)
		}
		r.detail("Memory in the "+span(covered)+" before",
			fmt.Sprintf("%s  %s to %s", sparkline(past.WorkingSet, maxBars), size(slices.MinFunc(known, compareKnown)), size(highest(known...))))
	}
	largest := make([]string, len(trouble.Processes))
	for i, p := range trouble.Processes {
		largest[i] = p.Name + tie + size(p.RSS)
		if p.Gone {
			largest[i] += tie + "(gone)"
		}
	}
	r.detail("Largest processes "+span(trouble.Time.Sub(trouble.ProcessesTime))+" before", strings.Join(largest, ", "))
	return nil
}

func (r *report) detail(label, text string) {
	r.out.hang(normal, fmt.Sprintf("  %-31s ", untied(label)), text)
}

func (r *report) tellPresent(isFound map[*who]bool) {
	if blindness := r.blindness(); blindness != "" {
		r.out.say(warning, "But "+blindness+".")
		return
	}
	var listed []*workload
	for _, list := range [][]workload{r.Workloads, r.Inactive} {
		for i := range list {
			if isFound[&list[i].who] {
				listed = append(listed, &list[i])
			}
		}
	}
	slices.SortStableFunc(listed, func(a, b *workload) int {
		return cmp.Or(cmp.Compare(len(b.Troubles), len(a.Troubles)), cmp.Compare(len(a.Cause), len(b.Cause)), cmp.Compare(a.label(), b.label()))
	})
	for _, w := range listed[:min(len(listed), maxReplicas)] {
		r.out.say(troubleTone(w.Troubles), r.present(w))
	}
	if len(listed) > maxReplicas {
		r.out.say(normal, fmt.Sprintf("There are %d more.", len(listed)-maxReplicas))
	} else if len(listed) == 0 {
		r.out.say(normal, "It does not run now.")
	}
}

func (r *report) present(w *workload) string {
	if w.State != "running" && w.State != "paused" {
		return fmt.Sprintf("%s does not run now: its state is %s.", w.label(), w.State)
	}
	line := w.label() + " is " + w.State
	if i := slices.IndexFunc(r.Runs, func(one run) bool { return one.ID == w.ID && one.Cause == "" && one.Ended.IsZero() }); i >= 0 && !r.Runs[i].Started.IsZero() && w.State == "running" {
		line = w.label() + " has run since " + r.out.clock(r.Runs[i].Started, r.now())
	}
	return joined(": ", line, joined(", ", use(w.Rates.CPUCores, w.Values.WorkingSet, w.Values.Limit), w.troubles())) + "."
}

func (r *report) tellSchedule(isFound map[*who]bool) {
	for i := range r.Jobs {
		j := &r.Jobs[i]
		if !isFound[&j.who] {
			continue
		}
		var sentences []string
		if j.Result == "skipped" {
			sentences = append(sentences, "Its timer's last run was skipped for a condition.")
		}
		if j.Result != "completed" && !j.LastSuccess.IsZero() {
			sentences = append(sentences, "It last succeeded"+r.when("at", j.LastSuccess)+".")
		}
		if !j.NextTrigger.IsZero() {
			sentences = append(sentences, "Its next run is due "+r.moment("at", j.NextTrigger)+".")
		}
		r.out.say(normal, strings.Join(sentences, " "))
	}
}

// listRuns lists an app's runs that have ended, less the one that has been told of.
func (r *report) listRuns(of app, featured *run) {
	var rows [][]cell
	for i := range r.Runs {
		one := &r.Runs[i]
		if one.app != of || one.Cause == "" || one == featured || len(rows) == maxRows {
			continue
		}
		row := cells(r.out.clock(one.Ended, r.now()), one.label(), one.verdict(), "", "")
		if isFault(one.Cause) {
			row[2].tone = grave
		}
		if ran := one.ranSeconds(); ran != nil {
			row[3].text = "ran " + span(seconds(*ran))
		}
		if one.MemoryPeak != nil {
			row[4].text = "peak " + size(one.MemoryPeak)
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		r.out.blank()
		r.out.say(strong, "Other runs of "+of.path())
		r.out.table("  ", []column{{}, {name: true}, {}, {spare: 2}, {spare: 1}}, rows)
	}
}
