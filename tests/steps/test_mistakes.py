"""An author's mistake in an algorithm gets a message that names it."""

import os
from dataclasses import dataclass

import pytest

import pregel.testing
from pregel import (
    Algorithm,
    BadParameter,
    JobFailed,
    Messages,
    PregelWarning,
    Property,
    Sum,
    VertexProgram,
    step,
)
from pregel.engine.plan import Suspended
from tests.engine.running import Run, run

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Mistaken(Algorithm):
    mistake: str
    count = Property(int)

    @step
    def tally(self, vertex, amount: int):
        self.count[vertex] += amount
        if self.mistake == "raises" and self.count[vertex] == 2 and vertex.id == 7:
            raise ValueError("twice")
        if self.mistake == "no such id":
            self.count[vertex] = self.count[vertex.num_vertices]

    def run(self, job):
        calls = {
            "no step": lambda: job.run(self.output),
            "no argument": lambda: job.run(self.tally),
            "other argument": lambda: job.run(self.tally, amount=1, amuont=1),
            "float": lambda: job.run(self.tally, amount=0.5),
            "where": lambda: job.run(self.tally, where=self.count, amount=1),
            "start": lambda: job.run(self.tally, start=[120], amount=1),
            "reads": lambda: self.count[0],
            "tested": lambda: bool(job.run(self.tally, amount=1)),
        }
        calls.get(self.mistake, list)()
        if self.mistake == "refuses":
            raise BadParameter("it is no good", parameter="mistake")
        try:
            job.run(self.tally, amount=1)
            job.run(self.tally, amount=int(os.environ.get("SECOND_AMOUNT", "1")))
            job.run(self.tally, amount=1)
        except Exception:
            job.warn("swallowed")

    def output(self, vertex) -> int:
        return self.count[vertex]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            "no step",
            r"in run: TypeError: job.run takes a method with @step, which 'output' is not .*line \d+",
        ),
        ("tested", r"neither true nor false: test its \.vertices or \.converged"),
        ("no argument", "the step tally needs the argument amount"),
        ("other argument", "the step tally has no parameter amuont"),
        ("float", "in run: TypeError"),
        ("where", r"where takes a Property\(bool\)"),
        ("start", "start takes ids, which run from 0 to 119"),
        ("reads", "only a step or output can read a Property"),
        ("raises", r"in step tally, superstep 0, at vertex 7: ValueError: twice .*raise ValueError"),
        ("no such id", "a Property was given id 120, which does not exist"),
    ],
)
def test_a_mistake_in_run_or_in_a_step_fails_the_job(graph, mistake, message):
    with pytest.raises(JobFailed, match=message):
        run(graph, Mistaken(mistake))


def test_run_refuses_a_parameter_by_name(graph):
    with pytest.raises(BadParameter, match="mistake: it is no good") as refusal:
        run(graph, Mistaken("refuses"))
    assert refusal.value.parameter == "mistake"


def test_a_run_that_asks_for_something_else_after_a_recovery_fails(graph, tmp_path, monkeypatch):
    def stop(_):
        raise Suspended

    with pytest.raises(Suspended):
        Run(graph, Mistaken(""), folder=tmp_path, checkpoint_every=1, at={1: stop}).go()
    monkeypatch.setenv("SECOND_AMOUNT", "5")
    with pytest.raises(JobFailed, match="after a recovery, run asked for the step tally with other values"):
        Run(graph, Mistaken(""), folder=tmp_path).go()
    monkeypatch.delenv("SECOND_AMOUNT")
    assert set(run(graph, Mistaken(""), folder=tmp_path).rows.values()) == {3}


def algorithm(method, base=Algorithm, **members):
    return type(
        "Made",
        (base,),
        {"count": Property(int), "work": method, "run": lambda self, job: job.run(self.work)} | members,
    )()


def sets_another(self, vertex):
    self.count[vertex.id] = 1


def has_a_value(self, vertex):
    vertex.value = 1


def sends(self, vertex):
    vertex.send(0, 1)


def asks_without_an_index(self, vertex):
    if self.count:
        self.count[vertex] = 1


def sets_without_an_index(self, vertex):
    self.count = 1


def compares_without_an_index(self, vertex):
    self.count[vertex] = self.count < 3


def adds_with_an_operator(self, vertex):
    self.total += 1


def asks_for_neighbors(self, vertex):
    self.count[vertex] = len(vertex.neighbors)


def indexes_by_an_edge(self, vertex):
    self.count[vertex] = sum(self.count[edge] for edge in vertex.edges)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("method", "message"),
    [
        (asks_without_an_index, r"test one of them, .*line \d+: if self.count:"),
        (sets_without_an_index, r"as in self.count\[vertex\] = .*line \d+: self.count = 1"),
        (compares_without_an_index, "'Property' and 'int': a Property has a value for each vertex"),
        (adds_with_an_operator, r"'Aggregator' and 'int': add to an aggregator with .add\(x\)"),
        (asks_for_neighbors, "for each edge in vertex.edges"),
        (indexes_by_an_edge, "edge.source and edge.target"),
    ],
)
@pytest.mark.filterwarnings("ignore::pregel.PregelWarning")
def test_a_newcomer_is_told_what_to_write(method, message, compiled):
    with pytest.raises(JobFailed, match=message):
        pregel.testing.run(algorithm(step(method), total=Sum(int)), [(1, 2)], compiled)


def test_what_run_returns_is_not_dropped_in_silence():
    with pytest.warns(PregelWarning, match=r"put it in job\.summary"):
        pregel.testing.run(algorithm(None, run=lambda self, job: {"rounds": 1}), [(1, 2)])


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (sets_another, "sets only its own cell"),
        (has_a_value, "keep its state in a Property"),
        (sends, "needs the parameter messages"),
    ],
)
def test_what_a_step_cannot_do(graph, method, message):
    with pytest.raises(JobFailed, match=message):
        Run(graph, algorithm(step(method))).go()


def test_a_class_that_cannot_run_is_refused(graph):
    def untyped(self, vertex, messages): ...
    def waiting(self, vertex, messages: Messages[int]): ...
    def adding(self, vertex, messages: Messages[int]): ...
    def clashing(self, vertex, start: int): ...

    class Plain(VertexProgram[int, int]):
        def compute(self, vertex, messages): ...

    for program, message in [
        (algorithm(step(untyped)), "must give its type of message"),
        (algorithm(step(priority=lambda vertex, message: 0)(waiting)), "needs combine="),
        (algorithm(step(combine=sum)(adding)), r"use operator\.add"),
        (algorithm(step(clashing)), "cannot have a parameter start"),
        (algorithm(None, count=None), "needs a Property or an output"),
        (algorithm(None, coordinate=lambda self, step: None), "has no coordinate"),
        (algorithm(None, Plain), "only a subclass of pregel.Algorithm"),
    ]:
        with pytest.raises(BadParameter, match=message):
            Run(graph, program)
