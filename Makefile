PYTHON ?= python3
VENV ?= .venv
DUMP ?= examples/demo-wiki.xml

BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Two processes take whole files, in the order that tests/conftest.py gives them.
PARALLEL := --numprocesses 2 --dist loadfile --no-loadscope-reorder
PYTEST := $(BIN)/python -m pytest $(PARALLEL)

# `make test` and `make test-slow` leave each test's time in build/. With COVERAGE set, they also leave the lines
# that ran, for `make coverage`.
MEASURED_PYTEST = COVERAGE_FILE=build/$@.coverage $(PYTEST) --junitxml build/$@.xml \
	$(if $(COVERAGE),--cov --cov-report=)

.PHONY: install install-lowest install-newest install-scripts lint-scripts seaweedfs demo lint bench clean
.PHONY: docs install-docs coverage test test-slow test-bounds test-lowest test-newest test-networkx test-networkx-whole

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pregel needs Python 3.11 or later: name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e '.[dev]'
	touch $@

# A Python of the version that its folder names. It takes micromamba.
$(VENV)/python%/bin/python:
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/python$* --channel conda-forge python=$*

# The tests of object storage start this S3 server on loopback, and are skipped without it. It takes micromamba.
seaweedfs: $(VENV)/seaweedfs/bin/weed

$(VENV)/seaweedfs/bin/weed:
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/seaweedfs --channel conda-forge seaweedfs=4.18

demo: export PREGEL_HOME := .demo
demo: install
	$(BIN)/pregel ingest "$(DUMP)" --name demo --replace --engine ray
	$(BIN)/pregel run inbound-count --engine ray --workers 2
	$(BIN)/pregel run pagerank --engine ray --workers 2
	$(BIN)/pregel run connected-components --engine ray --workers 2

test: install
	$(MEASURED_PYTEST) $(or $(TESTS),-m 'not slow')

test-slow: install
	$(MEASURED_PYTEST) -m slow

# Compiled code checks no index, unless this variable is set. Every kernel is then compiled again, with checks.
test-bounds: install
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -m bounds

coverage: export COVERAGE_FILE := build/all.coverage
coverage: install
	$(BIN)/python -m coverage combine --quiet --keep build/test*.coverage
	@echo "Lines run by the tests' own processes. Compiled kernels, Ray workers and subprocesses are not seen."
	@for package in $(dir $(wildcard algorithms/__init__.py api/__init__.py pregel/*/__init__.py)); do \
		printf '%3s%%  %s\n' "$$($(BIN)/python -m coverage report --format total --include "$$package**")" $$package; \
	done
	@printf '%3s%%  in all\n' "$$($(BIN)/python -m coverage report --format total)"

test-networkx: install
	$(BIN)/python -m tests.backend.networkx_suite

# This takes too long for CI.
test-networkx-whole: install
	$(BIN)/python -m tests.backend.networkx_suite --whole --durations=20 --numprocesses 2 --maxschedchunk 1

# The oldest versions that pyproject.toml allows, in an environment of their own. That Ray can join a cluster,
# and is too old for pregel to start, so the tests run inline, on three nodes and on a store.
LOWEST := $(VENV)/lowest

install-lowest: $(LOWEST)/installed

$(LOWEST)/installed: pyproject.toml | $(INSTALLED) seaweedfs
	$(PYTHON) -m venv --clear $(LOWEST)
	$(BIN)/python -m tests.lowest > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check -c $(LOWEST)/constraints.txt \
		-e '.[all]' hypothesis pytest pytest-timeout pytest-xdist
	ln -s ../seaweedfs $(LOWEST)/seaweedfs
	touch $@

# Only the files with the marker are collected, because others import packages that this environment lacks.
test-lowest: install-lowest
	$(LOWEST)/bin/python -m pytest $(PARALLEL) -m lowest \
		$$(grep -rl --include 'test_*.py' pytest.mark.lowest tests)

# The newest Python that Ray has wheels for, with the versions that a fresh install gets there. Some are newer than
# any that Python 3.11 can have, networkx among them, so the backend is tested too. micromamba brings that Python,
# unless NEWEST_PYTHON names one.
NEWEST := $(VENV)/newest
NEWEST_VERSION := 3.14
NEWEST_PYTHON ?= $(VENV)/python$(NEWEST_VERSION)/bin/python

install-newest: $(NEWEST)/installed

$(NEWEST)/installed: pyproject.toml | $(filter $(VENV)/%,$(NEWEST_PYTHON))
	$(NEWEST_PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
	touch $@

test-newest: install-newest
	$(NEWEST)/bin/python -m pytest $(PARALLEL) $(or $(TESTS),-m 'newest or not slow')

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

# A warning, such as a broken link, fails the build. Pages are made from the code too, so all are read anew.
docs: install-docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs/site --doctree-dir build/doctrees . build/docs

install-docs: $(VENV)/docs-installed

$(VENV)/docs-installed: $(INSTALLED)
	$(PIP) -e '.[docs]'
	touch $@

bench: $(VENV)/peers
	$(BIN)/python -m benchmarks $(BENCH)

$(VENV)/peers: $(INSTALLED)
	$(PIP) -e '.[bench]'
	touch $@

clean:
	rm -rf $(VENV) .bench .demo build *.egg-info
