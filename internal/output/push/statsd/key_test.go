package statsd

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/workload"
)

// withDevices returns a workload with an interface and a block device of each name. The nth has sent n bytes a second.
func withDevices(id string, names ...string) workload.Workload {
	w := newWorkload(id)
	nic, device := w.NICs[0], w.Devices[0]
	w.NICs, w.Devices = nil, nil
	for i, name := range names {
		nic.Name, device.Name, nic.PerSecond.Value.Sent.Bytes = name, name, float64(i+1)
		w.NICs, w.Devices = append(w.NICs, nic), append(w.Devices, device)
	}
	return w
}

func TestOnlyKeysThatClashChange(t *testing.T) {
	lines, _ := encodeLines(snapshotOf(withDevices("a", "e.1", "e-1", "e.2"), withDevices("b", "e.1"), withDevices("c.1", "e"), withDevices("c-1", "e")))
	for _, want := range []string{
		"a.e-1-9b534de.bytes.sent:1", "a.e-1-b94f523.bytes.sent:2", "a.e-2.bytes.sent:3", "b.e-1.bytes.sent:1",
		"c-1-255b58d.e.bytes.sent:1", "c-1-a6f7ef4.e.bytes.sent:1",
	} {
		if !slices.Contains(lines, "ERU.myapp.web.node1-example-com."+want+"|g") {
			t.Errorf("%s is missing", want)
		}
	}
}

func TestNoKeyIsSentTwice(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`e[-.:# ]1`), rapid.Just("e-1-9b534de"), rapid.StringMatching(`[ab]0123456`))
	names := rapid.SliceOfNDistinct(name, 1, 4, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		snapshot := snapshotOf()
		for _, id := range names.Draw(t, "ids") {
			snapshot.Workloads = append(snapshot.Workloads, withDevices(id, names.Draw(t, "devices")...))
		}
		lines, _ := encodeLines(snapshot)
		seen := map[string]bool{}
		for _, line := range lines {
			key, _, _ := strings.Cut(line, ":")
			if seen[key] {
				t.Fatalf("%s is sent twice", key)
			}
			seen[key] = true
		}
	})
}
