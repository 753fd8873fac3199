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
