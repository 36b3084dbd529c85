PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run install test test-agents test-remote lint bench chaos screenshot schema constraints clean

run: install
	@$(BIN)/flowboard $(ARGS)

install: $(VENV)/.app

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 4 $(ARGS)

test-agents: $(VENV)/.dev
	$(BIN)/python -m tests.real_agents $(ARGS)

test-remote: $(VENV)/.dev
	$(BIN)/python -m tests.support.cluster
	$(BIN)/pytest -q tests/real_server $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks.engine
	$(BIN)/python -m tests.benchmarks.board
	$(BIN)/python -m tests.benchmarks.cache
	$(BIN)/python -m tests.benchmarks.remote

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks.chaos $(ARGS)

screenshot: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks.screenshot

schema: install
	$(BIN)/flowboard schema > config_examples/graph.schema.json

# Pins whatever is newest now. Run the tests before you commit the result.
constraints:
	rm -rf build/pins && $(PYTHON) -m venv build/pins
	build/pins/bin/python -m pip install --quiet '.[dev]'
	build/pins/bin/python -m pip list --format=freeze --exclude flowboard --exclude pip > constraints.txt

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'flowboard needs Python 3.11 or later. Name one: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -rf $(BIN); exit 1; }

$(VENV)/.app: pyproject.toml constraints.txt | $(BIN)/python
	@echo 'Installing into $(VENV). This takes a minute, once.'
	$(PIP) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[dev]'
	@touch $@ $(VENV)/.app

$(VENV)/.bench: $(VENV)/.dev
	$(PIP) -e '.[bench]'
	@touch $@
