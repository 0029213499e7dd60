# docs/testing.md describes the targets.

TOOLS := $(if $(XDG_CACHE_HOME),$(XDG_CACHE_HOME),$(HOME)/.cache)/spoor/tools
GOLANGCI_VERSION := 2.12.2
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)
TYPESCRIPT_VERSION := 5.9.3
TYPESCRIPT := $(TOOLS)/typescript-$(TYPESCRIPT_VERSION)

# Two packages at a time, because each may run a broker and a database of its own.
GO_TEST := go test -count=1 -p 2 -vet=off
# By default the race detector has every process sleep for a second before it exits.
RACE_TEST := GORACE=atexit_sleep_ms=0 $(GO_TEST) -race
# The black-box suites that `make test` leaves to `make test-all`, for want of time.
DEFERRED := internal/testbed monitoring move mysqltypes processors restproxy security
# The tests whose outcome turns on the version of the database.
VERSION_BOUND := ./compat-tests ./compat-tests/types ./compat-tests/hazards ./compat-tests/mysql... ./connectors/postgres/... ./connectors/mysql/...
CASES := go test ./compat-tests -count=1 -timeout 60m -v -run 'TestCases$(if $(CASE),/^($(CASE))$$)'

.PHONY: build dist demo lint lint-console test test-race test-all fuzz replay record compat soak soak-cluster bench docs servers

build:
	CGO_ENABLED=0 go build -trimpath -o bin/spoor ./cmd/spoor

DIST ?= dist
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

dist:
	@.ci/dist '$(DIST)' $(TARGETS)

demo: build
	@.ci/install postgres
	@exec bin/spoor demo

lint: lint-console
	@.ci/install golangci-lint $(GOLANGCI_VERSION) '$(GOLANGCI)'
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt -w on:" $$unformatted; exit 1; }
	go vet -tags large ./...
	'$(GOLANGCI)/bin/golangci-lint' run --build-tags large ./...

# The compiler has no switch against an "any" that is written out, or a check that is turned off.
lint-console:
	@.ci/install typescript $(TYPESCRIPT_VERSION) '$(TYPESCRIPT)'
	PATH="$$PATH:$(TYPESCRIPT)/node/bin" '$(TYPESCRIPT)/node_modules/.bin/tsc' -p restapi/console
	@! grep -rnE '@ts-(ignore|nocheck|expect-error)|[{<:,|>] ?any[][}>;,)]' restapi/console/assets/js restapi/console/types

test: servers
	$(GO_TEST) -timeout 15m $$(go list ./... | grep -v $(DEFERRED:%=-e '/compat-tests/%$$'))

test-race: servers
	$(RACE_TEST) -timeout 20m $$(go list ./... | grep -v /compat-tests) ./compat-tests/faults

# The large cases go without the race detector, which multiplies their time and memory.
test-all: test-race
	$(GO_TEST) -timeout 60m -tags large ./...
	SPOOR_TEST_POSTGRES=18 SPOOR_TEST_MYSQL=9 $(GO_TEST) -timeout 30m $(VERSION_BOUND)
	SPOOR_TEST_MYSQL=mariadb $(GO_TEST) -timeout 30m ./compat-tests/mysql...

FUZZ ?= .
FUZZTIME ?= 30s
FUZZFLAGS ?=

# Go fuzzes one target at a time, and by default spends up to a minute on shrinking each input.
fuzz:
	@targets=$$(grep -rEo --include='*_test.go' '^func Fuzz\w+' . | sed 's|/[^/]*:func |:|' | grep -E '$(FUZZ)' | sort); \
	test -n "$$targets" || { echo 'No fuzz target matches $(FUZZ)'; exit 1; }; \
	for target in $$targets; do \
		echo "== $$target"; \
		go test $${target%:*} -vet=off -run '^$$' -fuzz "^$${target#*:}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(FUZZFLAGS) || failed="$$failed $$target"; \
	done; \
	test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

replay: servers
	$(CASES)

record: servers
	$(CASES) -record

compat: servers
	$(CASES) -live
	$(if $(CASE),,go test ./compat-tests/avro -count=1 -tags large -v -run TestEveryType)

FAULTS ?= 300
HITS ?= 10
CLUSTER_FAULTS ?= 200
SEED ?= 0
SOAK = go test ./compat-tests/faults -tags large -count=1 -timeout 4h -v -faults $(FAULTS) -hits $(HITS) -cluster-faults $(CLUSTER_FAULTS) -seed $(SEED)

soak: servers
	$(SOAK)

soak-cluster: servers
	$(SOAK) -run '^TestCluster$$'

bench: servers
	go run ./compat-tests/bench

docs:
	go generate ./...

# The testbed fetches the jars itself, MySQL, and any other version of PostgreSQL.
servers:
	@.ci/install servers
