package adapter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// DefaultLabelInclude matches the keys whose values are known to be names: those by which Compose, Swarm, ECS and
// Kubernetes name a workload, and an image's title and version. Any other label may hold a secret.
const DefaultLabelInclude = `^(com\.docker\.(compose\.(project|service)|stack\.namespace|swarm\.(node\.id|(service|task)\.(id|name)))|` +
	`com\.amazonaws\.ecs\.(cluster|container-name|task-definition-(family|version))|` +
	`io\.kubernetes\.(container\.name|pod\.(name|namespace))|org\.opencontainers\.image\.(title|version))$`

var (
	nameKeys = regexp.MustCompile(DefaultLabelInclude)
	// toolKeys are those that tools set for themselves. Traefik's can hold password hashes.
	toolKeys = regexp.MustCompile(`^(com\.docker\.|desktop\.docker\.io/|io\.(kubernetes|cri-containerd|containerd|podman|containers|buildah|openshift)\.|` +
		`annotation\.|containerd\.io/|nerdctl/|org\.(opencontainers|label-schema)\.|com\.redhat\.|traefik\.|caddy([._]|$)|PODMAN_SYSTEMD_UNIT$)`)
)

// A LabelFilter says by their keys which labels may leave the exporter. The zero filter allows none.
type LabelFilter struct {
	// Include and Exclude match nothing if they are nil.
	Include, Exclude *regexp.Regexp
	// ExcludeTools is the default of Exclude: the keys that tools set for themselves, apart from those of
	// DefaultLabelInclude. Go's regular expressions cannot say "apart from".
	ExcludeTools bool
	// OnHeldBack, if set, is called from any goroutine with each key that only Include keeps out.
	OnHeldBack func(key string)
}

func (f *LabelFilter) allows(key string) bool {
	switch {
	case f.Exclude != nil && f.Exclude.MatchString(key), f.ExcludeTools && toolKeys.MatchString(key) && !nameKeys.MatchString(key):
		return false
	case f.Include != nil && f.Include.MatchString(key):
		return true
	case f.OnHeldBack != nil:
		f.OnHeldBack(key)
	}
	return false
}

// SetLabels gives t those of the labels that are reported: filtered, sorted, and cut to whole pairs.
func (e *Env) SetLabels(t *workload.Target, labels map[string]string) {
	e.setLabels(t, labels, e.Labels.allows)
}

// SetEruLabels is SetLabels without the filter. Eru's workloads keep their labels, as in its agent.
func (e *Env) SetEruLabels(t *workload.Target, labels map[string]string) {
	e.setLabels(t, labels, func(string) bool { return true })
}

func (e *Env) setLabels(t *workload.Target, labels map[string]string, allows func(key string) bool) {
	type pair struct {
		workload.Label
		text string
	}
	pairs := make([]pair, 0, len(labels))
	for key, value := range labels {
		internal := strings.HasPrefix(key, "ERU") || strings.HasPrefix(key, "eru.")
		if !internal && allows(key) {
			pairs = append(pairs, pair{workload.Label{Key: key, Value: value}, key + "=" + value})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.text, b.text) })

	t.Labels = nil
	size := -len(",")
	for _, p := range pairs {
		size += len(",") + len(text.Valid(p.text))
		if e.LabelBytes > 0 && size > e.LabelBytes {
			e.Refuse(limits.LabelBytes, fmt.Sprintf("%.256s", t.ID))
			return
		}
		t.Labels = append(t.Labels, p.Label)
	}
}
