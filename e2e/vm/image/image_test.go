//go:build guest && full

// Package image builds the Dockerfile and runs the result.
package image

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestImageFromDockerfile(t *testing.T) {
	inguest.StartDocker(t)
	inguest.Sh(t, `
		tar -Af /job/golang.tar `+inguest.BusyboxTar(t)+`
		base=$(tar -xOf /job/context.tar ./Dockerfile | grep -o 'golang:[0-9.]*')
		docker import -c 'ENV PATH=/usr/local/go/bin:/bin GOROOT=/usr/local/go GOCACHE=/gocache' /job/golang.tar "$base"
		DOCKER_BUILDKIT=1 docker build --network=none --tag=workload_exporter - </job/context.tar`)
	inguest.CheckImage(t, "workload_exporter")
}
