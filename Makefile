PYTHON ?= python3
VENV ?= .venv
DUMP ?= examples/demo-wiki.xml

BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# These kill processes, start a Ray of their own again and again, or compile dozens of programs.
SLOW := tests/faults tests/cluster tests/test_docs.py tests/test_end_to_end.py
SLOW += tests/backend tests/models $(addprefix tests/algorithms/,test_every_one.py test_features.py test_communities.py)

.PHONY: install demo test test-slow test-networkx lint bench clean

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pregel needs Python 3.11 or later: name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e '.[dev]'
	touch $@

demo: export PREGEL_HOME := .demo
demo: install
	$(BIN)/pregel ingest "$(DUMP)" --name demo --replace --engine ray
	$(BIN)/pregel run inbound-count --engine ray --workers 2
	$(BIN)/pregel run pagerank --engine ray --workers 2
	$(BIN)/pregel run connected-components --engine ray --workers 2

test: install
	$(PYTEST) $(or $(TESTS),$(addprefix --ignore ,$(SLOW)))

test-slow: install
	$(PYTEST) $(SLOW)

test-networkx: install
	$(BIN)/python -m tests.backend.networkx_suite

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(VENV)/peers
	$(BIN)/python -m benchmarks $(BENCH)

$(VENV)/peers: $(INSTALLED)
	$(PIP) -e '.[bench]'
	touch $@

clean:
	rm -rf $(VENV) .bench .demo build *.egg-info
