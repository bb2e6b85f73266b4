"""Starts or joins Ray. Every use of Ray's private names is here, and tests fail if one of them moves."""

import contextlib
import functools
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

PRIVATE_RAY = "2.61"  # Starting a Ray takes private names that were checked in this version alone.

_QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, this binds Ray to loopback on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # That handler would report SIGTERM as a crash.
    "RAY_AUTH_MODE": "token",
    # Ray reads the token once, so a process keeps the same one for life.
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
}

# Ray records every call for its dashboard. There is none here, and recording would slow each superstep.
_UNRECORDED = {"task_events_report_interval_ms": 0, "event_stats": False, "enable_metrics_collection": False}

_REAPER = """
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


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    import ray

    if address != "auto":
        host, _, port = address.rpartition(":")
        if not port.isdigit() or "//" in host:
            raise ValueError("give the head node as HOST:PORT, or auto")
        # Ray itself would retry a wrong address for minutes.
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    _init(address=address)
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def private(cpus: int) -> Iterator[None]:
    """A Ray of this process's own, which ends with it."""
    if not (version := metadata.version("ray")).startswith(f"{PRIVATE_RAY}."):
        raise ValueError(
            f"a Ray of pregel's own must be version {PRIVATE_RAY}, and {version} is installed: install that, "
            "or set ray_address to join a cluster"
        )
    with keeping_to_loopback():
        from ray._private import node, services

        folder = _socket_folder()
        eager = functools.partial(_once_registered, services.get_node)
        try:
            with (
                _replaced(services, "get_node", eager),
                _replaced(node.Node, "start_log_monitor", lambda *_: None),
            ):
                _init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=0,
                    include_dashboard=False,
                    _temp_dir=str(folder),
                    _system_config=_UNRECORDED,
                )
            with _reaper():
                yield
        finally:
            _stop_private()
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def before_shutdown(callback: Callable[[], None]) -> Iterator[None]:
    """While this is open, `ray.shutdown()` begins with the callback, whoever calls it."""
    from ray._private import worker

    disconnect: Callable[..., None] = worker.disconnect

    def call_back_and_disconnect(*arguments: Any, **keywords: Any) -> None:
        try:
            callback()
        finally:
            disconnect(*arguments, **keywords)

    with _replaced(worker, "disconnect", call_back_and_disconnect):
        yield


def free_resources_by_node() -> dict[str, dict[str, float]]:
    from ray._private import state

    return dict(state.available_resources_per_node())


def error_log() -> Path | None:
    """In a worker, the file to which Ray sends the process's standard error, if it keeps one."""
    from ray._private import worker

    path = worker.global_worker.get_err_file_path()
    return Path(path) if path else None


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

    for replacement in (
        # Ray sets this on import, which may have come before the variables above were set.
        (ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage statistics off, this server probes cloud metadata addresses.
        (node.Node, "start_api_server", lambda *_, **__: None),
        # This is the autoscaler, which would have nothing to scale.
        (node.Node, "start_monitor", lambda *_: None),
    ):
        undo.enter_context(_replaced(*replacement))
    return undo


@contextlib.contextmanager
def _replaced(owner: object, name: str, replacement: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _init(**options: Any) -> None:
    """Connects without Ray's error listener, which would report dead workers on standard output."""
    import ray
    from ray._private import worker

    with _replaced(worker, "listen_error_messages", lambda *_: None):
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)


def _once_registered(get_node: Callable[[str, str], Any], address: str, id: str) -> Any:
    """Waits for the new node to register, which Ray itself checks only once a second."""
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    client, deadline = GcsClient(address=address), time.monotonic() + 10
    while not client.get_all_node_info() and time.monotonic() < deadline:
        time.sleep(0.02)
    return get_node(address, id)


def _socket_folder() -> Path:
    """Ray's temporary folder, short enough to hold sockets. Those of killed processes are cleared."""
    for stale in Path("/tmp").glob(f"pregel-{os.getuid()}-*-*"):
        owner = stale.name.split("-")[2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(stale, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"pregel-{os.getuid()}-{os.getpid()}-", dir="/tmp"))


@contextlib.contextmanager
def _reaper() -> Iterator[None]:
    """Ends Ray's agents if this process is killed. They would linger, to report to a Ray that is gone."""
    pids = [str(process.pid) for process in _private_processes()]
    command = [sys.executable, "-P", "-c", _REAPER, *pids]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as reaper:
        try:
            yield
        finally:
            reaper.kill()


def _private_processes() -> list[psutil.Process]:
    from ray._private import worker

    live: list[tuple[str, Any]] = worker._global_node.live_processes() if worker._global_node else []
    processes = [psutil.Process(process.pid) for _, process in live]
    return processes + [child for process in processes for child in process.children(recursive=True)]


def _stop_private() -> None:
    """Ends every process of the private Ray. They hold nothing to save, so they are killed at once."""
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
