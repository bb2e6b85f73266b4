"""Algorithms in steps give networkx's answers, with the same bits however they are run."""

import math

import networkx as nx
import pytest

from pregel.engine.plan import Suspended
from tests.engine.running import Run, observed, run, store
from tests.steps import programs

pytestmark = pytest.mark.slow

EVERY = [programs.StrongComponents(), programs.Distances(), programs.Components(), programs.IndependentSet()]
each_one = pytest.mark.parametrize("program", EVERY, ids=lambda program: type(program).__name__)


def test_where_leaves_vertices_out_and_finish_does_not_outlast_a_step(graph, network):
    least = {key: min(part) for part in nx.strongly_connected_components(network) for key in part}
    assert run(graph, programs.StrongComponents()).rows == least


def test_start_arguments_priorities_and_the_fold_over_a_whole_step(graph, network):
    done = run(graph, programs.Distances())
    first, second = (nx.single_source_dijkstra_path_length(network, source) for source in (0, 7))
    assert done.table.column_names == ["vertex", "distance", "trail", "reach_farthest", "reach_offers"]
    assert done.rows == {
        key: (
            math.inf,
            [2 * first.get(key, math.inf), 2 * (second.get(key, math.inf) + 3.5)],
            1.5,
            len(second),
        )
        for key in network
    }
    assert done.outcome.summary == {
        "reached": [len(first), len(second)],
        "farthest": max(second.values()) + 3.5,
    }
    assert (done.outcome.converged, done.outcome.warnings) == (True, ["that was all"])


def test_unions_take_effect_at_the_barrier_and_last(graph, network):
    joined, least, changes = nx.empty_graph(network), dict.fromkeys(network, 0), dict.fromkeys(network, 0)
    for superstep in range(5):
        now = {key: min(part) for part in nx.connected_components(joined) for key in part}
        if superstep < 4:
            changes, least = {key: changes[key] + (now[key] != least[key]) for key in network}, now
            joined.add_edges_from(edge for edge in network.edges if sum(edge) % 4 == superstep)
    done = run(graph, programs.Components())
    assert done.rows == {key: 1000 * changes[now[key]] + now[key] for key in network}
    assert done.outcome.summary == {"run": {"vertices": 120, "supersteps": 4, "converged": False}}


def test_draws_depend_on_the_seed_and_the_key_and_not_on_other_vertices(graph, network, tmp_path):
    rows, simple = run(graph, programs.IndependentSet()).rows, nx.Graph(network)
    chosen = {key for key, (_, is_chosen, _) in rows.items() if is_chosen}
    assert nx.is_dominating_set(simple, chosen)
    assert not simple.subgraph(chosen).edges
    lots = {lot for *_, lot in rows.values()}
    assert len(lots) == 120
    assert 0 <= min(lots) < 0.1 < 0.9 < max(lots) < 1
    assert not lots & {lot for *_, lot in run(graph, programs.IndependentSet(seed=1)).rows.values()}
    grown = run(store(tmp_path, nx.DiGraph([*network.edges, (-2, -1)])), programs.IndependentSet()).rows
    assert all(grown[key] == rows[key] for key in simple if simple.degree(key))


@each_one
def test_threads_workers_and_plain_python_change_no_bit(graph, program):
    alone = observed(run(graph, program, workers=1, threads=1))
    for workers, threads in (1, 3), (2, 2), (4, 1):
        assert observed(run(graph, program, workers=workers, threads=threads)) == alone
    assert observed(Run(graph, program, compiled=False).go()) == alone


def stop(_):
    raise Suspended


def check_resuming(graph, program, whole, folder, barriers):
    """Stops a job after each of its first barriers, and resumes it on another number of workers."""
    for superstep in range(barriers):
        job = Run(graph, program, folder=folder, workers=superstep % 3 + 1, checkpoint_every=1)
        job.at = {superstep: stop}
        with pytest.raises(Suspended):
            job.go()
        assert (job.resumed_from or 0, job.records[0][:4]) == (superstep, whole.records[superstep][:4])
    last = run(graph, program, folder=folder, workers=2)
    assert (last.table, last.outcome[:3]) == (whole.table, whole.outcome[:3])
    assert last.outcome.warnings == whole.outcome.warnings


@each_one
def test_resuming_at_every_barrier_on_other_workers_changes_no_bit(graph, program, tmp_path):
    whole = Run(graph, program).go()
    check_resuming(graph, program, whole, tmp_path, min(whole.outcome.supersteps, 30))


def test_max_supersteps_ends_the_job_inside_a_step(graph):
    done = run(graph, programs.StrongComponents(), max_supersteps=3)
    assert (done.outcome.supersteps, done.outcome.converged, len(done.records)) == (3, False, 3)
