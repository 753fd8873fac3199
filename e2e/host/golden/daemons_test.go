package golden_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path"
	"slices"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	namespaces "github.com/containerd/containerd/api/services/namespaces/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// These daemons list fixed containers, and hold an event stream open on which nothing happens.

type labels = map[string]string

func (n node) listen(socket string) net.Listener {
	n.Mkdir(path.Dir(socket))
	listener, err := net.Listen("unix", n.Path(socket))
	harness.Must(n.t, err)
	return listener
}

func (n node) serveHTTP(socket string, routes map[string]http.HandlerFunc) {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	server, listener := &http.Server{Handler: mux}, n.listen(socket)
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { _ = server.Close() })
}

func streamThatOpensWith(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

type engineContainer struct {
	ID            string `json:"Id"`
	Names         []string
	Image, Status string
	Labels        labels
}

// serveEngine speaks Docker's API, as Podman also does.
func (n node) serveEngine(socket string, all ...engineContainer) {
	n.serveHTTP(socket, map[string]http.HandlerFunc{
		"GET /_ping":                 func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") },
		"GET /v1.41/events":          streamThatOpensWith(""),
		"GET /v1.41/containers/json": func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(all) },
	})
}

func (n node) serveCocoon(socket, vms string) {
	n.serveHTTP(socket, map[string]http.HandlerFunc{"GET /v1/events": streamThatOpensWith("event: sync\ndata: {\"vms\": " + vms + "}\n\n")})
}

type containerdContainer struct {
	namespace, id, cgroup string
	labels                labels
}

func (n node) serveContainerd(socket string, all []containerdContainer) {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		switch method, _ := grpc.MethodFromServerStream(stream); method {
		case "/containerd.services.namespaces.v1.Namespaces/List":
			return stream.SendMsg(&namespaces.ListNamespacesResponse{Namespaces: []*namespaces.Namespace{{Name: "default"}, {Name: "eru"}, {Name: "k8s.io"}}})
		case "/containerd.services.containers.v1.Containers/ListStream":
			return sendContainers(stream, all)
		case "/containerd.services.events.v1.Events/Subscribe":
			<-stream.Context().Done()
			return nil
		default:
			return status.Error(codes.NotFound, method)
		}
	}))
	listener := n.listen(socket)
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(server.Stop)
}

func sendContainers(stream grpc.ServerStream, all []containerdContainer) error {
	for _, c := range all {
		if !slices.Contains(metadata.ValueFromIncomingContext(stream.Context(), "containerd-namespace"), c.namespace) {
			continue
		}
		spec := &anypb.Any{Value: fmt.Appendf(nil, `{"linux": {"cgroupsPath": "/%s"}}`, c.cgroup)}
		if err := stream.SendMsg(&containers.ListContainerMessage{Container: &containers.Container{ID: c.id, Labels: c.labels, Image: "app:1", Spec: spec}}); err != nil {
			return err
		}
	}
	return nil
}
