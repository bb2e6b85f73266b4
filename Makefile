PYTHON ?= python3
VENV ?= .venv
DUMP ?= examples/demo-wiki.xml

BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# These kill processes, start a Ray of their own again and again, or compile dozens of programs.
SLOW := tests/faults tests/storage tests/cluster tests/test_docs.py tests/test_end_to_end.py tests/web tests/api/test_uploads.py
SLOW += $(addprefix tests/promises/,test_analysis.py test_in_flight.py test_released_programs.py) tests/backend tests/models
SLOW += $(addprefix tests/algorithms/,test_every_one.py test_features.py test_communities.py test_centralities.py)
SLOW += $(addprefix tests/algorithms/,test_same_answer.py test_refusals.py test_defaults.py)

.PHONY: install install-lowest install-newest install-scripts lint-scripts seaweedfs demo lint bench clean
.PHONY: test test-slow test-lowest test-newest test-networkx

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pregel needs Python 3.11 or later: name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e '.[dev]'
	touch $@

# The tests of object storage start this S3 server on loopback, and are skipped without it. It takes micromamba.
seaweedfs: $(VENV)/seaweedfs/bin/weed

$(VENV)/seaweedfs/bin/weed: | $(INSTALLED)
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/seaweedfs --channel conda-forge seaweedfs=4.18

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

# The oldest versions that pyproject.toml allows, in an environment of their own. That Ray can join a cluster,
# and is too old for pregel to start, so the tests run inline, on three nodes and on a store.
LOWEST := $(VENV)/lowest
LOWEST_TESTS := tests/faults/test_apart.py tests/api/test_routes.py tests/program/test_stored_programs.py
LOWEST_TESTS += tests/cli/test_commands.py tests/ingest/test_folders.py tests/operations/test_filters.py tests/graph
LOWEST_TESTS += tests/backend/test_signatures.py

install-lowest: $(LOWEST)/installed

$(LOWEST)/installed: pyproject.toml | seaweedfs
	$(PYTHON) -m venv --clear $(LOWEST)
	$(BIN)/python -m tests.lowest > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check -c $(LOWEST)/constraints.txt \
		-e . hypothesis pytest pytest-timeout pytest-xdist
	ln -s ../seaweedfs $(LOWEST)/seaweedfs
	touch $@

test-lowest: install-lowest
	$(LOWEST)/bin/python -m pytest --numprocesses 2 --dist loadfile $(LOWEST_TESTS)

# The newest Python that Ray has wheels for, with the versions that a fresh install gets there. Some are newer than
# any that Python 3.11 can have, networkx among them, so the backend is tested too. micromamba brings that Python,
# unless NEWEST_PYTHON names one.
NEWEST := $(VENV)/newest
NEWEST_VERSION := 3.14
NEWEST_PYTHON ?= $(VENV)/python$(NEWEST_VERSION)/bin/python

install-newest: $(NEWEST)/installed

$(VENV)/python$(NEWEST_VERSION)/bin/python: | $(INSTALLED)
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/python$(NEWEST_VERSION) --channel conda-forge \
		python=$(NEWEST_VERSION)

$(NEWEST)/installed: pyproject.toml | $(filter $(VENV)/%,$(NEWEST_PYTHON))
	$(NEWEST_PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
	touch $@

test-newest: install-newest
	$(NEWEST)/bin/python -m pytest --numprocesses 2 --dist loadfile \
		$(or $(TESTS),$(addprefix --ignore ,$(filter-out tests/backend,$(SLOW))))

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# The page's scripts are checked by Biome, which takes npm.
lint-scripts: install-scripts
	$(VENV)/scripts/node_modules/.bin/biome check $(BIOME)

install-scripts: $(VENV)/scripts/node_modules

$(VENV)/scripts/node_modules: | $(INSTALLED)
	npm install --silent --no-save --no-audit --no-fund --prefix $(VENV)/scripts @biomejs/biome@2.6.12

bench: $(VENV)/peers
	$(BIN)/python -m benchmarks $(BENCH)

$(VENV)/peers: $(INSTALLED)
	$(PIP) -e '.[bench]'
	touch $@

clean:
	rm -rf $(VENV) .bench .demo build *.egg-info
