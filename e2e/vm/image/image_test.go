//go:build guest && full

// Package image builds the Dockerfile and runs the result.
package image

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestImageFromDockerfile(t *testing.T) {
	inguest.StartDocker(t)
	t.Log("Importing the stand-in for the base image")
	inguest.Sh(t, `
		tar -rf /job/golang.tar -C `+inguest.UnpackBusybox(t, "/srv/base")+` ./bin ./tmp
		base=$(tar -xOf /job/context.tar ./Dockerfile | grep -o 'golang:[0-9.]*')
		docker import -c 'ENV PATH=/usr/local/go/bin:/bin GOROOT=/usr/local/go GOCACHE=/gocache' /job/golang.tar "$base"
		# Straight into the layer: an emulated import would spend minutes on its checksums.
		cp -r /job/gocache "$(docker inspect -f '{{.GraphDriver.Data.UpperDir}}' "$base")/"`)

	t.Log("Building")
	build := exec.Command("sh", "-c", "DOCKER_BUILDKIT=1 docker build --progress=plain --network=none --tag=workload_exporter - </job/context.tar")
	build.Stdout, build.Stderr = t.Output(), t.Output()
	harness.Must(t, build.Run())
	inguest.CheckImage(t, "workload_exporter")

	demo := inguest.RunContainer(t, "demo", "workload_exporter", "--demo")
	harness.Eventually(t, func() error {
		table, err := harness.Output("docker", "exec", demo, "/workload_exporter", "top")
		if err == nil && !strings.Contains(table, "transcoder") {
			err = fmt.Errorf("top shows\n%s", table)
		}
		return err
	})
}
