package podman

import "github.com/workloadexporter/workload_exporter/internal/source/adapter"

var ParseStorage = listParser(adapter.NewEnv(adapter.Config{}))
