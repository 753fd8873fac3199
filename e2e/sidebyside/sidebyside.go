// Package sidebyside compares the exporter with a peer, which is cAdvisor or the kubelet, through one Prometheus that
// scrapes both. differences.go has all that may differ, and docs/from-cadvisor.md tells users of each.
package sidebyside

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// Flags turn on all that the exporter can serve in cAdvisor's place.
var Flags = []string{
	"--collector.cadvisor", "--collector.cadvisor.parents", "--collector.descriptors", "--collector.tcp",
	"--collector.disk", "--collector.disk.budget=100%", "--metrics.step=5s",
}

const (
	waitLimit = 4 * time.Minute
	pause     = 5 * time.Second
)

// A Peer is the other exporter.
type Peer struct {
	Address, Path string
	// IDs is a regular expression for the cgroups to compare. They must be there for as long as the test runs.
	IDs string
	// Kubelet says that it has an older cAdvisor, with fewer families, and none of the containers' own labels.
	Kubelet bool
}

// A Comparison is a Prometheus with the jobs "peer" and "ours".
type Comparison struct {
	peer       Peer
	prometheus *harness.Prometheus
}

// Start takes the address of an exporter that has Flags.
func Start(t *testing.T, peer Peer, ours string) *Comparison {
	t.Helper()
	dropped := "machine_id|system_uuid|boot_id"
	if peer.Kubelet {
		dropped += "|container_label_.*"
	}
	// Functions drop a series' name, so it is kept in a label too.
	relabel := fmt.Sprintf(`metric_relabel_configs:
  - {action: keep, source_labels: [__name__, id], regex: '(container|machine)_.*;(|%s)'}
  - {source_labels: [__name__], target_label: family}
  - {action: labeldrop, regex: '%s'}`, peer.IDs, dropped)
	return &Comparison{peer, harness.StartPrometheus(t, fmt.Sprintf(`global: {scrape_interval: 5s, scrape_timeout: 5s}
scrape_configs:
- job_name: peer
  metrics_path: %[1]s
  static_configs: [{targets: [%[2]q]}]
  %[4]s
- job_name: ours
  params: {"collect[]": [cadvisor]}
  static_configs: [{targets: [%[3]q]}]
  %[4]s
`, peer.Path, peer.Address, ours, relabel))}
}

// seriesSet has samples by their labels, without those that tell the two jobs apart.
type seriesSet map[string]harness.Sample

func (c *Comparison) query(t *testing.T, query, job string) seriesSet {
	t.Helper()
	set := seriesSet{}
	for _, sample := range c.prometheus.Query(t, strings.ReplaceAll(query, "$job", `job="`+job+`"`)) {
		sample.Name = sample.Labels["family"]
		for _, label := range []string{"family", "job", "instance"} {
			delete(sample.Labels, label)
		}
		set[sample.Series()] = sample
	}
	return set
}

// await calls check until it finds no fault.
func await(t *testing.T, check func() []error) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(pause) {
		faults := check()
		if len(faults) == 0 {
			return
		}
		if time.Now().After(deadline) {
			const shown = 150
			t.Errorf("%d faults after %v:\n%v", len(faults), waitLimit, errors.Join(faults[:min(len(faults), shown)]...))
			return
		}
	}
}

// ExpectSameSeries fails the test unless both have the same series with the same values, but for the differences.
// The two read at their own times. So a value of the peer must lie, at some moment, within the range that ours had in
// the half minute before, widened by the family's margin. For an idle container that range is one number.
func (c *Comparison) ExpectSameSeries(t *testing.T, atLeastFamilies int) {
	t.Helper()
	const all = `{$job,family!=""}`
	agreed, families := map[string]bool{}, map[string]bool{}
	await(t, func() (faults []error) {
		theirs := c.query(t, all, "peer")
		lows, highs := c.query(t, "min_over_time("+all+"[30s])", "ours"), c.query(t, "max_over_time("+all+"[30s])", "ours")
		theirFamilies := map[string]bool{}
		for _, series := range slices.Sorted(maps.Keys(theirs)) {
			their := theirs[series]
			theirFamilies[their.Name] = true
			low, served := lows[series]
			if !served {
				if !mayLack(their) {
					faults = append(faults, fmt.Errorf("we lack %v", their))
				}
			} else if err := compare(their, low.Value, highs[series].Value); err == nil {
				agreed[series], families[their.Name] = true, true
			} else if !agreed[series] {
				faults = append(faults, err)
			}
		}
		for _, series := range slices.Sorted(maps.Keys(lows)) {
			our := lows[series]
			if _, shared := theirs[series]; !shared && !mayAdd(our) && (theirFamilies[our.Name] || !c.peer.Kubelet) {
				faults = append(faults, fmt.Errorf("the peer lacks %v", our))
			}
		}
		if len(families) < atLeastFamilies {
			faults = append(faults, fmt.Errorf("only %d families agree, want %d", len(families), atLeastFamilies))
		}
		return faults
	})
	t.Logf("%d series of %d families agree", len(agreed), len(families))
}

// A Query is of a form that dashboards and rules use. In Text, $job stands for the matcher of the job.
type Query struct {
	Text string
	// Within is the fraction by which the answers may differ.
	Within float64
}

// ExpectSameAnswers fails the test unless each query, at some moment, has the same answer from both, which is not empty.
func (c *Comparison) ExpectSameAnswers(t *testing.T, queries ...Query) {
	t.Helper()
	queries = slices.Clone(queries)
	await(t, func() (faults []error) {
		queries = slices.DeleteFunc(queries, func(q Query) bool {
			err := sameAnswer(c.query(t, q.Text, "peer"), c.query(t, q.Text, "ours"), q.Within)
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", q.Text, err))
			}
			return err == nil
		})
		return faults
	})
}

func sameAnswer(theirs, ours seriesSet, within float64) error {
	want, got := slices.Sorted(maps.Keys(theirs)), slices.Sorted(maps.Keys(ours))
	if len(want) == 0 || !slices.Equal(got, want) {
		return fmt.Errorf("the peer gives %q, and we give %q", want, got)
	}
	var errs []error
	for _, series := range want {
		errs = append(errs, harness.Near(series, ours[series].Value, theirs[series].Value, within))
	}
	return errors.Join(errs...)
}
