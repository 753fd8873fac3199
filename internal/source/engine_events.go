package source

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload"
)

type engineEvent struct {
	Type, Action string
	Actor        struct {
		ID string
		// Attributes are the container's labels, with its name, image and exit code mixed in.
		Attributes map[string]string
	}
	// HealthStatus is Podman's. Docker puts the result in the action.
	HealthStatus string
}

func engineEvents(body io.Reader) func() (engineEvent, error) {
	message := &cappedReader{Reader: body}
	decoder := json.NewDecoder(message)
	return func() (e engineEvent, err error) {
		message.left = maxMessageBytes
		if err := decoder.Decode(&e); err != nil {
			return e, streamError(err)
		}
		return e, nil
	}
}

func (g *engine) handle(ctx context.Context, e engineEvent) error {
	if g.apply(e) {
		return g.lookUp(ctx, e.Actor.ID)
	}
	return nil
}

// apply takes in an event, and reports whether the container must be looked up.
func (g *engine) apply(e engineEvent) (stale bool) {
	id, attributes := e.Actor.ID, e.Actor.Attributes
	if e.Type != "container" || !text.IsContainerID(id) {
		return false
	}
	var exitCode procfs.Maybe[int]
	switch action, detail, _ := strings.Cut(e.Action, ": "); action {
	case "start":
		g.known.announce(workload.Started, id, g.subjectOf(e), exitCode)
		return true
	case "rename":
		return true
	case "oom":
		g.known.announce(workload.OutOfMemory, id, cmp.Or(g.known.recall(id), g.subjectOf(e)), exitCode)
	case "die", "died": // Podman has used both spellings, of this and of the code.
		if code, err := strconv.Atoi(cmp.Or(attributes["exitCode"], attributes["containerExitCode"])); err == nil {
			exitCode = procfs.Some(code)
		}
		g.known.announce(workload.Exited, id, cmp.Or(g.known.recall(id), g.subjectOf(e)), exitCode)
		g.known.remove(id)
	case "destroy", "remove":
		g.known.remove(id)
	case "health_status":
		if old := g.known.get(id); old != nil {
			updated := *old
			updated.Health = health(cmp.Or(detail, e.HealthStatus))
			_ = g.known.put(id, &updated) // It takes the old one's room.
		}
	}
	return false
}

// subjectOf names a container from an event alone, which is all there is of one that is already removed.
func (g *engine) subjectOf(e engineEvent) *container {
	return g.describe(engineContainer{ID: e.Actor.ID, Names: []string{e.Actor.Attributes["name"]}, Labels: e.Actor.Attributes})
}
