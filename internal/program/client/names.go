package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

const (
	shortID = 12
	// leastIDPrefix keeps a word such as "db" from fitting a container whose id happens to begin so.
	leastIDPrefix = 3
)

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func (a app) path() string {
	return joined("/", a.Namespace, a.Appname, a.Entrypoint)
}

// fullName is no other app's.
func (a app) fullName() string {
	return joined(":", a.Orchestrator, a.path())
}

// label is what a workload is called on the screen. It can be given as a name.
func (w *who) label() string {
	switch {
	case w.Name != "":
		return joined("/", w.Namespace, w.Pod, w.Name)
	case text.IsContainerID(w.ID):
		return w.ID[:shortID]
	}
	return cmp.Or(w.ID, w.Cgroup, w.path())
}

// ownNames are those of this one workload, and appNames those that it shares with its replicas.
func (w *who) ownNames() []string {
	names := []string{w.label(), w.ID, w.Name, strings.TrimSuffix(w.Name, ".service"), strings.TrimSuffix(w.ID, ".service")}
	if w.Pod != "" {
		names = append(names, w.Pod, w.Namespace+"/"+w.Pod, w.Pod+"/"+w.Name)
	}
	if w.ID == "" && w.Cgroup != "" {
		names = append(names, path.Base(w.Cgroup), strings.TrimSuffix(path.Base(w.Cgroup), ".scope"))
	}
	return names
}

func (w *who) appNames() []string {
	return []string{
		w.Appname, w.path(), w.fullName(), joined("/", w.Namespace, w.Appname),
		joined("/", w.Appname, w.Entrypoint), joined("-", w.Appname, w.Entrypoint), joined("_", w.Appname, w.Entrypoint),
	}
}

func (w *who) names() []string {
	return append(w.ownNames(), w.appNames()...)
}

// matching returns those that a name fits best: in full, else as an entrypoint, else as the start of a name or an id.
func matching(name string, known []*who) []*who {
	lower := strings.ToLower(name)
	for _, fits := range []func(w *who) bool{
		func(w *who) bool { return slices.Contains(w.names(), name) },
		func(w *who) bool { return w.Entrypoint == name },
		func(w *who) bool {
			return slices.ContainsFunc(w.names(), func(own string) bool {
				isID := own == w.ID && len(own) >= 64 || text.IsContainerID(w.ID) && own == w.ID[:shortID]
				return own != w.fullName() && strings.HasPrefix(strings.ToLower(own), lower) && (!isID || len(name) >= leastIDPrefix)
			})
		},
	} {
		if found := slices.DeleteFunc(slices.Clone(known), func(w *who) bool { return !fits(w) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// noSuchName names the nearest of those that are known.
func noSuchName(name string, known []*who) error {
	const maxNearest = 3
	distances := map[string]int{}
	for _, w := range known {
		for _, own := range []string{w.label(), w.Appname, w.Pod} {
			if _, seen := distances[own]; !seen && own != "" {
				distances[own] = distance(strings.ToLower(name), strings.ToLower(own))
			}
		}
	}
	nearest := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	if len(nearest) == 0 {
		return fmt.Errorf("nothing is called %q, and the exporter knows no workload: see `workload_exporter check`", name)
	}
	return fmt.Errorf("nothing is called %q: the nearest names are %s", name, plain(strings.Join(nearest[:min(len(nearest), maxNearest)], ", ")))
}

// distance counts the edits that turn typed into some part of name.
func distance(typed, name string) int {
	previous, current := make([]int, len(name)+1), make([]int, len(name)+1)
	for i := range len(typed) {
		current[0] = i + 1
		for j := range len(name) {
			substitution := previous[j]
			if typed[i] != name[j] {
				substitution++
			}
			current[j+1] = min(substitution, previous[j+1]+1, current[j]+1)
		}
		previous, current = current, previous
	}
	return slices.Min(previous)
}

// Completions returns the workloads' names for a shell, or nothing if they cannot be had at once.
func Completions(options Options) (names []string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	c, err := newClient(options)
	if err != nil {
		return nil
	}
	s, err := c.state(ctx)
	if err != nil {
		return nil
	}
	// bash expands each word that it is offered, and would run a command in one.
	inert := regexp.MustCompile(`^\w[\w./@-]*$`)
	for _, w := range slices.Concat(s.Workloads, s.Inactive) {
		if inert.MatchString(w.label()) {
			names = append(names, w.label())
		}
	}
	return names
}
