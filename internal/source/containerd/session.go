package containerd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	eventservice "github.com/containerd/containerd/api/services/events/v1"
	namespaces "github.com/containerd/containerd/api/services/namespaces/v1"
	tasks "github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/workloadexporter/workload_exporter/internal/source/daemon"
	"github.com/workloadexporter/workload_exporter/internal/source/filecache"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// dockerNamespace has Docker's containers, which only Docker can name.
const dockerNamespace = "moby"

// session is one connection to containerd.
type session struct {
	*containerd
	conn grpc.ClientConnInterface
}

func (d *containerd) connect(ctx context.Context) error {
	// Dialling here keeps the errno, which gRPC would hide, and builds no client for a socket that refuses.
	socket, err := d.known.Daemon.Dial(ctx)
	if err != nil {
		return err
	}
	defer socket.Close()
	unused := make(chan net.Conn, 1)
	unused <- socket
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.MaxMessageBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: d.env.RequestTimeout}),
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

	err = session{containerd: d, conn: conn}.run(ctx)
	if status.Code(err) == codes.ResourceExhausted {
		return fmt.Errorf("a message is %w: %w", limits.ErrTooLarge, daemon.Clip(err))
	}
	return daemon.Clip(err)
}

func (s session) run(ctx context.Context) error {
	var filters []string
	for _, topic := range []string{"containers/create", "containers/update", "containers/delete", "tasks/start", "tasks/oom", "tasks/exit"} {
		filters = append(filters, `topic=="/`+topic+`",namespace!=`+dockerNamespace)
	}
	// Events come first, so that nothing falls between them and the listing.
	stream, err := eventservice.NewEventsClient(s.conn).Subscribe(ctx, &eventservice.SubscribeRequest{Filters: filters})
	if err != nil {
		return err
	}
	if err := s.listAll(ctx); err != nil {
		return err
	}
	s.known.Daemon.SetUp()
	return daemon.Follow(ctx, s.known, stream.Recv,
		func(e *types.Envelope) error { return s.handle(ctx, e) },
		func(keys []string) error { return s.lookUp(ctx, keys) })
}

// call returns the context of one call in a namespace.
func (s session) call(ctx context.Context, namespace string) (context.Context, context.CancelFunc) {
	return context.WithTimeout(metadata.AppendToOutgoingContext(ctx, "containerd-namespace", namespace), s.env.RequestTimeout)
}

func (s session) listAll(ctx context.Context) error {
	callCtx, cancel := context.WithTimeout(ctx, s.env.RequestTimeout)
	defer cancel()
	reply, err := namespaces.NewNamespacesClient(s.conn).List(callCtx, &namespaces.ListNamespacesRequest{})
	if err != nil {
		return err
	}
	all := map[string]*daemon.Container{}
	for _, namespace := range reply.GetNamespaces() {
		if name := namespace.GetName(); name != dockerNamespace {
			if err := s.list(ctx, name, all); err != nil {
				return err
			}
		}
	}
	s.known.Replace(all)
	return nil
}

func (s session) list(ctx context.Context, namespace string, all map[string]*daemon.Container) error {
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	stream, err := containers.NewContainersClient(s.conn).ListStream(callCtx, &containers.ListContainersRequest{})
	if err != nil {
		return err
	}
	for range limits.MaxContainers - len(all) {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if c := s.describeAndPlace(ctx, namespace, message.GetContainer()); s.known.Admits(c) {
			all[Key(namespace, c.ID)] = c
		}
	}
	return limits.ErrTooManyContainers
}

func (s session) lookUp(ctx context.Context, keys []string) error {
	for _, key := range keys {
		namespace, id, _ := strings.Cut(key, "/")
		if namespace == "" {
			return s.listAll(ctx)
		}
		if err := s.fetch(ctx, namespace, id); err != nil {
			return err
		}
	}
	return nil
}

// fetch brings one container up to date. One that the daemon no longer has is left to its delete event.
func (s session) fetch(ctx context.Context, namespace, id string) error {
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	reply, err := containers.NewContainersClient(s.conn).Get(callCtx, &containers.GetContainerRequest{ID: strings.ToValidUTF8(id, "?")})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		return nil
	} else if err != nil {
		return err
	}
	return s.known.Put(Key(namespace, id), s.describeAndPlace(ctx, namespace, reply.GetContainer()))
}

// describeAndPlace goes by the container's task where its spec has no cgroup path.
func (s session) describeAndPlace(ctx context.Context, namespace string, record *containers.Container) *daemon.Container {
	c := s.describe(namespace, record)
	if len(c.Places) > 0 {
		return c
	}
	callCtx, cancel := s.call(ctx, namespace)
	defer cancel()
	if task, err := tasks.NewTasksClient(s.conn).Get(callCtx, &tasks.GetRequest{ContainerID: c.ID}); err == nil {
		pid := strconv.FormatUint(uint64(task.GetProcess().GetPid()), 10)
		if data, err := filecache.ReadRegular(filepath.Join(s.env.Paths.Proc, pid, "cgroup"), limits.MaxFileBytes); err == nil {
			c.Places = placeOfProcess(string(data), c.ID)
		}
	}
	c.Places = append(c.Places, "/"+namespace+"/"+c.ID)
	c.Guessed = true
	return c
}
