# One set of flags for every build, so that Kubernetes is compiled only once. internal/base/gobuild explains them.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -gcflags=all=-dwarf=false '-gcflags=k8s.io/...=-dwarf=false -l'
# The compiler spends memory, up to a limit, to save CPU.
GO := GOGC=off GOMEMLIMIT=2GiB go

# Settings of this machine's, such as `export PODPROOF_RELEASE_MIRROR ?= off`.
-include local.mk

GOLANGCI_LINT_VERSION := v2.12.2
TOOLS := $(or $(PODPROOF_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/podproof)/builds
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.DEFAULT_GOAL := help
.PHONY: help e2e e2e-vm setups test lint vet-platforms build dist bench soak interruptions mutants track-record docs clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

# Unexpanded, so that a $ in a regular expression reaches podproof.
unexport ARGS
e2e: build ## Create a cluster, run the suites and report; ARGS='...' passes flags
	bin/podproof run $(value ARGS)

# Emulation is too slow for more than a few guarantees.
HAS_KVM = $(shell test -e /dev/kvm && grep -qwE 'vmx|svm' /proc/cpuinfo && echo yes)
VM_SPECS = $(if $(HAS_KVM),--profile node,--focus 'restart.containers-survive|reboot.restart-count|generation.(node-shutdown|resize-conditions)|user-namespaces|memory-qos|huge-pages')

e2e-vm: build ## Run on a virtual machine, with real power cuts and shutdowns; VM_SPECS='--focus RE' picks the specs
	bin/podproof run --vm --timeout 2h $(VM_SPECS) $(value ARGS)

setups: build ## Run in the set-ups that users have; ARGS='-run NAME' picks some
	go test ./internal/selftest/setups -count=1 -v -timeout 2h -podproof $(CURDIR)/bin/podproof \
		-reports $(abspath $(or $(ARTIFACTS),_artifacts))/setups $(value ARGS)

test: ## Run the tests that need no cluster, including those of backward compatibility
	PODPROOF_RELEASE_MIRROR=off go test ./...

lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint
	$(GOLANGCI_LINT) run ./...

vet-platforms: ## Run go vet for each platform of make dist
	for platform in $(PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) vet ./... || exit; done

build: ## Build bin/podproof
	@command -v go >/dev/null || { echo "Go 1.26 or later is needed: https://go.dev/doc/install" >&2; exit 1; }
	@echo "Building bin/podproof. The first time takes up to 4 minutes on 2 cores."
	@start=$$(date +%s); (while sleep 30 >/dev/null 2>&1; do echo "... $$(($$(date +%s) - start))s so far"; done) & \
		trap "kill $$!" EXIT; trap 'exit 130' INT TERM; \
		GOOS= GOARCH= $(GO) run ./internal/witness/prebuild && \
		$(GO) build -ldflags '-X github.com/podproof/podproof/internal/base/version.stamp=$(VERSION)' -o bin/ ./cmd/...

dist: ## Write archives and checksums to dist/; PLATFORMS='linux/arm64 darwin/arm64' picks others
	$(GO) run ./hack/dist $(VERSION) $(PLATFORMS)

bench: build ## Measure the speed, and write bench.json; ARGS='full gate' picks some parts
	go test ./internal/harness/recorder -run '^$$' -bench Scale -benchtime 3x
	bin/podproof bench $(value ARGS)

soak: build ## Repeat the suite in random order; ARGS='--runs 20 --loaded 5' are the counts
	bin/podproof soak $(value ARGS)

interruptions: build ## Interrupt real runs in every way; ARGS='-run NAME' picks some
	go test ./internal/selftest/interruption -count=1 -v -timeout 1h -podproof $(CURDIR)/bin/podproof $(value ARGS)

mutants: build ## Check that each faulty build is caught; ARGS='NAME...' picks some
	bin/podproof mutants $(value ARGS)

track-record: build ## Check the known bugs against each release; ARGS='VERSION...' picks some
	bin/podproof track-record $(value ARGS)

docs: ## Write the pages that are generated from the code
	go test ./hack/docs ./internal/cli -run 'Page$$' -update

clean: build ## Remove kept clusters, bin/, dist/ and _artifacts/
	bin/podproof clean
	rm -rf bin dist _artifacts

$(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
