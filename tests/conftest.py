import collections
import contextlib
import os
import signal
import sys
import warnings
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pregel import PregelClient, cluster
from pregel.cli import app
from pregel.cluster import Connection, ray_is_running
from pregel.process.listener import Listener
from tests.interfaces import serving

# To colour a message, numba briefly replaces sys.stdout, by way of the colorama that Ray brings. A job that
# is still compiling from an earlier test would then undo the replacement by which `cli` reads the output.
os.environ["NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_users_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("PREGEL_") and name != "PREGEL_TEST_DATA":
                patch.delenv(name)
        patch.setenv("PREGEL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PREGEL_MIRROR", "http://127.0.0.1:9")  # No test may ask Wikimedia for anything.
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")  # Nor may one ask Amazon.
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session", autouse=True)
def _untraced_compiling():
    """Coverage's tracer is off while numba compiles, which would otherwise take half as long again."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.gettrace():
            from numba.core import compiler

            patch.setattr(compiler, "compile_extra", untraced(compiler.compile_extra))
        yield


def untraced(function):
    def call(*arguments, **keywords):
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return function(*arguments, **keywords)
        finally:
            sys.settrace(tracer)

    return call


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The test's own home folder, not yet made."""
    folder = tmp_path_factory.mktemp("user") / "home"
    monkeypatch.setenv("PREGEL_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real dumps and graphs."""
    folder = os.environ.get("PREGEL_TEST_DATA")
    if not folder:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PREGEL_TEST_DATA is not set")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def ray_session():
    """One private Ray for all the tests that need it."""
    connection = Connection(None)
    connection.wait(Listener())
    yield connection
    connection.close()


@pytest.fixture(scope="session", autouse=True)
def _blind_to_the_shared_ray():
    """`engine=auto` takes a Ray that is running, so it would send every later test's jobs to the shared one.

    Those would be many times slower, and which tests they are would depend on the order of the files.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "ray_is_running", lambda: False)
        yield


@pytest.fixture(autouse=True)
def _seeing_the_shared_ray_on_request(request, monkeypatch):
    if "ray_session" in request.fixturenames:
        monkeypatch.setattr(cluster, "ray_is_running", ray_is_running)


@pytest.fixture(params=["embedded", "remote"])
def either(request):
    """An embedded client, and then one of a server."""
    settings = {"engine": "inline", "partitions": 3}
    with contextlib.ExitStack() as stack:
        if request.param == "remote":
            settings = {"url": stack.enter_context(serving(**settings))}
        yield stack.enter_context(PregelClient(**settings))


@pytest.fixture
def cli():
    """Runs a pregel command in this process, and returns its `exit_code`, `stdout` and `stderr`."""

    def invoke(*arguments):
        on_sigterm = signal.getsignal(signal.SIGTERM)
        try:
            with warnings.catch_warnings():
                return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        finally:
            signal.signal(signal.SIGTERM, on_sigterm)

    return invoke


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    mark_slow_tests(items)
    yield  # Here `-m` and `-k` select.
    if hasattr(config, "workerinput"):
        put_long_files_first(items)


def mark_slow_tests(items):
    """A test is slow without being marked if it uses the shared Ray or real data, or has "ray" as a case."""
    for item in items:
        case = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_ray = any(isinstance(value, str) and value == "ray" for value in case)
        if on_ray or {"ray_session", "data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def put_long_files_first(items):
    """A long file that starts last keeps the other process idle. Long means many tests, or a raised limit."""
    counts = collections.Counter(item.path for item in items)
    raised = {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: (item.path not in raised, -counts[item.path], item.path))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr[2]}"
    return report
