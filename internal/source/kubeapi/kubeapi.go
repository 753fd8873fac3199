// Package kubeapi follows one node's pods in the Kubernetes API server. kubeapi.go is what a step takes from it.
// watch.go lists and watches, lookups.go asks for owners and events, and client.go and objects.go are the protocol.
// pod.go describes a pod, and facts.go states how its containers' runs began and ended.
package kubeapi

import (
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/adapter"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Source is the name under which it reports on runs.
const Source = "Kubernetes"

// The settings.
var (
	Node = &adapter.Setting{
		Flag: "kubernetes.node", Kind: adapter.ObjectName,
		Help: "Watch the pods of this node in the Kubernetes API, for their owners, requests and exits. Empty: the API is not used.",
	}
	Address = &adapter.Setting{
		Flag: "kubernetes.api", Kind: adapter.URL,
		Help: "The API server's URL. Empty: the one that a pod is given in $KUBERNETES_SERVICE_HOST and $KUBERNETES_SERVICE_PORT.",
	}
	Credentials = &adapter.Setting{
		Flag: "kubernetes.credentials", Kind: adapter.Word, Default: "/var/run/secrets/kubernetes.io/serviceaccount",
		Help: "The folder with the files token and ca.crt, for an API server behind https.",
	}
)

// A Watcher follows the API server beside the steps. It is an adapter.Client.
type Watcher struct {
	env       *adapter.Env
	tried     chan struct{}
	markTried func()

	mu      sync.Mutex
	changes Changes
	// fault is nil while a watch is open.
	fault        error
	lookupFaults map[right]error
	listed       time.Time
}

// Changes are what has been heard between two steps.
type Changes struct {
	// Pods has the latest word on each that has changed, by UID.
	Pods  map[string]*Pod
	Facts []Fact
	// Since is when the unbroken watch began, and zero while there is none.
	Since time.Time
}

// NewWatcher returns nil if the API is not used.
func NewWatcher(e *adapter.Env) *Watcher {
	if e.Settings.Get(Node) == "" {
		return nil
	}
	w := &Watcher{env: e, tried: make(chan struct{}), fault: adapter.ErrNoAnswer, lookupFaults: map[right]error{}}
	w.markTried = sync.OnceFunc(func() { close(w.tried) })
	return w
}

// Tried is closed when the first watch is open, or has failed.
func (w *Watcher) Tried() <-chan struct{} { return w.tried }

// Nudge does nothing: the pauses between requests must not depend on the step.
func (w *Watcher) Nudge() {}

// Take returns the changes since the last call.
func (w *Watcher) Take() Changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.changes
	w.changes = Changes{}
	if w.fault == nil {
		taken.Since = w.listed
	}
	return taken
}

func (w *Watcher) publish(pod *Pod, facts []Fact) {
	if !pod.namesFit() {
		w.env.Refuse(limits.ReplySize, Source)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.changes.Facts)+len(w.changes.Pods) >= limits.MaxEvents {
		w.env.Refuse(limits.Events, Source)
		return
	}
	if w.changes.Pods == nil {
		w.changes.Pods = map[string]*Pod{}
	}
	w.changes.Pods[pod.UID] = pod
	for _, f := range facts {
		f.PodUID = pod.UID
		w.changes.Facts = append(w.changes.Facts, f)
	}
}

func (p *Pod) namesFit() bool {
	shared := len(p.UID) + len(p.Name) + len(p.Namespace) + len(p.Owner.Kind) + len(p.Owner.Name)
	return shared <= limits.MaxNameBytes &&
		!slices.ContainsFunc(p.Containers, func(c Container) bool { return shared+len(c.Name)+len(c.Image) > limits.MaxNameBytes })
}

func (w *Watcher) setListed(at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listed = at
}

func (w *Watcher) setFault(err error) {
	w.mu.Lock()
	w.fault = err
	w.mu.Unlock()
	w.markTried()
}

func (w *Watcher) setLookupFault(r right, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.lookupFaults, r)
	} else {
		w.lookupFaults[r] = err
	}
}

// forgetPassingFaults keeps only the rights that are missing, since no pod may need the others again for long.
func (w *Watcher) forgetPassingFaults() {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.lookupFaults, func(_ right, err error) bool { return !isForbidden(err) })
}

func isForbidden(err error) bool {
	return refusalIn(err).code == http.StatusForbidden
}

// Status is down while any kind of request fails, though the others are still of use.
func (w *Watcher) Status() workload.SourceStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.fault
	var missing []string
	if isForbidden(err) {
		missing = append(missing, string(refusalIn(err).right))
	}
	for _, r := range slices.Sorted(maps.Keys(w.lookupFaults)) {
		if isForbidden(w.lookupFaults[r]) {
			missing = append(missing, string(r))
		} else if err == nil {
			err = w.lookupFaults[r]
		}
	}
	switch {
	case errors.Is(err, adapter.ErrNoAnswer):
		return adapter.Down(err, "Check that the API server can be reached.")
	case len(missing) > 0 && (err == nil || isForbidden(err)):
		return adapter.Down(errors.New("the API server forbids the exporter to "+strings.Join(missing, ", and to ")),
			"Grant that to its service account in a ClusterRole, as deploy/kubernetes does.")
	case err == nil:
		return adapter.Up
	case errors.Is(err, errNoAddress):
		return adapter.Down(err, "Outside a pod, set --kubernetes.api and --kubernetes.credentials.")
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || refusalIn(err).code == http.StatusUnauthorized:
		return adapter.Down(err, "Give the pod its service account's token, or set --kubernetes.credentials to a folder with a valid token and ca.crt.")
	}
	return adapter.Down(err, "Check --kubernetes.api, and that no network policy keeps the exporter from the API server. The exporter keeps trying.")
}
