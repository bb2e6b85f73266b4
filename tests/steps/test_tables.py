"""The rows of a `Table` come once each, and in the same order however the job is run."""

import pyarrow as pa
import pytest

from pregel import BadParameter, JobFailed, PartitionProgram, Table, UnknownTable, VertexProgram
from pregel.engine.coordinator import job
from pregel.engine.plan import Suspended
from pregel.engine.results import tables
from pregel.engine.results.stored import open_result
from pregel.program.declaration import declare
from tests.engine.running import Run, run
from tests.steps.table_programs import Hop, Hops, Phases, Stars

pytestmark = pytest.mark.slow

each_one = pytest.mark.parametrize(
    "program", [Hops(), Stars(), Phases(3)], ids=lambda own: type(own).__name__
)


@pytest.fixture(autouse=True)
def _small_logs(_small_thresholds, monkeypatch):
    monkeypatch.setattr(job, "TUNING", job.TUNING._replace(table_words=200))


def tables_of(done):
    result = open_result(done.plan.result)
    return {name: result.table(name).page(0, size) for name, size in done.outcome.tables.items()}


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def stop(_):
    raise Suspended


def test_rows_go_by_superstep_and_can_be_paged(graph, network):
    done = run(graph, Hops())
    rows, table = tuples(tables_of(done)["hops"]), open_result(done.plan.result).table("hops")
    assert sorted(rows) == sorted((superstep, *edge) for superstep in (1, 2, 3) for edge in network.edges)
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    assert [row for first in range(0, 600, 77) for row in tuples(table.page(first, 77))] == rows
    assert not done.plan.checkpoints.exists()
    with pytest.raises(UnknownTable, match="hops"):
        open_result(done.plan.result).table("hop")


@pytest.mark.bounds
def test_a_row_has_the_types_of_an_output(graph, network):
    found = tables_of(run(graph, Stars()))
    assert {key: (sorted(leaves), *rest) for key, leaves, *rest in tuples(found["stars"])} == {
        key: (
            sorted(own),
            sum(own) / len(own) if own else None,
            len(own),
            0.5 if key == 7 else 1,
            [[key], []],
        )
        for key, own in network.adjacency()
    }
    assert [found["stars"][name].type for name in ("whole", "half")] == [pa.int64(), pa.float64()]
    assert (len(found["unused"]), found["unused"].column_names) == (0, found["stars"].column_names)


@pytest.mark.parametrize("program", [Stars(), Phases()], ids=["steps", "gather-apply-scatter"])
def test_steps_and_phases_add_in_turn(graph, network, program):
    rows = tuples(tables_of(run(graph, program))["hops"])
    assert [row[0] for row in rows] == [turn for turn in range(3) for _ in network]
    assert sorted(rows) == [(turn, key, None) for turn in range(3) for key in sorted(network)]


@each_one
def test_threads_workers_logs_and_plain_python_change_no_row(graph, program, monkeypatch):
    alone = tables_of(run(graph, program, workers=1, threads=1))
    for workers, threads in (1, 3), (2, 2), (4, 1):
        assert tables_of(run(graph, program, workers=workers, threads=threads)) == alone
    assert tables_of(Run(graph, program, compiled=False).go()) == alone
    monkeypatch.setattr(job, "TUNING", job.TUNING._replace(table_words=1 << 16))
    assert tables_of(run(graph, program, threads=2)) == alone


@each_one
def test_resuming_at_every_barrier_changes_no_row(graph, program, tmp_path):
    whole = run(graph, program)
    for superstep in range(whole.outcome.supersteps - 1):
        stopped = Run(graph, program, folder=tmp_path, workers=superstep % 3 + 1, checkpoint_every=1)
        stopped.at = {superstep: stop}
        with pytest.raises(Suspended):
            stopped.go()
        assert (stopped.resumed_from or 0) == superstep
    assert tables_of(run(graph, program, folder=tmp_path, workers=2)) == tables_of(whole)


@pytest.mark.parametrize("damages", [False, True])
def test_rows_after_the_last_whole_checkpoint_count_once(graph, tmp_path, damages):
    with pytest.raises(Suspended):
        Run(graph, Hops(), folder=tmp_path, workers=2, checkpoint_every=2, at={2: stop}).go()
    for file in (tmp_path / "checkpoints/tables").iterdir() if damages else ():
        file.write_bytes(b"damaged")
    done = run(graph, Hops(), folder=tmp_path)
    assert done.resumed_from == (None if damages else 2)
    assert tables_of(done) == tables_of(run(graph, Hops()))


def test_a_failed_write_fails_the_job_with_its_cause(graph, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tables, "write_buckets", full)
    with pytest.raises(JobFailed, match="No space left"):
        run(graph, Hops(), threads=1)


def test_an_id_of_no_vertex_is_refused(graph):
    with pytest.raises(JobFailed, match=r"the column source of the table hops holds \d+, which is no vertex"):
        run(graph, Hops(shift=1000))


def test_mistakes_in_a_declaration_are_refused(graph):
    class Partitioned(PartitionProgram):
        hops = Table(Hop)

        def compute(self, part, messages): ...

    class Combining(VertexProgram[int, int]):
        hops = Table(Hop)

        def compute(self, vertex, messages): ...

        def combine(self, a, b):
            self.hops.add(Hop(0, a, b))
            return a

    with pytest.raises(BadParameter, match="NamedTuple"):
        Table(int)
    with pytest.raises(BadParameter, match="a PartitionProgram cannot have a Table"):
        declare(Partitioned)
    with pytest.raises(BadParameter, match="combine cannot add to the table hops"):
        run(graph, Combining())
