package collector

import (
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A Scope is a part of a snapshot whose items have series.
type Scope string

// The scopes.
const (
	// NodeScope has one item, the snapshot itself.
	NodeScope Scope = "node"
	// AppScope has the items of Snapshot.Apps.
	AppScope Scope = "apps"
	// WorkloadScope has the items of Snapshot.Workloads.
	WorkloadScope Scope = "workloads"
	// InactiveScope has the items of Snapshot.Inactive.
	InactiveScope Scope = "inactive"
)

var apps = labelledBy(
	list[runs.Counters]{scope: AppScope, items: func(s *workload.Snapshot) []runs.Counters { return s.Apps }},
	[]string{"appname", "entrypoint", "namespace", "orchestrator"},
	func(_ *workload.Snapshot, l *runs.Counters) appName { return appName{l.App, l.Namespace} },
	func(names []string, app appName) labelSet {
		return newLabels(names, app.Appname, app.Entrypoint, app.namespace, app.Orchestrator)
	})

type appName struct {
	workload.App
	namespace string
}

// workloads has the few labels that most metrics carry. A query joins the others from workload_info.
var workloads = describedWorkloads.only("appname", "containerID", "entrypoint", "namespace", "pod")

var describedWorkloads = labelledBy(
	list[workload.Workload]{
		scope:    WorkloadScope,
		items:    func(s *workload.Snapshot) []workload.Workload { return s.Workloads },
		readTime: func(w *workload.Workload) time.Time { return w.ReadTime },
	},
	[]string{"appname", "cgroup", "containerID", "entrypoint", "hostname", "image", "kind", "labels", "name", "namespace", "network", "orchestrator", "owner_kind", "pod"},
	func(s *workload.Snapshot, w *workload.Workload) description {
		return description{w.Target, w.Network, s.Node.Hostname}
	},
	func(names []string, d description) labelSet {
		own := make([]string, len(d.Labels))
		for i, label := range d.Labels {
			own[i] = label.Key + "=" + label.Value
		}
		return newLabels(names, d.Appname, d.Cgroup, d.ID, d.Entrypoint, strings.ReplaceAll(d.hostname, ".", "-"),
			d.Image, string(d.Kind), strings.Join(own, ","), d.Name, d.Namespace, d.network, d.Orchestrator, d.OwnerKind, d.Pod)
	})

// A description is all that a workload's labels depend on.
type description struct {
	*workload.Target
	network, hostname string
}
