"""The records of one home, in SQLite, shared by all the processes that use it."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from pregel import storage
from pregel.errors import DamagedData, NewerFormat, PregelError, UnknownGraph, UnknownJob, did_you_mean
from pregel.jobs import disk_space
from pregel.schema.mentions import command
from pregel.schema.records import INGEST, Graph, Job, Model, Page, Superstep

FORMAT = 1
BUSY_SECONDS = 60

_SET_ASIDE = "nobody"  # This stands for the owner of the jobs of a client that was closed.
_ACTIVE = "status IN ('queued', 'running')"
_UNFINISHED = "status IN ('queued', 'running', 'interrupted')"
_TEMPORARY = "json_extract(record, '$.temporary') IS 1"
_SCHEMA = (
    "CREATE TABLE graphs (n INTEGER PRIMARY KEY, id TEXT UNIQUE, name TEXT UNIQUE, record TEXT)",
    """CREATE TABLE jobs (
        n INTEGER PRIMARY KEY, id TEXT UNIQUE, status TEXT, algorithm TEXT, graph_id TEXT, owner TEXT,
        cancelling INTEGER DEFAULT 0, idempotency_key TEXT UNIQUE, fingerprint TEXT,
        request TEXT, record TEXT)""",
    "CREATE INDEX jobs_by_status ON jobs (status, owner)",
    """CREATE TABLE supersteps (
        job TEXT REFERENCES jobs (id) ON DELETE CASCADE, n INTEGER, record TEXT, PRIMARY KEY (job, n))""",
    f"PRAGMA user_version = {FORMAT}",
)


class Idempotency(NamedTuple):
    key: str
    fingerprint: str  # This is a hash of the request that came with the key.


class JobStore:
    """The first transaction makes the file. Until then the store reads as empty."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextlib.contextmanager
    def writing(self, durable: bool = True) -> Iterator[None]:
        """A transaction. It shuts out every other writer, so it also guards the home's folders."""
        disk_space.free_reserve_if_full(self.file.parent)
        with self._connected() as connection:
            if not storage.is_disposable(self.file):
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def graphs(self, offset: int, limit: int) -> Page[Graph]:
        return self._page(Graph, "graphs", "n DESC", offset, limit)

    def find_graph(self, name: str) -> Graph | None:
        return next(iter(self._records(Graph, "graphs WHERE name = ?", _encodable(name))), None)

    def graph(self, name: str | None) -> Graph:
        """The graph of this name, or else the newest."""
        found = next(iter(self.graphs(0, 1).items), None) if name is None else self.find_graph(name)
        if found:
            return found
        names = self._column("SELECT name FROM graphs ORDER BY n DESC")
        if not names:
            missing = "there is no graph yet" if name is None else f"no graph is named {name!r}"
            raise UnknownGraph(f"{missing}: make one with {command('ingest')}")
        hint = did_you_mean(name or "", names, f"{command('graphs')} lists them", repr)
        raise UnknownGraph(f"no graph is named {name!r}: {hint}")

    def put_graph(self, graph: Graph) -> None:
        statement = "INSERT OR REPLACE INTO graphs (id, name, record) VALUES (?, ?, ?)"
        self._execute(statement, graph.id, graph.name, graph.model_dump_json())

    def remove_graph(self, id: str) -> None:
        self._execute("DELETE FROM graphs WHERE id = ?", id)

    def graph_ids(self) -> list[str]:
        return self._column("SELECT id FROM graphs ORDER BY n")

    def needed_graphs(self) -> set[str]:
        """Ids of the versions that have a name, or a job that may still read them."""
        return set(self._column(f"SELECT id FROM graphs UNION SELECT graph_id FROM jobs WHERE {_UNFINISHED}"))

    def jobs(self, offset: int, limit: int) -> Page[Job]:
        """Newest first, without the temporary ones."""
        return self._page(Job, f"jobs WHERE NOT {_TEMPORARY}", "n DESC", offset, limit)

    def owners_of_temporary_jobs(self) -> dict[str, str]:
        """By the id of the job."""
        return dict(self._execute(f"SELECT id, owner FROM jobs WHERE {_TEMPORARY}"))

    def job(self, id: str) -> Job:
        for job in self._records(Job, "jobs WHERE id = ?", _encodable(id)):
            return job
        raise UnknownJob(f"no job has the id {id!r}: {command('jobs')} lists them")

    def add_job(self, job: Job, request: dict[str, Any], owner: str, idempotency: Idempotency | None) -> None:
        statement = "INSERT INTO jobs (id, request, owner, idempotency_key, fingerprint) VALUES (?,?,?,?,?)"
        self._execute(statement, job.id, json.dumps(request), owner, *(idempotency or (None, None)))
        self.update_job(job)

    def update_job(self, job: Job) -> None:
        job.waiting_for = job.waiting_for if job.status == "queued" else None
        statement = "UPDATE jobs SET status = ?, algorithm = ?, graph_id = ?, record = ? WHERE id = ?"
        self._execute(statement, job.status, job.algorithm, job.graph_id, job.model_dump_json(), job.id)

    def note_waiting(self, causes: dict[str, str]) -> None:
        """Says what each of these jobs waits for, unless it has left the queue in the meantime."""
        statement = (
            "UPDATE jobs SET record = json_set(record, '$.waiting_for', ?) WHERE id = ? AND status = 'queued'"
        )
        for id, cause in causes.items():
            self._execute(statement, cause, id)

    def reassign(self, id: str, request: dict[str, Any], owner: str) -> None:
        self._execute("UPDATE jobs SET request = ?, owner = ? WHERE id = ?", json.dumps(request), owner, id)

    def remove_job(self, id: str) -> None:
        self._execute("DELETE FROM jobs WHERE id = ?", id)

    def request(self, id: str) -> dict[str, Any]:
        """What it takes, beside the record, to run the job again."""
        return dict(json.loads(self._column("SELECT request FROM jobs WHERE id = ?", id)[0]))

    def submitted_with(self, key: str) -> tuple[str, str] | None:
        """The id and the fingerprint of the job that took this idempotency key."""
        return next(
            iter(self._execute("SELECT id, fingerprint FROM jobs WHERE idempotency_key = ?", key)), None
        )

    def ask_to_cancel(self, id: str) -> None:
        self._execute("UPDATE jobs SET cancelling = 1 WHERE id = ?", id)

    def cancelling(self, id: str) -> bool:
        """Whether someone has asked to cancel the job, or has done so and deleted it."""
        return self._column("SELECT cancelling FROM jobs WHERE id = ?", id) != [0]

    def queued(self, owner: str) -> int:
        return int(self._column("SELECT count(*) FROM jobs WHERE status = 'queued' AND owner = ?", owner)[0])

    def job_counts(self) -> dict[str, int]:
        return dict(self._execute("SELECT status, count(*) FROM jobs GROUP BY status"))

    def active_owners(self) -> list[str]:
        return self._column(f"SELECT DISTINCT owner FROM jobs WHERE {_ACTIVE}")

    def active_jobs(self, owner: str) -> list[Job]:
        return self._records(Job, f"jobs WHERE {_ACTIVE} AND owner = ?", owner)

    def unfinished_jobs(self) -> list[Job]:
        return self._records(Job, f"jobs WHERE {_UNFINISHED} ORDER BY n")

    def interrupted_jobs(self, set_aside: bool = True) -> list[Job]:
        """Oldest first. Without `set_aside`, those that a client left on purpose are left out."""
        rows = "jobs WHERE status = 'interrupted' AND (? OR owner != ?) ORDER BY n"
        return self._records(Job, rows, set_aside, _SET_ASIDE)

    def set_aside(self, owner: str) -> None:
        self._execute(f"UPDATE jobs SET owner = ? WHERE {_UNFINISHED} AND owner = ?", _SET_ASIDE, owner)

    def needed_jobs(self) -> set[str]:
        """Ids of the jobs that have a result or may still end well. One that made a graph keeps no files."""
        runs_program = f"algorithm != '{INGEST}' AND json_extract(record, '$.operation') IS NOT 1"
        with_result = f"status = 'succeeded' AND {runs_program}"
        return set(self._column(f"SELECT id FROM jobs WHERE {with_result} OR {_UNFINISHED}"))

    def supersteps(self, id: str, offset: int, limit: int) -> Page[Superstep]:
        return self._page(Superstep, "supersteps WHERE job = ?", "n", offset, limit, id)

    def add_supersteps(self, id: str, records: Iterable[dict[str, Any]]) -> None:
        """Each has the fields of a `Superstep`. They come by the thousand, so they are checked on reading."""
        rows = [(id, record["superstep"], to_json(record, fallback=_number).decode()) for record in records]
        with self._connected() as connection:
            connection.executemany("INSERT OR REPLACE INTO supersteps VALUES (?, ?, ?)", rows)

    def forget_supersteps(self, id: str, first: int) -> None:
        self._execute("DELETE FROM supersteps WHERE job = ? AND n >= ?", id, first)

    def _page(
        self, model: type[Model], rows: str, order: str, offset: int, limit: int, *values: Any
    ) -> Page[Model]:
        items = self._records(model, f"{rows} ORDER BY {order} LIMIT ? OFFSET ?", *values, limit, offset)
        return Page(items=items, total=sum(self._column(f"SELECT count(*) FROM {rows}", *values)))

    def _records(self, model: type[Model], rows: str, *values: Any) -> list[Model]:
        return [
            model.model_validate_json(text) for text in self._column(f"SELECT record FROM {rows}", *values)
        ]

    def _column(self, statement: str, *values: Any) -> list[Any]:
        return [row[0] for row in self._execute(statement, *values)]

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        if self._connection is None and not self.file.exists():
            return []
        with self._connected() as connection:
            return connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_FULL or disk_space.is_full(self.file.parent):
                    raise PregelError(disk_space.full_message(self.file.parent)) from error
                raise PregelError(f"cannot use {self.file}: {error}") from error
            except sqlite3.DatabaseError as error:
                raise DamagedData(
                    f"{self.file} is damaged ({error}): restore it, or use a new home"
                ) from error

    def _connect(self) -> sqlite3.Connection:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PregelError(
                f"cannot use {self.file.parent} as the home folder: {error.strerror}"
            ) from error
        disk_space.free_reserve_if_full(self.file.parent)  # Even a reader makes files beside the records.
        connection = sqlite3.connect(
            self.file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        if storage.is_disposable(self.file):
            connection.execute("PRAGMA synchronous = OFF")
        if _format(connection) == 0:
            # Deleted records then give their disk space back.
            connection.execute("PRAGMA auto_vacuum = FULL")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA if _format(connection) == 0 else ():
                    connection.execute(statement)
        if (found := _format(connection)) > FORMAT:
            raise NewerFormat(
                f"{self.file} has format {found}, and this pregel reads up to {FORMAT}: upgrade pregel"
            )
        # The change of mode does not wait for other processes. It lasts, so one success is enough.
        with contextlib.suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        return connection


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _number(numpy_scalar: Any) -> Any:
    return numpy_scalar.item()


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
