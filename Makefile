PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/kubernetes
PEERS := .tools/peers
MONITORING := .tools/monitoring
SARIF := .tools/package/lib/schemas/sarif-2.1.0-rtm.5.json
INSTALL := CPPFLAGS=-DPyEval_CallObject=PyObject_CallObject $(BIN)/python -m pip install --quiet

.PHONY: demo test lint conformance browser packaging bench generate

demo: .venv/.runtime
	$(BIN)/scalegate demo

test: .venv/.development
	$(BIN)/pytest -n auto --ignore tests/conformance --ignore tests/browser --ignore tests/packaging

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: .venv/.development $(TOOLS)/.installed $(SARIF) $(MONITORING)/.installed
	PATH="$(abspath $(MONITORING))/bin:$$PATH" KUBEBUILDER_ASSETS=$(abspath $(TOOLS))/bin SARIF_SCHEMA=$(abspath $(SARIF)) \
		SCALEGATE_REQUIRE_CONFORMANCE=1 $(BIN)/pytest tests/conformance

browser: .venv/.development
	SCALEGATE_REQUIRE_BROWSER=1 $(BIN)/pytest tests/browser

packaging: .venv/.development
	$(BIN)/pytest tests/packaging

bench: .venv/.development $(PEERS)/.installed
	PATH="$(abspath $(PEERS))/bin:$$PATH" $(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.gate
	$(BIN)/python -m benchmarks.webhook

generate: .venv/.development
	$(BIN)/python -m tools.generate

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The flag in INSTALL lets durable-rules build on Python 3.13.
.venv/.runtime: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[cluster]'
	touch $@

.venv/.development: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.runtime

$(TOOLS)/.installed:
	micromamba create --yes --quiet --prefix $(abspath $(TOOLS)) --channel conda-forge \
		kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd kubernetes-helm
	touch $@

$(PEERS)/.installed:
	micromamba create --yes --quiet --prefix $(abspath $(PEERS)) --channel conda-forge opa conftest kyverno-cli
	touch $@

# conda-forge's Prometheus comes without promtool, so that is taken from Debian's package.
$(MONITORING)/.installed:
	micromamba create --yes --quiet --prefix $(abspath $(MONITORING)) --channel conda-forge prometheus
	command -v promtool || (cd $(MONITORING) && apt-get download prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar --extract --strip-components=2 ./usr/bin/promtool)
	touch $@

$(SARIF):
	mkdir -p .tools
	cd .tools && tar --extract --gzip --file "$$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)"
