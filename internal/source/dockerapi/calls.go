package dockerapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/source/cgrouptree"
	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

// idsPerCall keeps a listing's address within what proxies accept.
const idsPerCall = 64

// negotiate returns what starts the path of each call. It takes the daemon's own version: no fixed one is accepted by
// both Docker 20.10 and 29.
func (cl *client) negotiate(ctx context.Context) (version string, _ error) {
	reply, err := cl.known.Daemon.Get(ctx, "/_ping")
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if cl.Accept != nil {
		if err := cl.Accept(reply.Header); err != nil {
			return "", err
		}
	}
	if major, minor, _ := strings.Cut(reply.Header.Get("Api-Version"), "."); cgrouptree.IsNumber(major) && cgrouptree.IsNumber(minor) {
		version = "/v" + major + "." + minor
	}
	return version, nil
}

// subscribe opens the stream of events.
func (s *session) subscribe() (*http.Response, error) {
	return s.known.Daemon.Get(s.ctx, s.version+"/events?"+url.Values{"filters": {`{"type":["container","network"]}`}}.Encode())
}

// recordsStops reports whether the daemon is a Podman whose records are sure to have StoppedByUser if it is set.
func recordsStops(reply http.Header) bool {
	major, _, _ := strings.Cut(reply.Get("Libpod-Api-Version"), ".")
	version, _ := strconv.Atoi(major) // Docker sends none.
	return version >= 5
}

type listedContainer struct {
	ID                   string `json:"Id"`
	Names                []string
	Image, State, Status string
	Labels               map[string]string
	Created              int64
}

// A listing is what a list says of one container.
type listing struct {
	workload.Target
	traits
	state string
}

// list calls each for the containers with these ids, or for all. Unlike an inspection, it can ask for many at once, and in
// Docker it waits for no container's lock.
func (s *session) list(ids []string, each func(listing)) error {
	query := url.Values{"all": {"1"}}
	if len(ids) > 0 {
		query.Set("filters", `{"id":["`+strings.Join(ids, `","`)+`"]}`)
	}
	ctx, cancel := daemon.WithTimeout(s.ctx, s.env.RequestTimeout)
	defer cancel()
	reply, err := s.known.Daemon.Get(ctx, s.version+"/containers/json?"+query.Encode())
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	s.guessDriver()
	if err := DecodeContainers(reply.Body, s.listings(each), s.refuseEntry); err != nil {
		return fmt.Errorf("list of containers: %w", daemon.Clip(err))
	}
	return nil
}

func (cl *client) refuseEntry() {
	cl.env.Refuse(limits.ReplySize, "a container of "+cl.known.Daemon.Socket)
}

// listings passes on the entries that are containers, and whose names fit.
func (cl *client) listings(each func(listing)) func(*listedContainer) {
	return func(entry *listedContainer) {
		if !text.IsContainerID(entry.ID) {
			return
		}
		l := listing{Target: cl.name(entry.ID, entry.Names, entry.Labels), traits: traitsOf(entry.Labels), state: fmt.Sprintf("%.32s", entry.State)}
		l.Image = entry.Image
		if entry.Created > 0 {
			l.Created = time.Unix(entry.Created, 0)
		}
		// The status reads "Up 2 minutes (healthy)" or "Up 1 second (health: starting)".
		_, note, _ := strings.Cut(entry.Status, "(")
		note, _, _ = strings.Cut(note, ")")
		l.Health = Health(strings.TrimPrefix(note, "health: "))
		if cl.known.Admits(&daemon.Container{Target: l.Target}) {
			cl.env.SetLabels(&l.Target, entry.Labels)
			each(l)
		}
	}
}

// An inspection is what is needed of a container's full record. The rest holds secrets.
type inspection struct {
	State struct {
		Status string
		// Error is free text, which must go no further.
		Error                 string
		ExitCode              int
		StartedAt, FinishedAt time.Time
		OOMKilled             bool
		// StoppedByUser is only in Podman's own API.
		StoppedByUser bool
		Health        struct{ Status string }
	}
	RestartCount *uint64
	Config       struct{ Image string }
	HostConfig   struct {
		CgroupParent string
		CPUShares    uint64
		Memory       int64
	}
}

// inspect gets one container's record. It is safe for concurrent use.
func (s *session) inspect(id string) (*inspection, error) {
	prefix := s.version
	if s.Libpod {
		prefix = "/v4.0.0/libpod" // Podman's own API accepts any version from 4 on.
	}
	found := &inspection{}
	ctx, cancel := daemon.WithTimeout(s.ctx, s.env.RequestTimeout)
	defer cancel()
	reply, err := s.known.Daemon.Get(ctx, prefix+"/containers/"+id+"/json")
	if err != nil {
		return found, err
	}
	defer reply.Body.Close()
	if err := newObjectReader(reply.Body).decode(found); err != nil {
		return found, err
	}
	if len(found.Config.Image)+len(found.HostConfig.CgroupParent)+len(found.State.Status) > limits.MaxPathBytes {
		return found, limits.ErrNamesTooLong
	}
	return found, nil
}
