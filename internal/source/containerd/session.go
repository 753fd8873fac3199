package containerd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	eventservice "github.com/containerd/containerd/api/services/events/v1"
	namespaces "github.com/containerd/containerd/api/services/namespaces/v1"
	tasks "github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/api/types/task"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// maxMessageBytes is what containerd itself takes and sends by default.
const maxMessageBytes = 16 << 20

// dockersLabel is on every container that Docker has made, in whichever namespace it was told to use.
const dockersLabel = "com.docker/engine.bundle.path"

// isDockers knows Docker's own namespaces. With userns-remap it is moby-UID.GID.
var isDockers = regexp.MustCompile(`^moby(-[0-9.]+)?$`).MatchString

// A follower is what is kept of one daemon from session to session. Only its sessions use it.
type follower struct {
	*containerd
	known   *daemon.Containers
	records map[string]*record
	// deleted are for the sake of events that come late.
	deleted daemon.Recent[*record]
	bootID  func() string
}

// session is one connection to containerd.
type session struct {
	*follower
	conn grpc.ClientConnInterface
}

func (d *containerd) follow(socket string) *daemon.Containers {
	f := &follower{containerd: d, records: map[string]*record{}}
	f.bootID = sync.OnceValue(func() string {
		id, _ := filecache.ReadRegular(d.env.Paths.Proc+"/sys/kernel/random/boot_id", limits.MaxNameBytes) // A pid alone seldom repeats.
		return strings.TrimSpace(string(id))
	})
	source := orchestrator
	if socket != d.env.Settings.Get(Socket) {
		source += ":" + socket
	}
	f.known = daemon.NewContainers(d.env, source, daemon.New(d.env, orchestrator, socket, f.connect))
	f.known.Store = &store{follower: f}
	return f.known
}

func (f *follower) connect(ctx context.Context) error {
	return f.withConnection(ctx, func(conn grpc.ClientConnInterface) error { return session{follower: f, conn: conn}.run(ctx) })
}

// withConnection is safe for concurrent use.
func (f *follower) withConnection(ctx context.Context, use func(grpc.ClientConnInterface) error) error {
	// Dialling here keeps the errno, which gRPC would hide, and builds no client for a socket that refuses.
	socket, err := f.known.Daemon.Dial(ctx)
	if err != nil {
		return err
	}
	defer socket.Close()
	unused := make(chan net.Conn, 1)
	unused <- socket
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Hour}), // Each call has its own timeout.
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			select {
			case socket := <-unused:
				return socket, nil
			default:
				return nil, errors.New("the connection was lost")
			}
		}))
	if err != nil {
		return err
	}
	defer conn.Close()

	err = use(conn)
	if status.Code(err) == codes.ResourceExhausted {
		return fmt.Errorf("a message is %w: %w", limits.ErrTooLarge, daemon.Clip(err))
	}
	if status.Code(err) == codes.Canceled && ctx.Err() == nil {
		return context.DeadlineExceeded
	}
	if err != nil {
		return daemon.Clip(err)
	}
	return nil
}

func (s session) run(ctx context.Context) error {
	var filters []string
	for _, topic := range []string{createTopic, updateTopic, deleteTopic, startTopic, oomTopic, exitTopic} {
		filters = append(filters, `topic=="`+topic+`",namespace!=moby`)
	}
	// This call waits for the connection, which a subscription would do with no timeout.
	if _, err := s.listNamespaces(ctx); err != nil {
		return err
	}
	// Events come first, so that nothing falls between them and the listing.
	stream, err := eventservice.NewEventsClient(s.conn).Subscribe(ctx, &eventservice.SubscribeRequest{Filters: filters})
	if err != nil {
		return err
	}
	s.known.BeginHearing(time.Now()) // containerd keeps no past events.
	defer s.known.EndHearing()
	if err := s.listAll(ctx); err != nil {
		return err
	}
	s.known.Daemon.SetUp()
	return daemon.Follow(ctx, s.known, stream.Recv,
		func(e *types.Envelope) error { return s.handle(ctx, e) },
		func(keys []string) error { return s.lookUp(ctx, keys) }, nil)
}

// call returns the context of one call in a namespace.
func (s session) call(ctx context.Context, namespace string) (context.Context, context.CancelFunc) {
	return daemon.WithTimeout(metadata.AppendToOutgoingContext(ctx, "containerd-namespace", namespace), s.env.RequestTimeout)
}

func (s session) listNamespaces(ctx context.Context) (*namespaces.ListNamespacesResponse, error) {
	callCtx, cancel := daemon.WithTimeout(ctx, s.env.RequestTimeout)
	defer cancel()
	return namespaces.NewNamespacesClient(s.conn).List(callCtx, &namespaces.ListNamespacesRequest{})
}

func (s session) listAll(ctx context.Context) error {
	began := time.Now()
	reply, err := s.listNamespaces(ctx)
	if err != nil {
		return err
	}
	records := map[string]*record{}
	for _, namespace := range reply.GetNamespaces() {
		if name := namespace.GetName(); !isDockers(name) {
			if err := s.list(ctx, name, records); err != nil {
				return err
			}
		}
	}
	all, whole := make(map[string]*daemon.Container, len(records)), true
	for key, r := range records {
		if !r.isDockers {
			all[key] = r.container()
			whole = whole && r.task.phase != unknown
		}
	}
	if whole {
		s.known.Listed(began)
	}
	s.records = records
	s.known.Replace(all)
	return nil
}

// list adds a namespace's containers to records.
func (s session) list(ctx context.Context, namespace string, records map[string]*record) error {
	asked := time.Now()
	listTasks := sync.OnceValues(func() (map[string]*task.Process, error) { return s.listTasks(ctx, namespace) })
	add := func(stored *containers.Container) {
		r := s.newRecord(ctx, namespace, stored)
		if r == nil {
			return
		}
		records[Key(namespace, stored.GetID())] = r
		if r.isDockers {
			return
		}
		if processes, err := listTasks(); err == nil {
			r.task = r.task.listed(processes[stored.GetID()], stored.GetLabels()[stopLabel])
			s.reportTask(r, processes[stored.GetID()], asked)
		} else {
			r.task = taskState{} // The names are worth having without the states.
		}
	}
	err := s.listRecords(ctx, namespace, limits.MaxContainers-len(records), add)
	if status.Code(err) != codes.ResourceExhausted {
		return err
	}

	// A record that is too large ends the listing. The tasks tell the ids of the others that matter.
	defer s.env.Refuse(limits.ReplySize, "a container in containerd's namespace "+namespace) // Its id is logged first, if found.
	processes, err := listTasks()
	for id := range processes {
		if err == nil && records[Key(namespace, id)] == nil {
			var stored *containers.Container
			if stored, err = s.getRecord(ctx, namespace, id); stored != nil {
				add(stored)
			}
		}
	}
	return err
}

func (s session) listRecords(ctx context.Context, namespace string, room int, add func(*containers.Container)) error {
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	stream, err := containers.NewContainersClient(s.conn).ListStream(callCtx, &containers.ListContainersRequest{})
	if err != nil {
		return err
	}
	for range room {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		add(message.GetContainer())
	}
	return limits.ErrTooManyContainers
}

// listTasks returns a namespace's tasks by their containers' ids.
func (s session) listTasks(ctx context.Context, namespace string) (map[string]*task.Process, error) {
	// It asks each task's shim. One that hangs must not use up the time of the listing around it.
	ctx, cancel := daemon.WithTimeout(ctx, s.env.RequestTimeout/2)
	defer cancel()
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	reply, err := tasks.NewTasksClient(s.conn).List(callCtx, &tasks.ListTasksRequest{})
	processes := make(map[string]*task.Process, len(reply.GetTasks()))
	for _, process := range reply.GetTasks() {
		processes[process.GetID()] = process
	}
	return processes, err
}

func (s session) lookUp(ctx context.Context, keys []string) error {
	for _, key := range keys {
		namespace, id, _ := strings.Cut(key, "/")
		if namespace == "" {
			return s.listAll(ctx)
		}
		if err := cmp.Or(s.fetch(ctx, namespace, id), s.publish(key)); err != nil {
			return err
		}
	}
	return nil
}

// getRecord returns nil for a container that the daemon no longer has, or whose record is too large.
func (s session) getRecord(ctx context.Context, namespace, id string) (*containers.Container, error) {
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	reply, err := containers.NewContainersClient(s.conn).Get(callCtx, &containers.GetContainerRequest{ID: strings.ToValidUTF8(id, "?")})
	switch status.Code(err) {
	case codes.ResourceExhausted:
		s.env.Refuse(limits.ReplySize, fmt.Sprintf("the record of container %.64s", id))
		return nil, nil
	case codes.NotFound, codes.InvalidArgument:
		return nil, nil
	}
	return reply.GetContainer(), err
}

// fetch brings one container's record up to date. One that the daemon no longer has is left to its delete event.
func (s session) fetch(ctx context.Context, namespace, id string) error {
	stored, err := s.getRecord(ctx, namespace, id)
	if stored == nil {
		return err
	}
	r := s.newRecord(ctx, namespace, stored)
	if r == nil {
		return nil
	}
	key := Key(namespace, id)
	if s.records[key] == nil && len(s.records) >= limits.MaxContainers {
		return limits.ErrTooManyContainers
	}
	s.records[key] = r
	return nil
}

// publish shows the steps a container as it is now.
func (s session) publish(key string) error {
	if r := s.records[key]; r != nil && !r.isDockers {
		return s.known.Put(key, r.container())
	}
	return nil
}

// newRecord keeps what is known of the container's task. It returns nil for one whose names do not fit.
func (s session) newRecord(ctx context.Context, namespace string, stored *containers.Container) *record {
	labels := stored.GetLabels()
	// Docker does not list its plugins as containers.
	if labels[dockersLabel] != "" && !strings.HasPrefix(namespace, "plugins.") {
		return &record{described: &daemon.Container{}, isDockers: true}
	}
	r := &record{described: s.describeAndPlace(ctx, namespace, stored), policy: restartPolicyOf(labels)}
	r.described.Source = s.known.Source
	if old := s.records[Key(namespace, stored.GetID())]; old != nil && old.described.Created.Equal(r.described.Created) {
		r.task = old.task
	}
	if !s.known.Admits(r.described) {
		return nil
	}
	return r
}

// describeAndPlace goes by the container's task where its spec has no cgroup path.
func (s session) describeAndPlace(ctx context.Context, namespace string, stored *containers.Container) *daemon.Container {
	c := s.describe(namespace, stored)
	if len(c.Places) > 0 {
		return c
	}
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	if reply, err := tasks.NewTasksClient(s.conn).Get(callCtx, &tasks.GetRequest{ContainerID: c.ID}); err == nil {
		pid := strconv.FormatUint(uint64(reply.GetProcess().GetPid()), 10)
		if data, err := filecache.ReadRegular(filepath.Join(s.env.Paths.Proc, pid, "cgroup"), limits.MaxFileBytes); err == nil {
			c.Places = placeOfProcess(string(data), c.ID)
		}
	}
	c.Places = append(c.Places, "/"+namespace+"/"+c.ID)
	c.Guessed = true
	return c
}
