"""`match` and `cycles` beside DuckDB's self-joins, and what `limit` and the size of an answer cost.

pregel is timed as the whole call on a stored graph. DuckDB has as many threads, and its tables in memory
with the narrowest types that fit. Each side does the work once before it is timed.
"""

import contextlib
import functools
import itertools
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from benchmarks import graphs
from benchmarks import pattern_queries as queries
from benchmarks.measuring import Sampler, cached, cached_graph, read_edges
from benchmarks.racing import Bench, Sizes, Times, timed
from benchmarks.session import Session

FULL_SCALE, PAYMENTS = 22, 2_000_000  # Each scale below the full one halves the payments.
TINY_PAYMENTS = 2000
CLIQUES_SMALLER = 5  # scales below the full graph
FAN = "(a)-[x]->(b), (a)-[y]->(c)"
COLUMNS = ["a", "b", "c", "x.amount", "y.day"]


def payments(count: int, seed: int = 1) -> pa.Table:
    """Ten payments an account. A few accounts are busy, as shops are, and two may pay each other often."""
    random, accounts = np.random.default_rng(seed), count // 10
    source, target = (
        random.permutation(accounts)[(accounts * random.random(count) ** 2).astype(int)] for _ in range(2)
    )
    day, amount = random.integers(queries.DAYS, size=count), random.integers(1, 5000, count)
    narrow = {"day": day.astype(np.int16), "amount": amount.astype(np.int16)}
    return pa.table({"source": source, "target": target, **narrow})


def checksum(rows: Any) -> Any:
    """The number of rows of integers, and a sum of their hashes, which does not depend on their order."""
    with duckdb.connect() as database:
        cells = ", ".join(f"#{place + 1}::BIGINT" for place in range(len(rows.schema)))
        return database.from_arrow(rows).aggregate(f"count(*), sum(hash({cells}))").fetchall()[0]


def _warm_race(
    bench: Bench, contenders: Mapping[str, Callable[[], float]], variants: Collection[str] = ()
) -> dict[str, Times]:
    for contender in contenders.values():
        contender()
    return bench.race(contenders, variants)


class Subject:
    """One graph, stored and loaded into DuckDB."""

    def __init__(self, session: Session, file: Path, load: str, **options: Any) -> None:
        self.session, self._file, self._load = session, file, load
        self.name = session.ingested(file, **options)
        self.edges = pq.read_metadata(file).num_rows

    @contextlib.contextmanager
    def database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with duckdb.connect(config={"threads": self.session.threads}) as database:
            for name, value in queries.SETTINGS.items():
                database.execute(f"SET {name} = ?", [value])
            yield database.execute(self._load, [str(self._file)])

    @contextlib.contextmanager
    def matched(self, pattern: str, **options: Any) -> Iterator[tuple[float, Any]]:
        """The seconds of one call, and its result, which is deleted afterwards."""
        client = self.session.client
        seconds, result = timed(lambda: client.match(self.name, pattern, **options))
        yield seconds, result
        client.delete_job(result.job)


def _payments(bench: Bench, session: Session, count: int | None = None) -> Subject:
    count = count or max(int(PAYMENTS * 2.0 ** (bench.scale - FULL_SCALE)), TINY_PAYMENTS)
    file = cached(
        f"payments-{count}.parquet", lambda path: pq.write_table(payments(count), path), bench.cache
    )
    load = """
        CREATE TABLE pay AS SELECT source::INTEGER AS source, target::INTEGER AS target, day, amount
        FROM read_parquet(?) ORDER BY source, day"""
    return Subject(session, file, load, edge_columns=["day", "amount"], repeats="keep")


def _links(
    bench: Bench, session: Session, make: Callable[[int], graphs.Edges], scale: int, **options: Any
) -> Subject:
    load = """
        CREATE TABLE link AS
        SELECT source::INTEGER AS source, target::INTEGER AS target FROM read_parquet(?)"""
    return Subject(session, cached_graph(make, scale, bench.cache), load, **options)


def _rings(length: int, bench: Bench, session: Session) -> None:
    subject, client, answers = _payments(bench, session), session.client, set()
    pattern = "".join(f"({name})-[p{step}]->" for step, name in enumerate(ascii_lowercase[:length])) + "(a)"
    in_order = " AND ".join(f"p{step - 1}.day < p{step}.day" for step in range(1, length))

    def by_match() -> float:
        with subject.matched(pattern, where=in_order) as (seconds, result):
            answers.add(checksum(result.to_arrow()))
        return seconds

    def by_cycles() -> float:
        search = functools.partial(client.run, "cycles", min_length=length, max_length=length, time="day")
        seconds, result = timed(lambda: search(subject.name))
        assert result.job.compiled
        lists = result.tables["cycles"]["vertices"]
        answers.add(checksum(pa.table({str(step): pc.list_element(lists, step) for step in range(length)})))
        client.delete_job(result.job)
        return seconds

    def by_joins() -> float:
        seconds, rows = timed(lambda: database.sql(queries.rings(length)).to_arrow_table())
        answers.add(checksum(rows))
        return seconds

    with subject.database() as database:
        times = _warm_race(bench, {"match": by_match, "cycles": by_cycles, "DuckDB": by_joins})
    [(count, _)] = answers
    for way in "match", "cycles":
        work = f"{count:,} rings of {length} in time order among {subject.edges:,} payments, by `{way}`"
        bench.compare(work, times[way], "DuckDB", times["DuckDB"], 3)


def _cliques(size: int, title: str, query: str, bench: Bench, session: Session) -> None:
    scale, names, answers = bench.scale - CLIQUES_SMALLER, ascii_lowercase[:size], set()
    subject = _links(bench, session, graphs.simple_kronecker, scale, undirected=True)
    pattern = ", ".join(f"({one})-({other})" for one, other in itertools.combinations(names, 2))
    in_order = " AND ".join(f"{one} < {other}" for one, other in itertools.pairwise(names))

    def ours() -> float:
        with subject.matched(pattern, where=in_order, count=True) as (seconds, result):
            answers.add(len(result))
        return seconds

    def theirs() -> float:
        seconds, [(count,)] = timed(lambda: database.execute(query).fetchall())
        answers.add(count)
        return seconds

    with subject.database() as database:
        times = _warm_race(bench, {"pregel": ours, "DuckDB": theirs})
    [count] = answers
    work = f"Counting {count:,} {title} on Kronecker {scale}"
    bench.compare(work, times["pregel"], "DuckDB", times["DuckDB"], 10)


def _write_parquet(database: duckdb.DuckDBPyConnection, query: str, folder: Path) -> None:
    """Compression, dictionaries, one file for all threads, and DuckDB's own format were all slower."""
    options = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, PER_THREAD_OUTPUT"
    database.execute(f"COPY ({query}) TO ? ({options})", [str(folder)])


def _write_arrow(database: duckdb.DuckDBPyConnection, query: str, folder: Path) -> None:
    batches = database.sql(query).to_arrow_reader(1 << 17)
    with pa.ipc.new_file(folder / "rows.arrow", batches.schema) as writer:
        for batch in batches:
            writer.write(batch)


def _sync(folder: Path) -> None:
    for path in *folder.iterdir(), folder:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _written(title: str, pattern: str, where: str, query: str, bench: Bench, session: Session) -> None:
    subject, answers = _payments(bench, session), set()

    def ours() -> float:
        with subject.matched(pattern, where=where, select=COLUMNS) as (seconds, result):
            answers.add(checksum(result.to_arrow()))
        return seconds

    def theirs(write: Callable[[duckdb.DuckDBPyConnection, str, Path], None], format: str) -> float:
        with tempfile.TemporaryDirectory(dir=bench.cache) as folder:
            writing, _ = timed(lambda: write(database, query, Path(folder)))
            syncing, _ = timed(lambda: _sync(Path(folder)))
            answers.add(checksum(ds.dataset(folder, format=format).to_table()))
        return writing + syncing

    rivals = {
        "DuckDB, to Parquet": functools.partial(theirs, _write_parquet, "parquet"),
        "DuckDB, to Arrow": functools.partial(theirs, _write_arrow, "arrow"),
    }
    with subject.database() as database:
        times = _warm_race(bench, {"pregel": ours, **rivals}, rivals)
    [(count, _)] = answers
    best = min(rivals, key=lambda name: times[name].median)
    bench.compare(f"{title}, {count:,} rows written", times["pregel"], best, times[best], 1)


def _first_pairs(bench: Bench, session: Session) -> None:
    subject, pattern = _links(bench, session, graphs.kronecker, bench.scale), "(a)->(b)->(a)"
    sources, targets = read_edges(cached_graph(graphs.kronecker, bench.scale, bench.cache))
    mutual = np.intersect1d(sources << 32 | targets, targets << 32 | sources, assume_unique=True)

    def search(limit: int | None) -> float:
        with subject.matched(pattern, limit=limit) as (seconds, result):
            first, second = (column.to_numpy() for column in result.to_arrow())
        found = first.astype(np.int64) << 32 | second
        assert len(found) == len(np.intersect1d(found, mutual)) == (limit or len(mutual))
        return seconds

    times = _warm_race(bench, {"ten": lambda: search(10), "all": lambda: search(None)})
    work = f"The first ten of `{pattern}` among {subject.edges:,} edges"
    bench.compare(work, times["ten"], f"all {len(mutual):,}", times["all"], 10)


def _first_rings(bench: Bench, session: Session) -> None:
    """Writing all the rings would take many gigabytes, so they are only counted, which is faster.

    The ten rows are checked against the edges. No peer checks the count, as it would take too long.
    """
    subject, pattern = _links(bench, session, graphs.kronecker, bench.scale), "(a)->(b)->(c)->(a)"
    search, counts = functools.partial(subject.matched, pattern, where="a < b AND a < c"), set()
    sources, targets = read_edges(cached_graph(graphs.kronecker, bench.scale, bench.cache))
    edges = sources << 32 | targets  # They are sorted.

    def first_ten() -> float:
        with search(limit=10) as (seconds, result):
            rings = np.column_stack([column.to_numpy() for column in result.to_arrow()]).astype(np.int64)
        steps = rings << 32 | np.roll(rings, -1, axis=1)
        assert len(np.unique(rings, axis=0)) == 10
        assert not rings.argmin(axis=1).any()
        assert np.array_equal(edges[edges.searchsorted(steps)], steps)
        return seconds

    def count_all() -> float:
        with search(count=True) as (seconds, result):
            counts.add(len(result))
        return seconds

    first_ten()  # This warms the search for both.
    times = bench.race({"ten": first_ten, "all": count_all})
    [count] = counts
    work = f"The first ten of `{pattern}` among {subject.edges:,} edges"
    bench.compare(work, times["ten"], f"counting all {count:,}", times["all"], 10)


def _memory(bench: Bench, session: Session) -> None:
    """Each answer gets new workers, so that it inherits no memory that an allocator has kept."""
    subject, peaks, rows = _payments(bench, session), [], []
    tiny = _payments(bench, session, TINY_PAYMENTS)  # A search of it loads the workers' code.
    for days in 0, 20, queries.DAYS:
        with subject.database() as database:
            [(count,)] = database.execute(queries.count_of_fans(days)).fetchall()
        session.close()
        search = functools.partial(
            session.client.match,
            pattern=FAN,
            where=f"y.day BETWEEN x.day - {days} AND x.day + {days}",
            select=COLUMNS,
        )
        session.client.delete_job(search(tiny.name).job)
        with Sampler(pss=False) as sampler:
            result = search(subject.name)
        assert len(result) == count
        session.client.delete_job(result.job)
        peaks.append((count, Sizes([sampler.above_idle.private])))
        rows.append((f"{count:,}", Sizes([sampler.idle.private]), peaks[-1][1]))
    bench.table(["Fans written", "Private memory of all processes when idle", "Peak above that"], rows)

    # The smallest answer may not even fill the buffers, so the target is for the two larger ones.
    (fewer, base), (more, peak) = peaks[-2:]
    bench.compare(f"Peak memory above idle, {more:,} rows written", peak, f"{fewer:,} rows", base, 0.9)


ROWS: dict[str, Callable[[Bench, Session], None]] = {
    **{f"rings-{length}": functools.partial(_rings, length) for length in (3, 4, 5)},
    "triangles": functools.partial(_cliques, 3, "triangles", queries.triangles()),
    "4-cliques": functools.partial(_cliques, 4, "4-cliques", queries.four_cliques()),
    "path": functools.partial(
        _written,
        "Open paths in time order",
        "(a)-[x]->(b)-[y]->(c)",
        "x.amount >= 100 AND x.day < y.day",
        queries.OPEN_PATH,
    ),
    "fan": functools.partial(
        _written,
        f"Fans within {queries.WINDOW} days",
        FAN,
        f"x.amount >= 100 AND x.day < y.day AND y.day <= x.day + {queries.WINDOW}",
        queries.FAN,
    ),
    "first-pairs": _first_pairs,
    "first-rings": _first_rings,
    "memory": _memory,
}


def run(bench: Bench, session: Session) -> None:
    for name, row in ROWS.items():
        if not bench.algorithms or name in bench.algorithms:
            row(bench, session)
