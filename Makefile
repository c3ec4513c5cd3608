BUILD := $(abspath $(or $(CARGO_TARGET_DIR),target))
TOOLS := $(BUILD)/tools
export PATH := $(TOOLS)/bin:$(PATH)

SHELL_SCRIPTS := .ci/run .ci/dist e2e/manual/prepare-cluster e2e/manual/stand-ins $(wildcard e2e/scripts/*)
CRDS := crds/kuberein.yaml charts/kuberein/templates/crds.yaml
SCHEMA := docs/policy.schema.json

.PHONY: build demo test test-browser test-pods test-agents lint generate verify release dist bench-build bench soak fuzz tools

build:
	cargo build --locked --workspace

# KEEP=1 leaves the cluster running.
demo: tools build
	KUBEREIN=$(BUILD)/debug/kuberein e2e/scripts/demo $(if $(KEEP),--keep)

# A cluster test mostly waits, so one more runs at a time than there are cores.
test: tools build
	cargo test --locked --workspace -- --test-threads $$(($$(nproc) + 1))

test-browser: tools build
	e2e/scripts/test-browser

test-pods: tools build
	e2e/scripts/test-pods $(BUILD)

# Installs the real coding agents from npm, which takes 1.5 GB. ONLY=codex runs one.
test-agents: tools build
	mkdir -p $(BUILD)/agents && cp e2e/agents/package.json $(BUILD)/agents
	npm install --silent --no-audit --no-fund --prefix $(BUILD)/agents
	$(TOOLS)/bin/python -B e2e/agents/test_hooks.py $(BUILD)/debug/kuberein $(BUILD)/agents/node_modules/.bin $(ONLY)

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --features kuberein-fuzz/targets -- -D warnings
	cargo clippy --locked --workspace --test browser --test pods --features kuberein-fuzz/targets -- -D warnings
	$(TOOLS)/bin/shellcheck $(SHELL_SCRIPTS)
	$(TOOLS)/bin/actionlint .github/workflows/*.yaml
	$(TOOLS)/bin/ruff check --no-cache .
	$(TOOLS)/bin/ruff format --no-cache --check e2e examples
	$(TOOLS)/bin/mypy --strict --cache-dir $(BUILD)/mypy e2e/agents e2e/bench e2e/manual examples/python

generate: build
	$(BUILD)/debug/kuberein crds | tee $(CRDS) >/dev/null
	$(BUILD)/debug/kuberein schema > $(SCHEMA)

verify: build
	for file in $(CRDS); do $(BUILD)/debug/kuberein crds | diff -u $$file - || { echo "run: make generate"; exit 1; }; done
	$(BUILD)/debug/kuberein schema | diff -u $(SCHEMA) - || { echo "run: make generate"; exit 1; }

release:
	cargo build --locked --release --package kuberein

# IMAGE is the repository that the packaged chart and install.yaml name. It needs helm.
dist: release
	.ci/dist $(BUILD)/release/kuberein $(BUILD)/dist $(or $(IMAGE),kuberein)

bench-build: tools
	cargo build --locked --profile bench --package kuberein

# ONLY=scale runs one part.
bench: export BENCH_GOALS := $(BUILD)/goals.jsonl
bench: bench-build
	: > $(BENCH_GOALS)
	for part in $(or $(ONLY),commands versus_opa in_cluster large_bodies scale hook_and_proxy records body_size non_ascii overload); do \
	  $(TOOLS)/bin/python -B e2e/bench/$$part.py $(BUILD)/release/kuberein || exit; done
	$(TOOLS)/bin/python -B e2e/bench/goals.py $(BENCH_GOALS)

soak: bench-build
	$(TOOLS)/bin/python -B e2e/bench/in_cluster.py $(BUILD)/release/kuberein 1805

# ONLY=cel runs one target, and SECONDS is for each.
fuzz:
	e2e/scripts/fuzz $(BUILD) $(or $(SECONDS),60) $(or $(ONLY),proposal policy glob cel gateway mcp hook record shell powershell sql tool)

tools:
	@e2e/scripts/install-tools $(BUILD)
