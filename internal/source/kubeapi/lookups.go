package kubeapi

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// lookups is what a session knows of the requests beside its watch.
type lookups struct {
	// owners are those of the node's pods, by UID.
	owners map[string]*owner
	// failed are the rights whose last use has failed. They are not used again until retryAt.
	failed  map[right]bool
	retryAt time.Time
	retries *backoff.ExponentialBackOff
}

func newLookups(retryCeiling time.Duration) lookups {
	return lookups{owners: map[string]*owner{}, failed: map[right]bool{}, retries: newBackOff(30 * retryCeiling)}
}

// An owner is the object that controls some pods.
type owner struct {
	ownerReference
	pods int
	// app is the owner's own controller, or else the owner. It is empty until the API has said which.
	app Owner
	// failed is for a Job that has given up.
	failed bool
}

func (o *owner) isJob() bool {
	return o != nil && o.Kind == "Job" && strings.HasPrefix(o.APIVersion, "batch/")
}

func (o *owner) isReplicaSet() bool {
	return o.Kind == "ReplicaSet" && strings.HasPrefix(o.APIVersion, "apps/")
}

// lookUp returns false if the request has failed, or is not to be made yet. An object that is not there is empty.
func lookUp[T any](ctx context.Context, s *session, r right, path string, query url.Values) (object T, ok bool) {
	if s.failed[r] {
		return object, false
	}
	object, err := get[T](ctx, s.client, r, path, query)
	refused := refusalIn(err)
	if refused.code == http.StatusNotFound {
		err = nil
	}
	s.setLookupFault(r, err)
	if err == nil {
		return object, true
	}
	if len(s.failed) == 0 {
		s.retryAt = time.Now().Add(refused.retryAfter + s.retries.NextBackOff())
	}
	s.failed[r] = true
	return object, false
}

func (s *session) isRetryDue() bool {
	return !s.retryAt.IsZero() && !time.Now().Before(s.retryAt)
}

func (s *session) retryLookups(ctx context.Context) {
	if !s.isRetryDue() {
		return
	}
	s.retryAt = time.Time{}
	clear(s.failed)
	s.forgetPassingFaults()
	for _, p := range s.pods {
		if p.incomplete {
			s.update(ctx, p.object)
		}
	}
	if len(s.failed) == 0 {
		s.retries.Reset()
	}
}

// ownerOf returns nil for a pod that has none. The node, which owns a static pod's mirror, is none.
func (s *session) ownerOf(object *podObject) *owner {
	reference := object.Metadata.controller()
	if reference.Name == "" || reference.Kind == "Node" {
		return nil
	}
	o := s.owners[reference.UID]
	if o == nil {
		o = &owner{ownerReference: reference}
		if !o.isJob() && !o.isReplicaSet() {
			o.app = Owner{o.Kind, o.Name}
		}
		s.owners[o.UID] = o
	}
	return o
}

// setOwner keeps an owner for as long as it has a pod on the node.
func (s *session) setOwner(p *trackedPod, o *owner) {
	if o != nil {
		o.pods++
	}
	if earlier := p.owner; earlier != nil {
		if earlier.pods--; earlier.pods == 0 {
			delete(s.owners, earlier.UID)
		}
	}
	p.owner = o
}

// readOwner asks for a ReplicaSet or a Job, and reports whether the API has answered.
func (s *session) readOwner(ctx context.Context, namespace string, o *owner) bool {
	r, path := getReplicaSets, "/apis/apps/v1/namespaces/"+url.PathEscape(namespace)+"/replicasets/"
	if o.isJob() {
		r, path = getJobs, "/apis/batch/v1/namespaces/"+url.PathEscape(namespace)+"/jobs/"
	}
	object, ok := lookUp[ownerObject](ctx, s, r, path+url.PathEscape(o.Name), nil)
	if !ok {
		return false
	}
	if object.Metadata.UID != o.UID {
		object = ownerObject{} // It is gone, and this is a namesake or nothing.
	}
	if above := object.Metadata.controller(); above.Name != "" && (!o.isJob() || above.Kind == "CronJob") {
		o.app = Owner{above.Kind, above.Name}
	} else if o.app == (Owner{}) {
		o.app = Owner{o.Kind, o.Name}
	}
	_, failed := object.Status.Conditions.holds("Failed")
	_, failing := object.Status.Conditions.holds("FailureTarget")
	o.failed = failed || failing
	return true
}

// readEvents returns a pod's events, and whether the API has answered.
func (s *session) readEvents(ctx context.Context, pod *metadata) ([]event, bool) {
	query := url.Values{"fieldSelector": {"involvedObject.uid=" + pod.nodeUID()}}
	list, ok := lookUp[struct{ Items []event }](ctx, s, listEvents, "/api/v1/namespaces/"+url.PathEscape(pod.Namespace)+"/events", query)
	return list.Items, ok
}

// tryRights uses each right once, so that a check finds one that is missing before a pod needs it.
func (s *session) tryRights(ctx context.Context) {
	const namespace, name = "default", "workload-exporter-check"
	s.readOwner(ctx, namespace, &owner{ownerReference: ownerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name}})
	s.readOwner(ctx, namespace, &owner{ownerReference: ownerReference{APIVersion: "batch/v1", Kind: "Job", Name: name}})
	s.readEvents(ctx, &metadata{Namespace: namespace, UID: name})
}
