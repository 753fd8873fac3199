package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// SortKeys lists the values of Options.Sort. The first is the default.
func SortKeys() []string {
	return []string{"cpu", "memory", "throttled", "stall", "network", "disk", "name"}
}

// A frame is what top has fetched. It can be drawn at any size.
type frame struct {
	draw func(*screen)
	// lasts is how long it takes until there is a newer one.
	lasts time.Duration
}

// Top prints the node's workloads, or the processes of one. On a terminal it redraws them until ctx ends.
func Top(ctx context.Context, options Options, out *os.File) error {
	c, err := newClient(options)
	if err != nil {
		return err
	}
	t := &top{client: c, Options: options}
	for {
		f, err := t.next(ctx)
		if s := screenOf(out); err == nil && s.rows == 0 {
			f.draw(s)
			_, err = fmt.Fprint(out, s)
			return err
		}
		if err == nil {
			err = f.show(ctx, out)
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// show keeps the frame on a terminal for as long as it lasts. No mode is changed, so there is nothing to restore.
func (f frame) show(ctx context.Context, out *os.File) error {
	const home, clearLine, clearBelow = "\x1b[H", "\x1b[2K", "\x1b[J"
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for over := time.After(f.lasts); ; {
		s := screenOf(out)
		f.draw(s)
		// The last row is left for the cursor, so that nothing scrolls.
		lines := s.lines[:min(len(s.lines), max(s.rows-1, 1))]
		if _, err := fmt.Fprint(out, home, clearLine, strings.Join(lines, "\n"+clearLine), "\n", clearBelow); err != nil {
			return err
		}
		select {
		case <-resized:
		case <-over:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

type top struct {
	*client
	Options
	// subject is the one workload or cgroup that Name has been found to mean.
	subject *who
}

func (t *top) next(ctx context.Context) (frame, error) {
	if t.subject != nil {
		return t.processes(ctx)
	}
	s, err := t.state(ctx)
	if err != nil {
		return frame{}, err
	}
	if blindness := s.blindness(); blindness != "" {
		return frame{}, errors.New(blindness)
	}
	rows := slices.Concat(s.Workloads, slices.DeleteFunc(slices.Clone(s.Inactive), func(w workload) bool { return len(w.Troubles) == 0 }))
	if t.Name != "" {
		if rows, err = t.narrow(s, rows); err != nil {
			return frame{}, err
		}
		if t.subject != nil {
			return t.processes(ctx)
		}
	}
	rows = slices.DeleteFunc(rows, func(w workload) bool { return !w.mentions(t.Filter) })
	slices.SortFunc(rows, func(a, b workload) int {
		if order := compareKnown(b.figure(t.Sort), a.figure(t.Sort)); order != 0 {
			return order
		}
		return cmp.Compare(a.label(), b.label())
	})
	const afterStep = 300 * time.Millisecond
	return frame{
		draw:  func(out *screen) { drawNode(out, s); drawWorkloads(out, rows) },
		lasts: max(time.Second, seconds(s.StepSeconds-s.AgeSeconds)+afterStep),
	}, nil
}

// narrow sets the subject if Name means one thing that runs. Otherwise it returns the rows that Name fits or is a part of.
func (t *top) narrow(s *state, rows []workload) ([]workload, error) {
	running := slices.Concat(whoOf(s.Workloads), s.restCgroups())
	found := matching(t.Name, slices.Concat(running, whoOf(s.Inactive)))
	live := slices.DeleteFunc(slices.Clone(found), func(w *who) bool { return !slices.Contains(running, w) })
	switch {
	case len(live) == 1:
		t.subject = live[0]
		return nil, nil
	case len(live) == 0 && len(found) > 0:
		return nil, notRunning(found[0])
	}
	rows = slices.DeleteFunc(rows, func(w workload) bool {
		return !slices.ContainsFunc(found, func(fit *who) bool { return fit.ID == w.ID }) && (len(found) > 0 || !w.mentions(t.Name))
	})
	if len(rows) == 0 {
		return nil, noSuchName(t.Name, running)
	}
	return rows, nil
}

func notRunning(w *who) error {
	return fmt.Errorf("%s does not run: see `workload_exporter why %[1]s`", plain(w.label()))
}

func whoOf(workloads []workload) []*who {
	all := make([]*who, len(workloads))
	for i := range workloads {
		all[i] = &workloads[i].who
	}
	return all
}

// restCgroups are those whose processes can be asked for.
func (s *state) restCgroups() (all []*who) {
	add := func(cgroup string) {
		if !slices.ContainsFunc(all, func(w *who) bool { return w.Cgroup == cgroup }) {
			all = append(all, &who{Cgroup: cgroup})
		}
	}
	for _, part := range s.Rest {
		add(part.Cgroup)
	}
	for _, part := range s.Node.LargestInRest {
		add(part.Cgroup)
	}
	return all
}

func (w *workload) mentions(word string) bool {
	words := append([]string{w.label(), w.fullName(), w.State}, w.Troubles...)
	for _, trouble := range w.Troubles {
		words = append(words, troubleWord(trouble))
	}
	return containsFold(strings.Join(words, "\n"), word)
}

func containsFold(text, word string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(word))
}

func (w *workload) figure(sortKey string) *float64 {
	switch sortKey {
	case "cpu":
		return w.Rates.CPUCores
	case "memory":
		return w.Values.WorkingSet
	case "throttled":
		return w.Rates.throttled()
	case "stall":
		return w.Rates.stall()
	case "network":
		return w.Rates.network()
	case "disk":
		return w.Rates.disk()
	}
	return nil
}

func (t *top) processes(ctx context.Context) (frame, error) {
	query := url.Values{"id": {t.subject.ID}}
	if t.subject.ID == "" {
		query = url.Values{"cgroup": {t.subject.Cgroup}}
	}
	list, err := fetch[processList](ctx, t.client, "/processes", query)
	switch {
	case isNotFound(err) && t.subject.ID == "":
		return frame{}, fmt.Errorf("%s is no longer among the largest in the rest: name its top-level cgroup", plain(t.subject.Cgroup))
	case isNotFound(err):
		return frame{}, notRunning(t.subject)
	case err != nil:
		return frame{}, err
	case list.Reason != "":
		return frame{}, errors.New(plain(list.Reason + ". " + list.Cure))
	}
	rows := slices.DeleteFunc(slices.Clone(list.Processes), func(p process) bool { return !containsFold(p.Name, t.Filter) })
	switch t.Sort {
	case "memory":
		slices.SortStableFunc(rows, func(a, b process) int { return compareKnown(b.RSS, a.RSS) })
	case "name":
		slices.SortStableFunc(rows, func(a, b process) int { return cmp.Compare(a.Name, b.Name) })
	}
	return frame{draw: func(out *screen) { drawProcesses(out, t.subject, list, rows) }, lasts: time.Second}, nil
}
