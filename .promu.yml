# The Makefile builds and stamps the binary in the same way, without promu.
go:
  version: "1.26"
  cgo: false
repository:
  path: github.com/workloadexporter/workload_exporter
build:
  binaries:
    - name: workload_exporter
  flags: -trimpath
  ldflags: |
    -s -w
    -X github.com/prometheus/common/version.Version={{.Version}}
    -X github.com/prometheus/common/version.Revision={{.Revision}}
    -X github.com/prometheus/common/version.Branch={{.Branch}}
    -X github.com/prometheus/common/version.BuildUser={{user}}@{{host}}
    -X github.com/prometheus/common/version.BuildDate={{date "20060102-15:04:05"}}
tarball:
  files:
    - README.md
    - CHANGELOG.md
crossbuild:
  platforms:
    - linux/amd64
    - linux/arm64
