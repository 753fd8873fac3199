package source

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/workload"
)

// BenchmarkGrowth takes each input that has a limit at a large but usual size, and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	for _, input := range []struct {
		name    string
		usual   int
		prepare func(b *testing.B, size int) (work func())
	}{
		{"labels", 50, labelsWork},
		{"meta_file_bytes", 10_000, metaFileWork},
		{"podman_containers", 200, podmanStorageWork},
		{"docker_containers", 200, dockerListWork},
		{"docker_events", 200, dockerEventsWork},
		{"children_of_a_unit", 200, childrenWork},
	} {
		for _, size := range []int{input.usual, 10 * input.usual} {
			b.Run(fmt.Sprint(input.name, "=", size), func(b *testing.B) {
				work := input.prepare(b, size)
				for b.Loop() {
					work()
				}
			})
		}
	}
}

func manyLabels(count int) map[string]string {
	labels := map[string]string{}
	for i := range count {
		labels[fmt.Sprintf("example.com/%04d", i)] = "yes"
	}
	return labels
}

func labelsWork(b *testing.B, count int) func() {
	n, labels := newNode(b, func(c *Config) { c.LabelBytes = 0 }), manyLabels(count)
	return func() { n.env.setLabels(&workload.Target{}, labels) }
}

func metaFileWork(b *testing.B, size int) func() {
	labels, err := json.Marshal(manyLabels(size / len(`"example.com/0000":"yes",`)))
	must(b, err)
	m, file := newEruMeta(newNode(b).env, nil), stateFile{data: []byte(meta(`"kind": "process", "labels": ` + string(labels)))}
	return func() {
		_, err := m.parse(file)
		must(b, err)
	}
}

// numbered joins what entry makes of count container ids.
func numbered(count int, separator string, entry func(id string) string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = entry(fmt.Sprintf("%064x", i))
	}
	return strings.Join(entries, separator)
}

func podmanStorageWork(b *testing.B, count int) func() {
	file := stateFile{data: []byte("[" + numbered(count, ",", func(id string) string { return strings.Trim(storage(id, "web"), "[]") }) + "]")}
	return func() {
		_, err := parsePodmanStorage(file)
		must(b, err)
	}
}

func dockerListWork(b *testing.B, count int) func() {
	d := newDocker(newNode(b).env)
	list := "[" + numbered(count, ",", func(id string) string {
		return `{"Id": "` + id + `", "Names": ["/web"], "Image": "web:1", "Status": "Up 2 hours", "Labels": {"team": "pay"}}`
	}) + "]"
	return func() {
		all, err := d.decodeList(strings.NewReader(list))
		must(b, err)
		d.known.replace(all)
	}
}

func dockerEventsWork(b *testing.B, count int) func() {
	n := newNode(b)
	d := newDocker(n.env)
	events := numbered(count, "", func(id string) string { return engineEventLine("oom", id, `"name": "web"`) })
	return func() {
		next := engineEvents(strings.NewReader(events))
		for e, err := next(); err == nil; e, err = next() {
			d.apply(e)
		}
		equal(b, "events", len(n.roster.resolve(d.known.daemon.events.drain())), count)
	}
}

func childrenWork(b *testing.B, count int) func() {
	n := newNode(b)
	n.addMany("/wide.service/c%d", count)
	n.setDescendants("/wide.service", count)
	n.step()
	return func() { n.Discover() }
}
