package inguest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// ImageConfig is how an image's containers start.
type ImageConfig struct {
	User            string
	Env, Entrypoint []string
}

// ImportPodImage gives containerd an image for pods, whose one layer is the given tar file. `ctr` takes only whole
// images, and Docker or Podman would need many seconds to make one.
func ImportPodImage(tb testing.TB, name, layer string, config ImageConfig) {
	tb.Helper()
	content, err := os.ReadFile(layer)
	harness.Must(tb, err)
	settings, err := json.Marshal(config)
	harness.Must(tb, err)
	dir := tb.TempDir()
	WriteFile(tb, dir+"/layer.tar", string(content))
	WriteFile(tb, dir+"/config.json", fmt.Sprintf(
		`{"architecture": "amd64", "os": "linux", "config": %s, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
		settings, sha256.Sum256(content)))
	WriteFile(tb, dir+"/manifest.json", fmt.Sprintf(`[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name))
	Sh(tb, "tar -cC "+dir+" manifest.json config.json layer.tar | ctr --connect-timeout=10m --namespace=k8s.io images import -")
}
