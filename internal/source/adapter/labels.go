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

// SetLabels gives t those of the labels that are reported: filtered, sorted, and cut to whole pairs.
func (e *Env) SetLabels(t *workload.Target, labels map[string]string) {
	e.SetLabelsExcept(t, labels, e.LabelExclude)
}

// SetLabelsExcept is SetLabels with another pattern than --workload.label-exclude. With nil, no key is excluded.
func (e *Env) SetLabelsExcept(t *workload.Target, labels map[string]string, exclude *regexp.Regexp) {
	type pair struct {
		workload.Label
		text string
	}
	pairs := make([]pair, 0, len(labels))
	for key, value := range labels {
		internal := strings.HasPrefix(key, "ERU") || strings.HasPrefix(key, "eru.")
		excluded := exclude != nil && exclude.MatchString(key)
		if !internal && !excluded {
			pairs = append(pairs, pair{workload.Label{Key: key, Value: value}, key + "=" + value})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.text, b.text) })

	t.Labels = nil
	size := -len(",")
	for _, p := range pairs {
		if size += len(",") + len(text.Valid(p.text)); e.LabelBytes > 0 && size > e.LabelBytes {
			e.Refuse(limits.LabelBytes, fmt.Sprintf("%.256s", t.ID))
			return
		}
		t.Labels = append(t.Labels, p.Label)
	}
}
