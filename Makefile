PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GO ?= go

# go-nvml's header is full of harmless deprecation warnings.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

BIN ?= bin
BUILD_FLAGS ?= -trimpath
BUILD := $(GO) build -ldflags '-X gangway/proto.Version=$(VERSION)' $(BUILD_FLAGS)
STATIC_CGO ?= 0
STATIC := gangway gsub gctld gnoded gstepd
LIBDIR := $(DESTDIR)$(PREFIX)/lib/gangway
BINDIR := $(DESTDIR)$(PREFIX)/bin

.PHONY: build install install-slurm-names demo test test-race test-root test-torch test-clients test-slurm test-cgroup2 test-systemd test-k8s test-prometheus test-faults test-ui golden-store dist dist-clients image bench scale soak lint clean

# Across file systems, go build would write gsub through a link, over gangway.
build:
	@[ ! -L $(BIN)/gsub ] || rm $(BIN)/gsub
	CGO_ENABLED=$(STATIC_CGO) $(BUILD) -o $(BIN)/ $(addprefix ./cmd/,$(STATIC))
	CGO_ENABLED=1 $(BUILD) -o $(BIN)/ ./cmd/gnvml
	@mkdir -p $(BIN)/slurm
	@for name in $$($(BIN)/gangway names); do [ -e $(BIN)/$$name ] || ln -s gangway $(BIN)/$$name; done
	@[ $(BIN)/slurm/sbatch -ef $(BIN)/gsub ] || ln -sf ../gsub $(BIN)/slurm/sbatch
	@for name in $$($(BIN)/gangway names --slurm); do [ -e $(BIN)/slurm/$$name ] || ln -s ../gangway $(BIN)/slurm/$$name; done

# The programs find each other in one folder, lib/gangway; bin holds links.
install: build
	install -d $(LIBDIR)/slurm $(BINDIR)
	for name in $$($(BIN)/gangway names); do ln -sf gangway $(LIBDIR)/$$name; done
	for name in $$($(BIN)/gangway names --slurm); do ln -sf $$(readlink $(BIN)/slurm/$$name) $(LIBDIR)/slurm/$$name; done
	install -m 755 $(addprefix $(BIN)/,$(STATIC) gnvml) $(LIBDIR)
	for name in gangway gctld gnoded $$($(BIN)/gangway names); do ln -sf ../lib/gangway/$$name $(BINDIR)/$$name; done
	$(BIN)/gangway manual $(DESTDIR)$(PREFIX)/share
	deploy/systemd/install.sh $(BIN) $(DESTDIR)$(PREFIX)

install-slurm-names: install
	@for name in $$($(BIN)/gangway names --slurm); do \
		if [ -e $(BINDIR)/$$name ] && [ "$$(readlink $(BINDIR)/$$name)" != ../lib/gangway/slurm/$$name ]; then \
			echo "$(BINDIR)/$$name is not Gangway's; remove it, or choose another PREFIX" >&2; exit 1; fi; done
	for name in $$($(BIN)/gangway names --slurm); do ln -sf ../lib/gangway/slurm/$$name $(BINDIR)/$$name; done
	$(BIN)/gangway manual --slurm $(DESTDIR)$(PREFIX)/share

dist: build dist-clients
	$(GO) run ./deploy/dist -bin $(BIN) -version $(VERSION) -out build/dist

CLIENTS ?= darwin/arm64 darwin/amd64 linux/arm64 linux/amd64
dist-clients: build
	for client in $(CLIENTS); do \
		CGO_ENABLED=0 GOOS=$${client%/*} GOARCH=$${client#*/} $(BUILD) -o build/clients/$$client/gangway ./cmd/gangway && \
		$(GO) run ./deploy/dist -bin $(BIN) -version $(VERSION) -out build/dist/clients -client build/clients/$$client/gangway || exit; done

image: build
	$(GO) run ./deploy/image -bin $(BIN) -version $(VERSION) -out build/gangway-image.tar

demo: build
	CGO_ENABLED=0 $(BUILD) -o build/ ./contrib/examples/allreduce
	contrib/examples/demo.sh $(BIN) build/allreduce

test:
	$(GO) test -count=1 ./...

# The daemons and commands that the tests start are built with the detector too.
# The scheduler, the state machine and the layout's checks run one thing at a time.
test-race:
	$(GO) test -count=1 -race -timeout 20m $$($(GO) list ./... | grep -vE '^gangway/(sched|ctld/internal/state|contrib/layout)')

# Each of these fails if what it needs is missing; docs/testing.md lists that.
test-root:
	$(GO) test -count=1 -tags root -run Root ./contrib/...

test-torch:
	$(GO) test -count=1 -timeout 20m -tags torch -run Torch ./contrib/...

test-clients:
	$(GO) test -count=1 -tags clients -run Clients ./contrib/...

test-slurm:
	$(GO) test -count=1 -tags slurm -run RealSlurm ./...

test-cgroup2:
	$(GO) test -count=1 -timeout 20m -tags cgroup2 -run Cgroup2 ./contrib/...

test-systemd:
	$(GO) test -count=1 -timeout 20m -tags systemd -run Systemd ./deploy/...

test-k8s:
	$(GO) test -count=1 -timeout 20m -tags k8s -run Kubernetes ./deploy/...

test-faults:
	$(GO) test -count=1 -timeout 20m -tags faults -run Faults ./contrib/faults

test-ui:
	$(GO) test -count=1 -tags ui -run Dashboard ./contrib/dashboard

test-prometheus:
	$(GO) test -count=1 -tags prometheus -run Prometheus ./deploy/...

# Only for a store format that has not been released.
golden-store:
	$(GO) test -count=1 -tags golden -run Golden ./contrib/e2e
	$(GO) test -count=1 ./ctld/internal/store -run Golden -update

bench: build
	$(GO) run ./contrib/bench -bin $(BIN) $(BENCH)

# SCALE has flags, and then scenarios: make scale SCALE='-nodes 500 restart'
scale: build
	$(GO) run ./contrib/scale -bin $(BIN) $(SCALE)

soak: build
	$(GO) run ./contrib/scale -bin $(BIN) $(SCALE) soak

lint:
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted" >&2; exit 1; }
	$(GO) vet -tags root,torch,clients,slurm,cgroup2,systemd,k8s,prometheus,faults,ui,golden ./...
	golangci-lint run
	shellcheck .ci/run $$(find contrib deploy -name '*.sh')

clean:
	rm -rf bin build
