version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # Data flows one way: procfs, workload, collector, outputs.
        procfs:
          files: ["**/procfs/*.go", "!$test"]
          deny:
            - {pkg: github.com/prometheus, desc: procfs knows nothing of Prometheus}
            - {pkg: github.com/go-kit/log, desc: procfs returns errors and does not log}
        workload:
          files: ["**/workload/*.go", "**/workload/internal/**", "!$test"]
          deny:
            - {pkg: github.com/workloadexporter/workload_exporter/collector, desc: the sampler knows nothing of its readers}
            - {pkg: github.com/workloadexporter/workload_exporter/internal/output, desc: the sampler knows nothing of its readers}
            - {pkg: github.com/workloadexporter/workload_exporter/internal/source, desc: the sampler knows a source only as an interface}
        sources:
          files: ["**/internal/source/**", "!$test"]
          deny:
            - {pkg: github.com/workloadexporter/workload_exporter/collector, desc: a source feeds the sampler alone}
            - {pkg: github.com/workloadexporter/workload_exporter/internal/output, desc: a source feeds the sampler alone}
        collector:
          files: ["**/collector/*.go", "!$test"]
          deny:
            - {pkg: github.com/workloadexporter/workload_exporter/internal/output, desc: the collector knows nothing of its readers}
            - {pkg: github.com/workloadexporter/workload_exporter/internal/source, desc: the collector reads only the snapshot}
        wiring:
          files: ["**/procfs/*.go", "**/workload/*.go", "**/workload/internal/**", "**/collector/*.go", "**/internal/source/**", "**/internal/output/**", "!$test"]
          deny:
            - {pkg: github.com/workloadexporter/workload_exporter/internal/program, desc: only main and the wiring itself know the wiring}
    errcheck:
      exclude-functions:
        - (github.com/go-kit/log.Logger).Log
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/workloadexporter/workload_exporter]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
