# docs/contributing/testing.md describes the test targets.

GO       ?= go
FUZZTIME ?= 30s
BENCH    ?= .
PACKAGES ?= ./...

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT         ?= $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
DEADCODE_VERSION      := v0.54.0
DEADCODE              ?= $(CURDIR)/.tools/deadcode-$(DEADCODE_VERSION)/deadcode
NFPM_VERSION          := v2.48.0
NFPM                  ?= $(CURDIR)/.tools/nfpm-$(NFPM_VERSION)/nfpm
KUBERNETES_VERSION    := 1.34
HELM_VERSION          := 4.2

# The same five values as in .promu.yml. The date is the commit's, so that a build can be repeated.
VERSION    := $(shell cat VERSION)
REVISION   ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
BRANCH     ?= $(shell git rev-parse --abbrev-ref HEAD 2>/dev/null || echo unknown)
BUILD_USER ?= $(shell id -un)@$(shell uname -n)
BUILD_DATE ?= $(shell TZ=UTC git log -1 --format=%cd --date=format-local:%Y%m%d-%H:%M:%S 2>/dev/null || date -u +%Y%m%d-%H:%M:%S)
STAMP      := -X github.com/prometheus/common/version
LDFLAGS     = -s -w $(STAMP).Version=$(VERSION) $(STAMP).Revision=$(REVISION) $(STAMP).Branch=$(BRANCH) \
              $(STAMP).BuildUser=$(BUILD_USER) $(STAMP).BuildDate=$(BUILD_DATE)
GO_BUILD    = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '$(LDFLAGS)'

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE ?= $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

LISTEN   ?= localhost:9753
CGROUPFS ?= /sys/fs/cgroup
DIST     ?= dist

export E2E_BINARY := $(CURDIR)/workload_exporter
export RUN TAGS OUT
ifdef CADVISOR
override CADVISOR := $(abspath $(CADVISOR))
override TAGS += cadvisor
export CADVISOR
endif

.PHONY: build run test lint bench pgo fuzz e2e e2e-tools e2e-programs e2e-host e2e-guest e2e-full soak compare manifests dist deb clean
.NOTPARALLEL:

build:
	$(GO_BUILD) -o workload_exporter .

run: build
	@if [ -e $(CGROUPFS)/cgroup.controllers ]; then \
	  node=--path.cgroupfs=$(CGROUPFS); \
	else \
	  echo "This machine has no cgroup v2 at $(CGROUPFS), so there is nothing to measure. Serving a simulated node (--demo)."; \
	  node=--demo; \
	fi; \
	echo "Open http://$(LISTEN)/"; \
	exec ./workload_exporter $$node --web.listen-address=$(LISTEN) $(ARGS)

# With the profile, every package would be compiled once more for the tests of main.
test:
	$(GO) test -pgo=off $(RACE) $(PACKAGES)

E2E_TAGS := guest,full,soak,cadvisor
# deadcode succeeds whatever it finds.
NO_DEAD_CODE = dead=$$($(DEADCODE) -test $(1) ./...) && { [ -z "$$dead" ] || ! echo "$$dead"; }

lint: $(GOLANGCI_LINT) $(DEADCODE)
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	$(call NO_DEAD_CODE)
	cd e2e && $(GO) vet -tags $(E2E_TAGS) ./...
	cd e2e && $(GOLANGCI_LINT) run --build-tags $(E2E_TAGS) ./...
	cd e2e && $(call NO_DEAD_CODE,-tags $(E2E_TAGS))

$(CURDIR)/.tools/deadcode-%/deadcode:
	GOBIN=$(@D) $(GO) install golang.org/x/tools/cmd/deadcode@$*

$(CURDIR)/.tools/golangci-lint-%/golangci-lint:
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

# One package at a time, so that benchmarks do not compete for the cores.
bench:
	$(GO) test -p 1 -run '^$$' -bench '$(BENCH)' -benchmem $(PACKAGES)

PROFILE = $(GO) test -trimpath -run '^$$' -benchtime 8s -o .tools/ -cpuprofile
# Go builds the exporter with this profile, and inlines the calls that are hot in it.
pgo:
	mkdir -p .tools
	$(PROFILE) .tools/scrape.pprof -bench 'Scrape/^200$$/^(text|openmetrics)-gzip' ./internal/output/web
	$(PROFILE) .tools/step.pprof -bench '^BenchmarkStep/^200$$' ./workload
	$(GO) tool pprof -proto -output default.pgo .tools/scrape.pprof .tools/step.pprof

# Go fuzzes one target a call.
fuzz:
	@set -e; packages=$$($(GO) list $(PACKAGES)); for package in $$packages; do \
	  targets=$$($(GO) test -list '^Fuzz' $$package); \
	  for target in $$(echo "$$targets" | grep '^Fuzz'); do \
	    echo "$$package $$target"; \
	    $(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
	  done; \
	done

e2e: e2e-host e2e-guest

e2e-tools:
	e2e/need prometheus=prometheus chromium=chromium haproxy=haproxy curl=curl jq=jq openssl=openssl

e2e-programs: .tools/docker-compose .tools/helm .tools/kubectl
	cd e2e/programs && CGO_ENABLED=0 $(GO) build -trimpath -ldflags=-s -o $(CURDIR)/.tools/ ./...

# Debian's is too old to read the Compose specification.
.tools/docker-compose:
	micromamba create -q -y -p $(CURDIR)/.tools/compose -c conda-forge docker-compose
	ln -sf compose/bin/docker-compose $@

# The kubelet, and kubectl for its Kustomize. e2e/vm/cluster/prepare asks for the first.
.tools/kubelet .tools/kubectl &:
	micromamba create -q -y -p $(CURDIR)/.tools/kubernetes-$(KUBERNETES_VERSION) -c conda-forge \
	  kubernetes-node=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION)
	ln -sf kubernetes-$(KUBERNETES_VERSION)/bin/kubelet kubernetes-$(KUBERNETES_VERSION)/bin/kubectl .tools/

.tools/etcd .tools/kube-apiserver .tools/kube-controller-manager .tools/kube-scheduler &:
	micromamba create -q -y -p $(CURDIR)/.tools/control-plane-$(KUBERNETES_VERSION) -c conda-forge kubernetes-server=$(KUBERNETES_VERSION) etcd
	ln -sf $(addprefix control-plane-$(KUBERNETES_VERSION)/bin/,etcd kube-apiserver kube-controller-manager kube-scheduler) .tools/

.tools/helm:
	micromamba create -q -y -p $(CURDIR)/.tools/helm-$(HELM_VERSION) -c conda-forge kubernetes-helm=$(HELM_VERSION)
	ln -sf helm-$(HELM_VERSION)/bin/helm $@

# Writes the plain manifests from the chart. A test fails if they differ.
manifests: .tools/helm
	cd e2e && $(GO) test ./host/deploy -run TestThePlainManifestsAreWhatTheChartRenders -update

# One package at a time, since the tests of limits would starve those that measure rates.
e2e-host: build e2e-tools e2e-programs
	cd e2e && $(GO) test -p 1 -count=1 -timeout 20m -tags "$$TAGS" -run "$$RUN" ./...

e2e-guest: build e2e-tools
	e2e/run-suites $(SUITE)

e2e-full:
	GUEST_S=3600 GUEST_DEBIAN='13 12' $(MAKE) e2e TAGS=full

soak:
	$(MAKE) e2e-guest TAGS=soak SUITE=core RUN=TestSoak

# docs/contributing/performance.md has the method.
compare: build .tools/kubelet .tools/kube-apiserver
	PEERS="$(PEERS)" e2e/compare/compare

PACK = NATIVE=$(E2E_BINARY) NFPM=$(NFPM) deploy/packaging/build

dist: build $(NFPM)
	rm -f $(DIST)/workload[-_]exporter[-_]*
	set -e; for arch in amd64 arm64; do \
	  GOOS=linux GOARCH=$$arch $(GO_BUILD) -o .tools/workload_exporter.$$arch .; \
	  $(PACK) $$arch .tools/workload_exporter.$$arch $(DIST) tar.gz deb rpm; \
	done
	cd $(DIST) && sha256sum workload[-_]exporter[-_]* >sha256sums.txt

# For this machine alone.
deb: build $(NFPM)
	$(PACK) $$($(GO) env GOARCH) workload_exporter $(DIST) deb

$(CURDIR)/.tools/nfpm-%/nfpm:
	CGO_ENABLED=0 GOBIN=$(@D) $(GO) install -trimpath -ldflags=-s github.com/goreleaser/nfpm/v2/cmd/nfpm@$*

clean:
	rm -rf workload_exporter dist .tools
