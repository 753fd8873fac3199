//go:build guest && full

package machines

import (
	"errors"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

// TestPodThroughCRI plays the kubelet's part.
func TestPodThroughCRI(t *testing.T) {
	t.Parallel()
	const image = "localhost/pause:latest"
	inguest.Sh(t, `mkdir -p /etc/cni/net.d /var/log/containers
		echo '{"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "pods0",
			"ipam": {"type": "host-local", "subnet": "10.99.0.0/24"}}' >/etc/cni/net.d/00-pods.conf
		cat >/etc/containerd/config.toml <<-END
			version = 2
			[plugins."io.containerd.grpc.v1.cri"]
			sandbox_image = "`+image+`"
			cni.bin_dir = "/usr/lib/cni"
			containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
		END
		systemctl restart containerd
		podman import --change 'CMD ["/bin/sleep", "9999"]' `+inguest.BusyboxTar(t)+` `+image+`
		podman save `+image+` | ctr -n k8s.io images import -`)
	exporter := startExporter(t, "--workload.sources=kubernetes")

	conn, err := grpc.NewClient("unix:///run/containerd/containerd.sock", grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	runtime, images := cri.NewRuntimeServiceClient(conn), cri.NewImageServiceClient(conn)
	harness.Eventually(t, func() error {
		status, err := images.ImageStatus(t.Context(), &cri.ImageStatusRequest{Image: &cri.ImageSpec{Image: image}})
		if err == nil && status.GetImage() == nil {
			err = errors.New("the CRI plugin does not have the image")
		}
		return err
	})
	labels := map[string]string{"io.kubernetes.pod.name": "api-7d9", "io.kubernetes.pod.namespace": "shop"}
	config := &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Name: "api-7d9", Namespace: "shop", Uid: "1234"},
		Labels:   labels,
		Linux:    &cri.LinuxPodSandboxConfig{CgroupParent: "/kubepods/burstable/pod1234"},
	}
	pod, err := runtime.RunPodSandbox(t.Context(), &cri.RunPodSandboxRequest{Config: config})
	harness.Must(t, err)
	sandbox := pod.GetPodSandboxId()
	labels["io.kubernetes.container.name"] = "server"
	created, err := runtime.CreateContainer(t.Context(), &cri.CreateContainerRequest{
		PodSandboxId: sandbox, SandboxConfig: config,
		Config: &cri.ContainerConfig{Metadata: &cri.ContainerMetadata{Name: "server"}, Image: &cri.ImageSpec{Image: image}, Labels: labels},
	})
	harness.Must(t, err)
	id := created.GetContainerId()
	_, err = runtime.StartContainer(t.Context(), &cri.StartContainerRequest{ContainerId: id})
	harness.Must(t, err)

	server := inguest.Named{ID: id, Appname: "api-7d9", Entrypoint: "server", Orchestrator: "kubernetes"}
	inguest.AwaitNamed(t, exporter, inguest.Named{ID: sandbox, Appname: "api-7d9", Entrypoint: "POD", Orchestrator: "kubernetes"}, "network", "own")
	inguest.AwaitNamed(t, exporter, server, "namespace", "shop", "image", image, "network", sandbox)
	exporter.AwaitSeries(t, "bytes_send", "containerID", sandbox, "nic", "eth0")

	harness.Run(t, "ln", "-s", "/var/log/pods/0.log", "/var/log/containers/api-7d9_shop_server-"+id+".log")
	inguest.AwaitNamed(t, startExporter(t, "--containerd.socket="), server, "namespace", "shop")
}
