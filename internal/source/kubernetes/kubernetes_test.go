package kubernetes_test

import (
	"os"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/kubernetes"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestKubernetesLogLinks(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.WriteFile("/var/log/containers/stray.log", "")
	n.Step()
	n.Mkdir(sourcetest.PodSlice + "/crio-" + sourcetest.IDA + ".scope")
	n.Want()
	n.Want(sourcetest.Short("kubernetes"))
	sourcetest.Must(t, os.Symlink("/var/log/pods/gone", n.Root+"/var/log/containers/api-7d9_shop_side-car-"+sourcetest.IDA+".log"))
	sourcetest.Equal(t, "namespace", n.Want(sourcetest.IDA+" api-7d9/side-car kubernetes").Target(sourcetest.IDA).Namespace, "shop")
}

func FuzzLogLink(f *testing.F) {
	f.Add([]byte("pod_ns_web-" + sourcetest.IDA + ".log"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, m, ok := kubernetes.ParseLogLink(string(data)); ok {
			sourcetest.Equal(t, "link", m.Pod+"_"+m.Namespace+"_"+m.Container+"-"+id+".log", string(data))
		}
	})
}
