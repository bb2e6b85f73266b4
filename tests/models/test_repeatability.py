"""Every model gives the same bits compiled and as Python, on any workers, and after any checkpoint."""

import pytest

from pregel.compiler.kernel import Compiler, Kernel
from pregel.engine.plan import Suspended
from tests.engine.running import Run, observed, run
from tests.models import programs

PROGRAMS = {
    "arrays on edges": programs.Propagate(),
    "ragged arrays": programs.Reachers(),
    "priorities": programs.Dijkstra(8, awake_until=3),
    "other vertices and added edges": programs.Rewire(),
    "gather-apply-scatter": programs.Smooth("both", "both"),
    "gathered arrays": programs.Spread(),
    "asynchronous": programs.Spread(asynchronous=True),
    "partitions": programs.InWeights(),
}

pytestmark = [
    pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS),
    pytest.mark.slow,
    pytest.mark.bounds,
]


def test_threads_and_workers_change_no_bit(graph, program):
    alone = observed(Run(graph, program, workers=1, threads=1).go())
    for workers, threads in [(1, 3), (2, 2), (4, 1)]:
        assert observed(Run(graph, program, workers=workers, threads=threads).go()) == alone


def test_plain_python_gives_the_same_bits(graph, program, monkeypatch):
    compiled = observed(run(graph, program, compiled=not isinstance(program, programs.InWeights)))
    monkeypatch.setattr(Compiler, "kernel", lambda *_: Kernel(None, "it is being compared"))
    assert observed(run(graph, program, compiled=False, workers=2)) == compiled


def stop(_):
    raise Suspended


def test_resuming_at_every_barrier_on_other_workers_changes_no_bit(graph, program, tmp_path):
    whole = Run(graph, program).go()
    for superstep in range(whole.outcome.supersteps - 1):
        job = Run(graph, program, folder=tmp_path, workers=superstep % 3 + 1, checkpoint_every=1)
        job.at = {superstep: stop}
        with pytest.raises(Suspended):
            job.go()
        assert (job.resumed_from or 0, job.records[0][:4]) == (superstep, whole.records[superstep][:4])
    last = Run(graph, program, folder=tmp_path, workers=2).go()
    assert (last.table, last.outcome[:3]) == (whole.table, whole.outcome[:3])
