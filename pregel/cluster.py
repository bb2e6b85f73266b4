"""The one place that starts or joins Ray. A process has one connection, shared by all its users."""

import atexit
import contextlib
import logging
import os
import queue
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from pregel.errors import ClusterError
from pregel.watcher import Watcher

POLL_SECONDS = 0.1

_QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: bind to loopback, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it prints SIGTERM as a crash
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(16),  # one for the process's life: Ray reads it once
}

_UNDERTAKER = """
import contextlib, sys, psutil
processes = []
for pid in sys.argv[1:]:
    with contextlib.suppress(psutil.Error):
        processes.append(psutil.Process(int(pid)))
sys.stdin.read()
for process in processes:
    with contextlib.suppress(psutil.Error):
        process.kill()
"""

before_leaving: list[Callable[[], None]] = []
"""Called when the last connection closes, to give back what was kept on the cluster."""


class Node(NamedTuple):
    id: str
    address: str
    cpus: int


def nodes() -> list[Node]:
    """The live nodes that have CPUs."""
    import ray

    found = [
        Node(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"].get("CPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    ]
    usable = sorted(node for node in found if node.cpus)
    if not usable:
        raise ClusterError("the Ray cluster has no live node with a CPU")
    return usable


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keeping_to_loopback() -> contextlib.ExitStack:
    """While this is open, a Ray that the process starts listens on loopback and contacts nothing else."""
    undo = contextlib.ExitStack()
    for name, value in _QUIET.items():
        if name in os.environ:
            undo.callback(os.environ.__setitem__, name, os.environ[name])
        else:
            undo.callback(os.environ.pop, name, None)
        os.environ[name] = value

    from ray._private import node, ray_constants

    for owner, name, replacement in (
        (ray_constants, "ENABLE_RAY_CLUSTER", False),  # read at import, which may have come earlier
        # Even with the dashboard and usage statistics off, this server probes cloud metadata addresses.
        (node.Node, "start_api_server", lambda *_, **__: None),
        (node.Node, "start_monitor", lambda *_: None),  # the autoscaler, with nothing to scale
    ):
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, replacement)
    return undo


class Connection:
    """A claim on the process's Ray. It connects in the background; the last claim to close disconnects.

    A Ray that the caller had started is used as it is, and left running.
    """

    def __init__(self, address: str | None) -> None:
        with _Session.lock:
            if _Session.current is None:
                _Session.current = _Session(address)
            elif address not in (None, _Session.current.address):
                raise ClusterError(f"cannot join {address}: this process already uses another Ray")
            self._session = _Session.current
            self._session.claims.add(self)

    def wait(self, watcher: Watcher) -> None:
        """Returns once Ray can be used."""
        while True:
            with contextlib.suppress(TimeoutError):
                return self._session.ready.result(POLL_SECONDS)
            watcher.check()

    def close(self) -> None:
        with _Session.lock:
            self._session.claims.discard(self)
            if not self._session.claims:
                self._session.end()


class _Session:
    """Ray's processes die with the thread that started them, so they get a thread that outlives them."""

    lock = threading.RLock()
    current: "_Session | None" = None

    def __init__(self, address: str | None) -> None:
        self.address = address
        self.claims: set[Connection] = set()
        self.ready: Future[None] = Future()
        self._ending: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._hold, name="pregel-ray", daemon=True)
        self._thread.start()

    def end(self) -> None:
        atexit.unregister(self.end)
        self._ending.put(None)
        self._thread.join()
        if _Session.current is self:
            _Session.current = None

    def _hold(self) -> None:
        try:
            with _joined(self.address) if self.address else _private():
                atexit.register(self.end)  # after Ray's own handler was registered, so it runs first
                self.ready.set_result(None)
                self._ending.get()
                for give_back in before_leaving if _already_running() else ():
                    give_back()
        except Exception as error:
            if self.ready.done():
                raise
            what = f"join Ray at {self.address}" if self.address else "start Ray"
            self.ready.set_exception(ClusterError(f"cannot {what}: {error}".splitlines()[0]))
            _Session.current = None


def _already_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    if _already_running():
        yield
        return
    import ray

    if address != "auto":
        host, _, port = address.rpartition(":")
        if not port.isdigit() or "//" in host:
            raise ValueError("give the head node as HOST:PORT, or auto")
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()  # Ray retries for minutes
    _init(address=address)
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def _private() -> Iterator[None]:
    if _already_running():
        yield
        return
    with keeping_to_loopback():
        folder = _socket_folder()
        try:
            _init(
                address="local",
                num_cpus=local_cpus(),
                num_gpus=0,
                include_dashboard=False,
                _temp_dir=str(folder),
            )
            with _undertaker():
                yield
        finally:
            _stop_private()
            shutil.rmtree(folder, ignore_errors=True)


def _init(**options: Any) -> None:
    """Ray would report each dead worker on standard output, which belongs to the user's results."""
    import ray
    from ray._private import worker

    listener, worker.listen_error_messages = worker.listen_error_messages, lambda *_: None
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
    finally:
        worker.listen_error_messages = listener


def _socket_folder() -> Path:
    """Ray's temporary folder, short enough to hold sockets. Those of killed processes are cleared."""
    for stale in Path("/tmp").glob(f"pregel-{os.getuid()}-*-*"):
        owner = stale.name.split("-")[2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(stale, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"pregel-{os.getuid()}-{os.getpid()}-", dir="/tmp"))


@contextlib.contextmanager
def _undertaker() -> Iterator[None]:
    """Ends Ray's agents if this process is killed. They would linger, to report to a Ray that is gone."""
    pids = [str(process.pid) for process in _private_processes()]
    command = [sys.executable, "-P", "-c", _UNDERTAKER, *pids]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as undertaker:
        try:
            yield
        finally:
            undertaker.kill()


def _private_processes() -> list[psutil.Process]:
    from ray._private import worker

    live: list[tuple[str, Any]] = worker._global_node.live_processes() if worker._global_node else []
    processes = [psutil.Process(process.pid) for _, process in live]
    return processes + [child for process in processes for child in process.children(recursive=True)]


def _stop_private() -> None:
    """Ends every process of the private Ray. They hold nothing to save, so none is asked politely."""
    import ray
    from ray._private import worker

    node = worker._global_node
    if node is None:
        return
    processes = _private_processes()
    kill = node.kill_all_processes
    node.kill_all_processes = lambda **_: kill(check_alive=False, allow_graceful=False, wait=True)
    ray.shutdown()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
