VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FAULTS  ?= 50
SEED    ?= 1
TIME    ?= 10s

# One setting for every target, so that they share the build cache. -race needs CGO_ENABLED=1.
export CGO_ENABLED ?= 0

TAGS := integration,browser,chaos,recorded
SQLC := go tool -modfile=tools/sqlc.mod sqlc
LINT := go tool -modfile=tools/lint.mod golangci-lint

.PHONY: build demo test test-integration test-browser test-recorded chaos fuzz bench lint generate verify dist postgres help

build: ## Build bin/weir
	go build -ldflags '-X main.version=$(VERSION)' -o bin/weir ./cmd/weir

demo: postgres build ## Run Weir against a fake Docker Hub
	bin/weir demo $(ARGS)

test: postgres ## Run the tests on a throwaway PostgreSQL, or on WEIR_TEST_DATABASE_URL
	go run ./scripts/withpg go test -timeout 30m $(ARGS) ./...

test-integration: postgres ## Test with a real registry, Syft, PgBouncer and PostgreSQL 18
	scripts/with-integration-tools scripts/test-tagged integration TestIntegration -p 4 $(ARGS)

test-browser: postgres ## Test the dashboard in headless Chromium
	@command -v chromium >/dev/null || scripts/apt-install chromium
	scripts/test-tagged browser TestBrowser $(ARGS)

test-recorded: postgres ## Read the recorded Docker Hub replies in WEIR_RECORDED_DIR
	scripts/test-tagged recorded TestRecorded $(ARGS)

chaos: postgres ## Inject FAULTS faults, chosen by SEED, and check the guarantees
	WEIR_CHAOS_FAULTS=$(FAULTS) WEIR_CHAOS_SEED=$(SEED) go test -v -count=1 -timeout 3h -parallel 3 -tags chaos -run '^TestChaos' $(ARGS) ./test/chaos

fuzz: postgres ## Fuzz each parser for TIME
	scripts/fuzz $(TIME) $(ARGS)

bench: postgres ## Measure Weir beside River
	$(if $(filter all graphile,$(ARGS)),npm install --prefix test/bench/graphile --ignore-scripts --no-package-lock --no-audit --no-fund --no-update-notifier)
	$(if $(filter all gate registry-%,$(ARGS)),scripts/with-integration-tools) go run ./test/bench $(ARGS)

lint: ## Run go vet and golangci-lint on all code, tests included
	go vet -tags $(TAGS) ./...
	$(LINT) run ./...

generate: ## Regenerate the generated files
	$(SQLC) generate
	go generate ./...

verify: ## Check that sqlc's output is current, and that Weir builds for macOS
	$(SQLC) diff
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./cmd/... ./client/...

dist: ## Build archives for Linux and macOS in dist/
	scripts/dist '$(VERSION)' $(ARGS)

postgres:
	@scripts/ensure-postgres

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
