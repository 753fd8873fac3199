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
	"github.com/workloadexporter/workload_exporter/procfs"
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

// subscribe opens the stream of events. With since, the daemon first sends those from then on that it still has.
func (s *session) subscribe(since time.Time) (*http.Response, error) {
	query := url.Values{"filters": {`{"type":["container"]}`}}
	if !since.IsZero() {
		query.Set("since", fmt.Sprintf("%d.%09d", since.Unix(), since.Nanosecond()))
	}
	return s.known.Daemon.Get(s.ctx, s.version+"/events?"+query.Encode())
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
	state    string
	exitCode procfs.Maybe[int]
}

// list calls each for the containers with these ids, or for all. Unlike an inspection, it can ask for many at once, and in
// Docker it waits for no container's lock.
func (s *session) list(ids []string, each func(listing)) error {
	query := url.Values{"all": {"1"}}
	if len(ids) > 0 {
		query.Set("filters", `{"id":["`+strings.Join(ids, `","`)+`"]}`)
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.env.RequestTimeout)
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
		l := listing{Target: cl.name(entry.ID, entry.Names, entry.Labels), state: fmt.Sprintf("%.32s", entry.State)}
		l.Image = entry.Image
		if entry.Created > 0 {
			l.Created = time.Unix(entry.Created, 0)
		}
		// The status reads "Up 2 minutes (healthy)", "Up 1 second (health: starting)" or "Exited (3) 2 hours ago".
		_, note, _ := strings.Cut(entry.Status, "(")
		note, _, _ = strings.Cut(note, ")")
		l.Health, l.exitCode = Health(strings.TrimPrefix(note, "health: ")), exitCode(note)
		if cl.known.Admits(&daemon.Container{Target: l.Target}) {
			cl.env.SetLabels(&l.Target, entry.Labels)
			each(l)
		}
	}
}

func exitCode(number string) procfs.Maybe[int] {
	code, err := strconv.Atoi(number)
	if err != nil {
		return procfs.Maybe[int]{}
	}
	return knownCode(code)
}

// knownCode knows that Podman gives -1 where it has lost the code.
func knownCode(code int) procfs.Maybe[int] {
	if code < 0 {
		return procfs.Maybe[int]{}
	}
	return procfs.Some(code)
}

// An inspection is what is needed of a container's full record. The rest holds secrets.
type inspection struct {
	State struct {
		Status                string
		ExitCode              *int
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
	}
}

// inspect gets one container's record from the API that starts with prefix. It is safe for concurrent use.
func (s *session) inspect(prefix, id string) (found inspection, _ error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.env.RequestTimeout)
	defer cancel()
	reply, err := s.known.Daemon.Get(ctx, prefix+"/containers/"+id+"/json")
	if err != nil {
		return found, err
	}
	defer reply.Body.Close()
	if err := newObjectReader(reply.Body).decode(&found); err != nil {
		return found, err
	}
	if len(found.Config.Image)+len(found.HostConfig.CgroupParent)+len(found.State.Status) > limits.MaxPathBytes {
		return found, limits.ErrNamesTooLong
	}
	return found, nil
}
