package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
)

// maxRows is the length of a list of runs or incidents, and maxReplicas that of the workloads of one app.
const maxRows, maxReplicas = 10, 5

// Why prints what has happened to the workload that a name means, or without a name what is wrong on the node.
func Why(ctx context.Context, options Options, out *os.File) error {
	s := screenOf(out)
	if err := why(ctx, options, s); err != nil {
		return err
	}
	_, err := fmt.Fprint(out, s)
	return err
}

// A report has all that the exporter knows of the present and the past. Runs and incidents are newest first.
type report struct {
	*client
	*state
	*incidentList
	*runList
	out *screen
}

func why(ctx context.Context, options Options, out *screen) (err error) {
	r := &report{out: out}
	if r.client, err = newClient(options); err != nil {
		return err
	}
	if err = r.fetchAll(ctx); err != nil {
		return err
	}
	if options.Name == "" {
		r.overview()
		return nil
	}
	known := r.known()
	found := matching(options.Name, known)
	switch apps := distinctApps(found); len(apps) {
	case 0:
		return noSuchName(options.Name, known)
	case 1:
		return r.story(ctx, found)
	default:
		r.listApps(options.Name, apps, known)
		return nil
	}
}

// fetchAll starts over if a step has come between two documents, which could then contradict each other.
func (r *report) fetchAll(ctx context.Context) (err error) {
	const maxAttempts = 3
	for range maxAttempts {
		if r.state, err = r.client.state(ctx); err != nil {
			return err
		}
		if r.runList, err = fetch[runList](ctx, r.client, "/runs", nil); err != nil {
			return err
		}
		if r.incidentList, err = fetch[incidentList](ctx, r.client, "/incidents", nil); err != nil {
			return err
		}
		if r.StepTime.Equal(r.Time) {
			break
		}
	}
	return nil
}

func (r *report) known() []*who {
	known := slices.Concat(whoOf(r.Workloads), whoOf(r.Inactive))
	for i := range r.Jobs {
		known = append(known, &r.Jobs[i].who)
	}
	for i := range r.Runs {
		known = append(known, &r.Runs[i].who)
	}
	for i := range r.Incidents {
		known = append(known, &r.Incidents[i].who)
	}
	return known
}

// distinctApps returns one of each app.
func distinctApps(found []*who) []*who {
	sorted := slices.SortedStableFunc(slices.Values(found), func(a, b *who) int {
		return cmp.Or(cmp.Compare(a.path(), b.path()), cmp.Compare(a.Orchestrator, b.Orchestrator))
	})
	return slices.CompactFunc(sorted, func(a, b *who) bool { return a.app == b.app })
}

func (r *report) listApps(name string, apps, known []*who) {
	r.out.say(strong, fmt.Sprintf("%d apps fit %q. Name one of them:", len(apps), name))
	known = distinctApps(known)
	rows := make([][]cell, len(apps))
	for i, a := range apps {
		typed := cmp.Or(a.path(), a.label())
		if typed == name || slices.ContainsFunc(known, func(w *who) bool { return w.app != a.app && (w.Appname == typed || w.path() == typed) }) {
			typed = a.fullName()
		}
		running, latest := 0, cell{}
		for j := range r.Workloads {
			if r.Workloads[j].app == a.app {
				running++
			}
		}
		if j := slices.IndexFunc(r.Incidents, func(one incident) bool { return one.app == a.app }); j >= 0 {
			latest = cell{r.Incidents[j].brief() + ", " + span(r.now().Sub(r.Incidents[j].Time)) + " ago", grave}
		}
		rows[i] = append(cells(typed, fmt.Sprint(running, " running")), latest)
	}
	r.out.table("  ", []column{{name: true}, {right: true, spare: 1}, {spare: 2}}, rows)
}
