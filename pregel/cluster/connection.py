"""The process's one connection to Ray, which all its users share."""

import atexit
import contextlib
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from pregel.cluster import startup
from pregel.cluster.gate import POLL_SECONDS, Gate, RayEnded
from pregel.cluster.lease import Lease
from pregel.cluster.placement import EVERY_CPU, Demand, Node, live_nodes
from pregel.cluster.pool import Pool
from pregel.errors import ClusterError
from pregel.process.listener import Listener
from pregel.process.resources import local_cpus

if TYPE_CHECKING:
    from pregel.settings import Settings

T = TypeVar("T")

on_disconnect: list[Callable[[], None]] = []
"""Called when the last connection closes, to free what this process still holds on the cluster."""


class Connection:
    """A claim on the process's Ray. It connects in the background; the last claim to close disconnects.

    A Ray that the caller had started is used as it is, and left running. The connections that are open at
    one time share their warm actors and their CPUs.
    """

    def __init__(self, address: str | None) -> None:
        self._address = address
        self._closed = False
        self._session = _Session.claim(address, self)

    @property
    def is_ready(self) -> bool:
        return self._session.ready.done() and not self._session.ending.locked()

    @property
    def is_private(self) -> bool:
        """Whether this is a Ray of our own, which never has another machine. Call `wait` first."""
        return self._session.is_private

    def wait(self, listener: Listener) -> None:
        """Returns once Ray can be used. If the caller has shut Ray down since, this connects again."""
        with _Session.lock:
            connected_once = self._session.ready.done() and not self._session.ready.exception()
            if connected_once and self._session.ending.locked() and not self._closed:
                self._session = _Session.claim(self._address, self)
        while True:
            with contextlib.suppress(TimeoutError):
                return self._session.ready.result(POLL_SECONDS)
            listener.check()

    def lease(self, cls: type[T], demand: Demand, settings: "Settings", listener: Listener) -> Lease[T]:
        """Leases actors that each hold a `cls()`, and reuses those of earlier leases. Call `wait` first."""
        return self._session.pool.lease(cls, demand, settings, listener)

    def close(self) -> None:
        with _Session.lock:
            self._closed = True
            self._session.claims.discard(self)
            if not self._session.claims:
                self._session.end()


class _Session:
    """One Ray, from the start of our use of it until we leave it or the caller shuts it down."""

    lock = threading.RLock()
    current: "_Session | None" = None  # Ray allows a process one connection.

    @classmethod
    def claim(cls, address: str | None, connection: Connection) -> "_Session":
        with cls.lock:
            if cls.current is None or cls.current.ending.locked():
                cls.current = _Session(address, cls.current._ended if cls.current else None)
            elif address not in (None, cls.current._address):
                raise ClusterError(f"cannot join {address}: this process already uses another Ray")
            cls.current.claims.add(connection)
            return cls.current

    def __init__(self, address: str | None, predecessor: threading.Event | None) -> None:
        self.claims: set[Connection] = set()
        self.ready: Future[None] = Future()
        self.ending = threading.Lock()  # The thread that ends the session takes this and never releases it.
        self.gate = Gate()
        self.pool = Pool(self.gate)
        self.is_private = False
        self._address = address
        self._undo = contextlib.ExitStack()
        self._ended = threading.Event()
        threading.Thread(target=self._hold, args=[predecessor], name="pregel-ray", daemon=True).start()

    def end(self) -> None:
        """Also runs at the start of the caller's own `ray.shutdown()`, while Ray still works."""
        if not self.ending.acquire(blocking=False):
            return
        atexit.unregister(self.end)
        try:
            if self.ready.exception() is None:
                with self._undo, contextlib.closing(self.gate):
                    self.pool.close()
                    for release in on_disconnect:
                        release()
        finally:
            self._ended.set()

    def _hold(self, predecessor: threading.Event | None) -> None:
        """Ray's processes die with the thread that started them, so they get a thread that outlives them."""
        if predecessor:
            predecessor.wait()
        try:
            if not _is_initialized():
                ray = startup.joined(self._address) if self._address else startup.private(local_cpus())
                self._undo.enter_context(ray)
                self.is_private = not self._address
            self._undo.enter_context(startup.before_shutdown(self.end))
        except Exception as error:
            what = f"join Ray at {self._address}" if self._address else "start Ray"
            self.ending.acquire(blocking=False)
            self._ended.set()
            self.ready.set_exception(ClusterError(f"cannot {what}: {error}".splitlines()[0]))
        else:
            atexit.register(self.end)  # Exit handlers run last to first, so this one runs before Ray's own.
            self.ready.set_result(None)
            self._ended.wait()


def ray_is_running() -> bool:
    """Whether this process has a Ray, ours or the caller's, or is starting one. Does not import Ray."""
    return bool(_Session.current and not _Session.current.ending.locked()) or _is_initialized()


def _is_initialized() -> bool:
    is_initialized = getattr(sys.modules.get("ray"), "is_initialized", None)  # An import may be under way.
    return bool(is_initialized and is_initialized())


def _current_session() -> _Session:
    if _Session.current is None:
        raise RayEnded("this process is not connected to Ray")
    return _Session.current


def current_gate() -> Gate:
    return _current_session().gate


def nodes() -> list[Node]:
    """The live nodes that have CPUs. A connection must be open."""
    return live_nodes(current_gate())


def every_cpu(settings: "Settings", listener: Listener) -> contextlib.AbstractContextManager[dict[str, int]]:
    """Reserves all the CPUs that it can get, and says how many it has on each node."""
    return _current_session().pool.reservations.holding(EVERY_CPU, settings, listener)
