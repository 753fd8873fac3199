package dockerapi

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

type event struct {
	Type, Action string
	Actor        struct {
		ID string
		// Attributes are the container's labels, with its name, image and exit code mixed in.
		Attributes map[string]string
	}
	// HealthStatus is Podman's. Docker puts the result in the action.
	HealthStatus string
	TimeNano     int64
}

func eventDecoder(body io.Reader) func() (event, error) {
	message := &cappedReader{Reader: body}
	decoder := json.NewDecoder(message)
	return func() (e event, err error) {
		message.left = limits.MaxMessageBytes
		if err := decoder.Decode(&e); err != nil {
			return e, daemon.StreamError(err)
		}
		return e, nil
	}
}

func (cl *client) handle(ctx context.Context, e event) error {
	if cl.apply(e) {
		return cl.lookUp(ctx, e.Actor.ID)
	}
	return nil
}

// apply takes in an event, and reports whether the container must be looked up.
func (cl *client) apply(e event) (stale bool) {
	id, attributes := e.Actor.ID, e.Actor.Attributes
	if e.Type != "container" || !text.IsContainerID(id) {
		return false
	}
	var told workload.Event
	if e.TimeNano > 0 {
		told.Time = time.Unix(0, e.TimeNano)
	}
	switch action, detail, _ := strings.Cut(e.Action, ": "); action {
	case "start":
		told.Kind = workload.Started
		cl.known.Announce(id, cl.subjectOf(e), told)
		return true
	case "rename":
		return true
	case "oom":
		told.Kind = workload.OutOfMemory
		cl.known.Announce(id, cmp.Or(cl.known.Recall(id), cl.subjectOf(e)), told)
	case "die", "died": // Podman has used both spellings, of this and of the code.
		if code, err := strconv.Atoi(cmp.Or(attributes["exitCode"], attributes["containerExitCode"])); err == nil {
			told.ExitCode = procfs.Some(code)
		}
		told.Kind = workload.Exited
		cl.known.Announce(id, cmp.Or(cl.known.Recall(id), cl.subjectOf(e)), told)
		cl.known.Remove(id)
	case "destroy", "remove":
		cl.known.Remove(id)
	case "health_status":
		if old := cl.known.Get(id); old != nil {
			updated := *old
			updated.Health = health(cmp.Or(detail, e.HealthStatus))
			_ = cl.known.Put(id, &updated) // It takes the old one's room.
		}
	}
	return false
}

// subjectOf names a container from an event alone, which is all there is of one that is already removed.
func (cl *client) subjectOf(e event) *daemon.Container {
	return cl.describe(listedContainer{ID: e.Actor.ID, Names: []string{e.Actor.Attributes["name"]}, Labels: e.Actor.Attributes})
}
