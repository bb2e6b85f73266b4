"""A mistake in a program fails its job with the user's line and the vertex, or is refused before it runs."""

import inspect
import re
import types
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest

from pregel import (
    Array,
    BadParameter,
    ClusterError,
    GASProgram,
    JobFailed,
    Max,
    PartitionProgram,
    Sum,
    Sums,
    VertexId,
    VertexProgram,
    on_edge,
    priority,
)
from pregel.engine.coordinator import job
from pregel.program.declaration import declare
from tests.engine.running import Run, run, store

pytestmark = pytest.mark.slow


def line_of(cls, marker):
    lines, first = inspect.getsourcelines(cls)
    return first + next(number for number, line in enumerate(lines) if line.rstrip().endswith(f"# {marker}"))


def fails(graph, program, cause, place, compiled):
    done = Run(graph, program)
    with pytest.raises(JobFailed) as failure:
        done.go()
    line = line_of(type(program), program.mistake)
    assert re.search(rf"at {place}: .*{cause}.*test_mistakes.py, line {line}\b", str(failure.value))
    assert (done.uncompiled is None) == compiled, done.uncompiled


@dataclass(frozen=True)
class AtRunTime(VertexProgram[int, int]):
    mistake: str
    direction: str = "sideways"
    sums = Sums(int)
    arrays = Sum(Array[int])

    @on_edge
    def carry(self, message, edge):
        return message // (edge.source + edge.target != 15 or self.mistake != "on_edge")  # on_edge

    def combine(self, a, b):
        return a + b

    @priority
    def bucket(self, vertex, message):
        return 1 // (vertex.id != 7 or self.mistake != "priority")  # priority

    def compute(self, vertex, messages):
        mistake = self.mistake if vertex.id == 7 and vertex.superstep == 1 else ""
        if mistake == "value_of":
            vertex.value = vertex.value_of(-1)  # value_of
        elif mistake == "edges_of":
            vertex.value = len(vertex.edges_of(91))  # edges_of
        elif mistake == "common_neighbors":
            vertex.value = vertex.common_neighbors(sum(messages) + 100)  # common_neighbors
        elif mistake == "add_edge":
            vertex.add_edge(91)  # add_edge
        elif mistake == "weight":
            vertex.add_edge(1, np.nan)  # weight
        elif mistake == "sums":
            self.sums.add(91, 1)  # sums
        elif mistake == "direction":
            vertex.send_to_neighbors(1, self.direction)  # direction
        elif mistake == "lengths":
            self.arrays.add(np.arange(1))
            self.arrays.add(np.arange(3))  # lengths
        if vertex.superstep == 0 and vertex.id == 8:
            vertex.send_to_neighbors(1)
        vertex.vote_to_halt()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    {
        "value_of": "id -1, which does not exist",
        "edges_of": "id 91, which does not exist",
        "common_neighbors": "id 101, which does not exist",
        "add_edge": "id 91, which does not exist",
        "weight": "finite",
        "sums": "id 91, which does not exist",
        "direction": "direction must be",
        "lengths": "different lengths",
        "priority": "ZeroDivisionError",
    }.items(),
)
def test_a_mistake_in_compiled_code(graph, mistake, cause):
    fails(graph, AtRunTime(mistake), cause, "vertex 7", compiled=True)


def test_a_mistake_in_an_edge_function_that_is_called_at_once(graph):
    fails(graph, AtRunTime("on_edge"), "ZeroDivisionError", "vertex 8", compiled=True)


@dataclass(frozen=True)
class WrongArrays(VertexProgram[Array[int], Array[int]]):
    mistake: str

    def compute(self, vertex, messages):
        mistake = self.mistake if vertex.id == 7 and vertex.superstep == 1 else ""
        if mistake == "floats":
            vertex.value = np.zeros(2)  # floats
        elif mistake == "matrix":
            vertex.send(0, np.zeros((2, 2), np.int64))  # matrix
        elif mistake == "number":
            vertex.send_to_neighbors(3)  # number
        elif mistake == "value_of":
            vertex.value_of(7)[0] = 1  # value_of
        elif mistake == "edges_of":
            vertex.edges_of(7)[0] = 1  # edges_of
        if vertex.superstep == 0:
            vertex.value = np.arange(2)
            vertex.send_to_neighbors(vertex.value)
        vertex.vote_to_halt()


@dataclass(frozen=True)
class Overwrite(VertexProgram[int, Array[int]]):
    mistake: str = "write"

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            vertex.send(7, np.arange(2))
        for message in messages:
            message += 1  # write
        vertex.vote_to_halt()


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (WrongArrays("floats"), r"expected Array\[int\], not an array of float64"),
        (WrongArrays("matrix"), "with 2 dimensions"),
        (WrongArrays("number"), "which is a numpy array, not 3"),
        (WrongArrays("value_of"), "read-only"),
        (WrongArrays("edges_of"), "read-only"),
        (Overwrite(), "read-only"),
    ],
    ids=lambda each: getattr(each, "mistake", ""),
)
def test_an_array_of_the_wrong_type_or_a_write_to_one_that_is_shared(graph, program, cause):
    fails(graph, program, cause, "vertex 7", compiled=False)


@dataclass(frozen=True)
class Gathers(GASProgram[int, int]):
    mistake: str

    def initial(self, vertex):
        return 1 // (vertex.id != 7 or self.mistake != "initial")  # initial

    def gather(self, edge, neighbor):
        return 1 // (edge.target != 7 or self.mistake != "gather")  # gather

    def combine(self, a, b):
        return a + b

    def apply(self, vertex, total):
        if vertex.id == 7 and self.mistake == "send":
            vertex.send(0, 1)  # send

    def scatter(self, edge, old, new):
        return 1 // ((edge.source, edge.target) != (8, 7) or self.mistake != "scatter") > 1  # scatter


@pytest.mark.parametrize(("push_share", "vertex"), [(0.0, 7), (1.0, 8)])
def test_scatter_fails_at_the_end_that_walks_the_edge(graph, monkeypatch, push_share, vertex):
    monkeypatch.setattr(job, "TUNING", job.TUNING._replace(push_share=push_share))
    fails(graph, Gathers("scatter"), "ZeroDivisionError", f"vertex {vertex}", compiled=True)


@pytest.mark.parametrize("mistake", ["initial", "gather", "send"])
def test_a_mistake_in_gather_apply_scatter_even_at_a_hub(graph, mistake):
    cause = "sends no messages" if mistake == "send" else "ZeroDivisionError"
    fails(graph, Gathers(mistake), cause, "vertex 7", compiled=True)


@dataclass(frozen=True)
class Partitions(PartitionProgram):
    mistake: str

    def compute(self, part, messages):
        if part.index == 2 and self.mistake == "send":
            part.send(4, None)  # send
        elif part.index == 2 and self.mistake == "pickle":
            part.send(0, (id for id in part.ids))  # pickle
        elif part.index == 2 and self.mistake == "owner":
            part.owner([3, -1])  # owner
        part.vote_to_halt()

    def output(self, part):
        return part.ids[1:]


@pytest.mark.parametrize(
    ("mistake", "cause"), [("send", "only 4"), ("pickle", "cannot pickle"), ("owner", "id -1")]
)
def test_a_mistake_in_a_partition_program(graph, mistake, cause):
    fails(graph, Partitions(mistake), cause, "partition 2", compiled=False)


def test_a_partition_must_give_a_value_for_each_vertex(graph):
    with pytest.raises(JobFailed, match="a value for each of the"):
        Run(graph, Partitions("")).go()


def compute(self, vertex, messages):
    vertex.vote_to_halt()


def walks(self, vertex) -> Array[Array[VertexId]]:
    return vertex.value


@pytest.mark.parametrize(
    ("base", "members", "cause"),
    [
        (VertexProgram[int, int], {"compute": compute, "turn": priority(lambda *_: 0)}, "needs a combine"),
        (
            VertexProgram[int, int],
            {"compute": compute, "a": on_edge(lambda: 0), "b": on_edge(lambda: 0)},
            "keep one",
        ),
        (VertexProgram[Array[bool], int], {"compute": compute}, "cannot be stored"),
        (
            VertexProgram[int, int],
            {"compute": compute, "output": walks, "order_by": "value"},
            "have no order",
        ),
        (
            GASProgram[int, int],
            {"gather": compute, "combine": compute, "aply": compute},
            "is aply a misspelling",
        ),
        (Gathers, {"gather_from": "sideways"}, 'gather_from must be "in", "out" or "both"'),
    ],
)
def test_a_class_that_cannot_work_is_refused(base, members, cause):
    with pytest.raises(BadParameter, match=cause):
        declare(types.new_class("Wrong", (base,), exec_body=lambda body: body.update(members)))


def test_arrays_have_no_greatest():
    with pytest.raises(BadParameter, match="no order"):
        Max(Array[int])


@dataclass(frozen=True)
class Released(VertexProgram[int, int]):
    """Its members have names that now mean something elsewhere."""

    asynchronous = True
    gather_from = "nowhere"

    def priority(self, vertex, message):
        return 2

    def on_edge(self, message, edge):
        return 3

    def value_of(self, id):
        return self.priority(0, 0) * self.on_edge(0, 0)

    def compute(self, vertex, messages):
        vertex.value = sum(messages)
        if vertex.superstep == 0:
            vertex.send_to_neighbors(self.value_of(0))
        vertex.vote_to_halt()


def test_a_name_alone_opts_into_nothing(graph, network):
    assert run(graph, Released()).rows == {id: 6 * degree for id, degree in network.in_degree}


@dataclass(frozen=True)
class Greedy(VertexProgram[Array[int], int]):
    what: str

    def compute(self, vertex, messages):
        if self.what == "arrays":
            vertex.value = np.zeros(2 * len(vertex.value) + 1, np.int64)
        while self.what == "messages":
            vertex.send(0, 1)


@pytest.mark.parametrize("what", ["messages", "arrays"])
def test_a_job_that_outgrows_its_memory_fails_and_says_what_grew(graph, what):
    with pytest.raises(JobFailed, match=f"outgrown its memory: its {what} need"):
        Run(graph, Greedy(what), settings={"job_memory": "20MB"}).go()


def test_the_estimate_counts_each_worker_s_copy_of_the_values(tmp_path):
    """Each of 4 workers holds, for each of 10,000 vertices, two broadcasts and one value of 8 bytes."""
    graph = store(tmp_path, nx.empty_graph(10_000), partitions=4)
    own_and_result = 10_000 * (8 + 16 + 20 + 16 + 28)
    need = 4 * 10_000 * 24 + own_and_result
    with pytest.raises(ClusterError, match=r"needs about 1\.8 MB"):
        Run(graph, Released(), workers=4, settings={"job_memory": need - 1}).go()
