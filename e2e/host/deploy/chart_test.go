package deploy_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

var update = flag.Bool("update", false, "write the plain manifests from the chart")

const (
	chart          = "helm/workload-exporter"
	plainManifests = "kubernetes/workload-exporter.yaml"
	// plainHead has the namespace, which Helm leaves to its user.
	plainHead = `# Written from the chart in ../helm by: make manifests
apiVersion: v1
kind: Namespace
metadata:
  name: workload-exporter
  labels:
    # Only this level admits hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
`
)

func render(t *testing.T, values string) string {
	t.Helper()
	return harness.Run(t, harness.Program(t, "helm"), "template", "workload-exporter", deployPath(t, chart), "--namespace=workload-exporter", "--set="+values)
}

// objectsIn returns the documents by their kinds.
func objectsIn(t *testing.T, manifests string) map[string]*yaml.Node {
	t.Helper()
	objects := map[string]*yaml.Node{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var node yaml.Node
		harness.Must(t, yaml.Unmarshal([]byte(document), &node))
		objects[decoded[struct{ Kind string }](t, &node).Kind] = &node
	}
	return objects
}

func decoded[T any](t *testing.T, node *yaml.Node) (value T) {
	t.Helper()
	if node == nil {
		t.Fatalf("there is no object for a %T", value)
	}
	harness.Must(t, node.Decode(&value))
	return value
}

func TestThePlainManifestsAreWhatTheChartRenders(t *testing.T) {
	want := plainHead + regexp.MustCompile(`(?m)^(# Source: .*)?\n`).ReplaceAllString(render(t, "containerd.enabled=false"), "") + "\n"
	if *update {
		harness.Must(t, os.WriteFile(deployPath(t, plainManifests), []byte(want), 0o644))
	}
	if readDeployed(t, plainManifests) != want {
		t.Errorf("%s is out of date: run make manifests", plainManifests)
	}
	overlay := objectsIn(t, harness.Run(t, harness.Program(t, "kubectl"), "kustomize", deployPath(t, "kubernetes-containerd")))
	for kind, object := range objectsIn(t, render(t, "containerd.enabled=true")) {
		if got, want := decoded[any](t, overlay[kind]), decoded[any](t, object); !reflect.DeepEqual(got, want) {
			t.Errorf("the overlay's %s is\n%v\nand the chart's\n%v", kind, got, want)
		}
	}
}

type daemonSet struct {
	Spec struct {
		Template struct {
			Spec struct{ Containers []struct{ Args []string } }
		}
	}
}

func TestEachSwitchOfTheChartRendersAPodThatStarts(t *testing.T) {
	harness.Run(t, harness.Program(t, "helm"), "lint", "--strict", deployPath(t, chart))
	plain := render(t, "eru.enabled=false")
	for _, values := range []string{
		"kubernetesAPI.enabled=false", "rbac.create=false", "serviceAccount.create=false,serviceAccount.name=own", "state.hostPath=",
		"eru.enabled=true", "cadvisor.enabled=true", "disk.enabled=true", "containerd.enabled=true", "disk.enabled=true,containerd.enabled=true",
		"dashboard.enabled=true", "priorityClassName=", "fullnameOverride=other,image.tag=2,podLabels.team=ops,podAnnotations.team=ops",
		"extraArgs={--metrics.step=10s},extraEnv[0].name=GOGC,extraVolumes[0].name=bus,extraVolumeMounts[0].name=bus,extraVolumeMounts[0].mountPath=/run/dbus",
	} {
		manifests := render(t, values)
		if _, err := kubedecode(t, manifests); err != nil || manifests == plain {
			t.Fatalf("%s changes nothing, or gives %v", values, err)
		}
		startAsInAPod(t, decoded[daemonSet](t, objectsIn(t, manifests)["DaemonSet"]).Spec.Template.Spec.Containers[0].Args)
	}
}

// startAsInAPod gives the demo a container's flags, with a folder of the test's own for every path.
func startAsInAPod(t *testing.T, args []string) {
	t.Helper()
	dir := t.TempDir()
	own := strings.NewReplacer("$(NODE_NAME)", "node", "=/var/lib/workload-exporter", "="+dir, "=/", "="+dir+"/")
	for i, arg := range args {
		args[i] = own.Replace(arg)
	}
	harness.Must(t, harness.StartExporter(t, append(args, "--demo", "--kubernetes.api=http://"+harness.FreeAddress(t))...).Stop())
}

func TestTheChartShipsTheRulesAndTheDashboard(t *testing.T) {
	objects := objectsIn(t, render(t, "prometheusRule.enabled=true,dashboard.enabled=true"))
	type ruleFile struct{ Groups []any }
	var want ruleFile
	for _, name := range []string{"alerts.yml", "sizing.yml"} {
		want.Groups = append(want.Groups, decoded[ruleFile](t, objectsIn(t, readDeployed(t, "prometheus/"+name))[""]).Groups...)
	}
	if got := decoded[struct{ Spec ruleFile }](t, objects["PrometheusRule"]).Spec; len(got.Groups) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("the rules are\n%v\nwant\n%v", got, want)
	}
	board := decoded[struct{ Data map[string]string }](t, objects["ConfigMap"]).Data["workloads.json"]
	if strings.TrimSpace(board) != strings.TrimSpace(readDeployed(t, "grafana/dashboards/workloads.json")) {
		t.Error("the ConfigMap does not have the dashboard")
	}
}

type relabeling struct {
	Action, Regex, Replacement string
	SourceLabels               []string `yaml:"sourceLabels"`
	TargetLabel                string   `yaml:"targetLabel"`
}

type podMonitor struct {
	Spec struct {
		Endpoints []struct {
			Params            map[string][]string
			Relabelings       []relabeling
			MetricRelabelings []relabeling `yaml:"metricRelabelings"`
		} `yaml:"podMetricsEndpoints"`
	}
}

// asRelabelConfigs does what the Prometheus Operator does with them.
func asRelabelConfigs(steps []relabeling) (configs []map[string]any) {
	for _, step := range steps {
		config := map[string]any{"action": step.Action}
		for key, value := range map[string]string{"regex": step.Regex, "replacement": step.Replacement, "target_label": step.TargetLabel} {
			if value != "" {
				config[key] = value
			}
		}
		if step.SourceLabels != nil {
			config["source_labels"] = step.SourceLabels
		}
		configs = append(configs, config)
	}
	return configs
}

func TestThePodMonitorGivesEachSeriesOnceWithItsOwnPod(t *testing.T) {
	exporter := harness.StartExporter(t, "--demo", "--collector.cadvisor")
	var jobs []map[string]any
	for i, endpoint := range decoded[podMonitor](t, objectsIn(t, render(t, "podMonitor.enabled=true,cadvisor.enabled=true"))["PodMonitor"]).Spec.Endpoints {
		// The operator gives a target these labels before the monitor's own steps.
		labels := map[string]string{"namespace": "monitoring", "pod": "exporter-x", "container": "exporter", "__meta_kubernetes_pod_node_name": "node1"}
		jobs = append(jobs, map[string]any{
			"job_name": fmt.Sprint("monitor-", i), "scrape_interval": "1s", "params": endpoint.Params,
			"static_configs":  []map[string]any{{"targets": []string{exporter.Address}, "labels": labels}},
			"relabel_configs": asRelabelConfigs(endpoint.Relabelings), "metric_relabel_configs": asRelabelConfigs(endpoint.MetricRelabelings),
		})
	}
	config, err := yaml.Marshal(map[string]any{"scrape_configs": jobs})
	harness.Must(t, err)
	prometheus := harness.StartPrometheus(t, string(config))
	prometheus.AwaitQuery(t, `workload_pids{job="workload_exporter", instance="node1", namespace="shop", pod="checkout-0"}`)
	prometheus.AwaitQuery(t, `container_threads{job="kubelet", metrics_path="/metrics/cadvisor", node="node1"}`)
	strays := slices.Concat(prometheus.Query(t, `{namespace="monitoring"}`), prometheus.Query(t, `{job="workload_exporter", __name__=~"(container|machine).*"}`))
	if len(strays) > 0 {
		t.Errorf("%d series are doubled or have the exporter's namespace, such as %v", len(strays), strays[0])
	}
}
