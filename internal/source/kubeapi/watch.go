package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

const (
	podsPath = "/api/v1/pods"
	pageSize = "500"
	// listTimeout is the API server's own limit for a request.
	listTimeout = time.Minute
	// A watch is renewed after between one and two watchTerms, so that the nodes of a cluster drift apart.
	watchTerm = 5 * time.Minute
	// A watch that has lasted for steadyWatch is renewed at once.
	steadyWatch = 30 * time.Second
)

var errRetryDue = errors.New("it is time to repeat the requests that have failed")

// A session lists the node's pods and then watches them. Only the Watcher's goroutine uses it.
type session struct {
	*Watcher
	client *client
	pods   map[string]*trackedPod
	lookups

	// version is where the next watch resumes. Empty: a listing is needed.
	version   string
	hasListed bool
}

// Run follows the API server until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	s := &session{Watcher: w, pods: map[string]*trackedPod{}, lookups: newLookups(w.env.RetryCeiling)}
	pauses := newBackOff(3 * w.env.RetryCeiling)
	for {
		began := time.Now()
		err := w.env.Contain(Source, func() error { return s.follow(ctx) })
		if ctx.Err() != nil {
			return
		}
		refused := refusalIn(err)
		switch {
		case errors.Is(err, errRetryDue):
			continue
		case refused.code == http.StatusGone:
			s.version = ""
		case errors.Is(err, limits.ErrTooLarge):
			w.env.Refuse(limits.ReplySize, Source)
			fallthrough
		case errors.Is(err, errMalformed):
			s.version = "" // The watch would only meet the same object again.
			fallthrough
		case err != nil:
			w.setFault(err)
		}
		if time.Since(began) > steadyWatch {
			pauses.Reset()
			if err == nil {
				continue
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(refused.retryAfter + pauses.NextBackOff()):
		}
	}
}

func newBackOff(ceiling time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: ceiling / 32, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: ceiling}
}

func (s *session) follow(ctx context.Context) error {
	// Each round reads the CA anew, and gets a connection of its own.
	var err error
	s.client, err = newClient(s.env.Settings.Get(Address), s.env.Settings.Get(Credentials), s.env.RequestTimeout)
	if err != nil {
		return err
	}
	defer s.client.transport.CloseIdleConnections()
	s.retryLookups(ctx)
	if s.version == "" {
		if err := s.list(ctx); err != nil {
			return err
		}
	}
	if s.env.Checking {
		s.tryRights(ctx)
	}
	return s.watch(ctx)
}

func (s *session) nodeQuery() url.Values {
	return url.Values{"fieldSelector": {"spec.nodeName=" + s.env.Settings.Get(Node)}}
}

func (s *session) list(ctx context.Context) error {
	began, query := time.Now(), s.nodeQuery()
	query.Set("limit", pageSize)
	// The server answers this from its cache. A later listing must not be older than what has been seen.
	if !s.hasListed {
		query.Set("resourceVersion", "0")
	}
	var all page
	for more := true; more; more = all.Continue != "" {
		if err := s.readPage(ctx, query, &all); err != nil {
			return err
		}
		query.Del("resourceVersion")
		query.Set("continue", all.Continue)
	}
	listed := make(map[string]bool, len(all.pods))
	for _, object := range all.pods {
		listed[object.Metadata.UID] = true
		s.update(ctx, object)
	}
	for uid, p := range s.pods {
		if !listed[uid] {
			s.remove(p)
		}
	}
	s.version, s.hasListed = all.ResourceVersion, true
	s.setListed(began)
	return nil
}

type listMetadata struct{ ResourceVersion, Continue string }

// A page has the pods so far, and the latest page's metadata.
type page struct {
	listMetadata
	pods []*podObject
}

func (s *session) readPage(ctx context.Context, query url.Values, p *page) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	reply, err := s.client.open(ctx, listPods, podsPath, query)
	if err != nil {
		return err
	}
	defer reply.close()
	if err := p.read(reply); err != nil {
		return reply.fail(err)
	}
	return nil
}

func (p *page) read(reply *stream) error {
	p.listMetadata = listMetadata{}
	err := reply.expect('{')
	for err == nil && reply.decoder.More() {
		var key json.Token
		key, err = reply.decoder.Token()
		switch {
		case err != nil:
		case key == "metadata":
			p.listMetadata, err = next[listMetadata](reply)
		case key == "items":
			err = p.readItems(reply)
		default:
			_, err = next[json.RawMessage](reply)
		}
	}
	switch {
	case err != nil:
		return err
	case p.ResourceVersion == "":
		return errMalformed
	}
	return reply.expect('}')
}

func (p *page) readItems(reply *stream) error {
	if err := reply.expect('['); err != nil {
		return err
	}
	for reply.decoder.More() {
		object, err := next[podObject](reply)
		switch {
		case err != nil:
			return err
		case object.Metadata.UID == "":
			return errMalformed
		case len(p.pods) == limits.MaxContainers:
			return limits.ErrTooManyContainers
		}
		p.pods = append(p.pods, &object)
	}
	return reply.expect(']')
}

// watch returns nil when the server ends it in good order.
func (s *session) watch(ctx context.Context) error {
	term, query := watchTerm+rand.N(watchTerm), s.nodeQuery() //nolint:gosec // It is only jitter.
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", s.version)
	query.Set("timeoutSeconds", strconv.Itoa(int(term.Seconds())))
	watching, cancel := context.WithTimeout(ctx, term+listTimeout)
	defer cancel()
	reply, err := s.client.open(watching, watchPods, podsPath, query)
	if err != nil {
		return err
	}
	defer reply.close()
	s.setFault(nil)

	retry := time.AfterFunc(2*term, func() { reply.cancel(errRetryDue) })
	defer retry.Stop()
	for {
		if !s.retryAt.IsZero() {
			retry.Reset(time.Until(s.retryAt))
		}
		c, err := next[change](reply)
		if err == nil {
			err = s.apply(ctx, c)
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(context.Cause(reply.ctx), errRetryDue):
			return errRetryDue
		default:
			return reply.fail(err)
		}
	}
}

// A change is one message of a watch.
type change struct {
	Type   string
	Object json.RawMessage
}

func (s *session) apply(ctx context.Context, c change) error {
	if c.Type == "ERROR" {
		var status struct{ Code int }
		if err := json.Unmarshal(c.Object, &status); err != nil {
			return err
		}
		return refusal{right: watchPods, code: status.Code}
	}
	object := new(podObject)
	if err := json.Unmarshal(c.Object, object); err != nil {
		return err
	}
	switch {
	case object.Metadata.ResourceVersion == "" || object.Metadata.UID == "" && c.Type != "BOOKMARK":
		return errMalformed
	case len(s.pods) > limits.MaxContainers:
		return limits.ErrTooManyContainers
	case c.Type == "ADDED" || c.Type == "MODIFIED":
		s.update(ctx, object)
	case c.Type == "DELETED":
		object.Metadata.Finalizers = nil // It comes as it was before the last of them was lifted.
		s.remove(s.update(ctx, object))
	case c.Type != "BOOKMARK":
		return errMalformed
	}
	s.version = object.Metadata.ResourceVersion
	return nil
}
