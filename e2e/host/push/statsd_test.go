package push_test

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestStatsdValuesEqualState(t *testing.T) {
	c := startCollector(t)
	n := startNode(t, "n1.example.com", nil, "--metrics.transfers="+c.address)

	// statsd has no timestamps. At some moment, the latest values must be those of one whole snapshot.
	harness.Eventually(t, func() error {
		n.poll(t, "?collect[]=eru")
		var wanted []map[string]float64
		for _, s := range n.states {
			if keys, gauges := statsdKeys(t, s); gauges == 27 {
				wanted = append(wanted, keys)
			}
		}
		err := errors.New("no snapshot with all 27 gauges, or no batch")
		latest := map[string]float64{}
		for _, b := range c.batches(t) {
			for _, r := range b.ResourceMetrics {
				for key, points := range r.points() {
					latest[key] = points[0].value()
				}
			}
			for _, want := range wanted {
				if err = contains(latest, want); err == nil {
					t.Logf("%d keys agree", len(want))
					return nil
				}
			}
		}
		return err
	})
	n.ScrapeUntil(t, func(s harness.Samples) error {
		return s.Between(27, 1e9, "workload_exporter_sink_sent_total", "sink", "statsd")
	})
}

// statsdKeys spells a state as the manual says. It also returns how many different gauges that has.
func statsdKeys(t *testing.T, s state) (keys map[string]float64, gauges int) {
	part := func(text string) string {
		return cmp.Or(strings.NewReplacer(".", "-", ":", "-", "@", "-", " ", "-").Replace(text), "none")
	}
	keys, names := map[string]float64{}, map[string]bool{}
	for _, w := range s.Workloads {
		shortID := fmt.Sprintf("%x", sha256.Sum256([]byte(w.ID)))[:7]
		if len(w.ID) == 64 {
			shortID = w.ID[57:]
		}
		for _, sample := range w.Values.samples(t) {
			names[sample.Name] = true
			name := sample.Name
			if nic, ok := sample.Labels["nic"]; ok {
				name = part(nic) + "." + strings.NewReplacer("_send", ".sent", "_", ".").Replace(name)
			} else if dev, ok := sample.Labels["dev"]; ok {
				name = part(dev) + "." + name
			}
			keys[strings.Join([]string{"ERU", part(w.Appname), part(w.Entrypoint), "n1-example-com", shortID, name}, ".")] = sample.Value
		}
	}
	return keys, len(names)
}

func contains(got, want map[string]float64) error {
	for key, value := range want {
		if have, ok := got[key]; !ok || have != value {
			return fmt.Errorf("%s is %v (present: %t), want %v", key, have, ok, value)
		}
	}
	return nil
}
