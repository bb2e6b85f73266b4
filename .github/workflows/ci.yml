name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make lint lint-scripts docs
      # The tests of real dumps and of S3 are skipped here: the dumps are not in the repository, and the server
      # is not installed.
      - name: Tests, skipping those of real data and of S3
        run: env -u CI make test test-slow test-networkx
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Quick tests and the backend's, skipping those of real data
        run: env -u CI make test-newest NEWEST_PYTHON=python3.14
