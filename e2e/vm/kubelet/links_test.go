//go:build guest

package kubelet

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

//guest:full
func TestLinksNameAPodWithALongNameAndCountItsBriefRuns(t *testing.T) {
	t.Parallel()
	const namespace, server = "links", "a-server-with-a-long-name"
	// With this name, the server's link is cut and the other's is not.
	name := strings.Repeat("long-", 33) + "pod"
	startNode(t)
	// The sandbox goes by its id until the first container has a link, and its start moves to the pod only within the hold.
	e := harness.StartExporter(t, "--containerd.socket=", "--workload.include=kubepods", "--metrics.step=5s", "--collector.lifecycle.hold=2m")
	runPod(t, namespace, name, `{terminationGracePeriodSeconds: 1, containers: [
    {name: `+server+`, image: "`+busybox+`", command: [sleep, "9999"]},
    {name: brief, image: "`+busybox+`", command: ["false"]}]}`)

	running := awaitContainer(t, namespace, name, server)
	sandbox := running.pod.sandbox(t)
	links, err := filepath.Glob("/var/log/containers/*_" + namespace + "_" + server + "-*")
	if err != nil || len(links) != 1 || strings.Contains(links[0], running.id) {
		t.Fatalf("want one link that is cut, got %q, %v", links, err)
	}
	e.AwaitScrape(t, podPatience, func(s harness.Samples) error {
		p, err := findPod(namespace, name)
		var restarts float64
		for _, status := range p.Status.ContainerStatuses {
			restarts += float64(status.RestartCount)
		}
		starts := s.Select("workload_starts_total", "appname", p.Metadata.Name)
		err = errors.Join(err,
			running.hasNames(s, "network", sandbox.id),
			sandbox.hasNames(s, "network", "own"),
			harness.Between("the kubelet's restarts", restarts, 2, 100),
			starts.Equal(restarts+1, "", "entrypoint", "brief"),
			harness.Near("the starts of the whole pod", starts.Sum(), restarts+3, 0))
		if err != nil {
			return fmt.Errorf("%w; there are %v", err, s.Select("workload_starts_total"))
		}
		return nil
	})
}
