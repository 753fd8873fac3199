package source

import (
	"slices"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// setLabels gives t those of the labels that are reported: filtered, sorted, and cut to whole pairs.
func (e *env) setLabels(t *workload.Target, labels map[string]string) {
	var kept []workload.Label
	for key, value := range labels {
		internal := strings.HasPrefix(key, "ERU") || strings.HasPrefix(key, "eru.")
		excluded := t.Orchestrator != byEru && e.LabelExclude != nil && e.LabelExclude.MatchString(key)
		if !internal && !excluded {
			kept = append(kept, workload.Label{Key: key, Value: value})
		}
	}
	slices.SortFunc(kept, func(a, b workload.Label) int {
		return strings.Compare(a.Key+"="+a.Value, b.Key+"="+b.Value)
	})

	size := -len(",")
	for i, label := range kept {
		size += len(",=") + len(text.Valid(label.Key)) + len(text.Valid(label.Value))
		if e.LabelBytes > 0 && size > e.LabelBytes {
			e.refuse(labelsLimit, t.ID)
			kept = slices.Clone(kept[:i]) // The copy lets go of what was cut.
			break
		}
	}
	t.Labels = kept
}
