"""Programs as users write them: in files, with helpers, and with mistakes."""

import subprocess
import sys
import textwrap

import networkx as nx
import pytest

from pregel import BadParameter, Conflict, JobFailed
from pregel.compiler import kernel
from pregel.program import catalog
from tests.engine.running import Run, run, store

HEADER = """\
from __future__ import annotations
import math, fractions
from dataclasses import dataclass
from typing import Literal, NamedTuple
import numpy as np
from pregel import *
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graph"), nx.DiGraph(["ab", "bc", "ac"]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def write(folder):
    def write(source, name="program.py"):
        (folder / name).write_text(HEADER + textwrap.dedent(source))
        return str(folder / name)

    return write


def line_of(file, text):
    with open(file) as lines:  # noqa: PTH123
        return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.slow
@pytest.mark.newest
def test_a_program_may_use_methods_helpers_math_numpy_and_every_kind_of_parameter(graph, write):
    file = write("""
        TABLE = np.array([10.0, 20.0, 30.0])

        class State(NamedTuple):
            total: float
            seen: bool = False

        class Row(NamedTuple):
            total: float
            seen: bool
            first: VertexId | None

        def scaled(x, by=2):
            return math.sqrt(x * x) * by

        @dataclass(frozen=True)
        class Mixed(VertexProgram[State, int]):
            chosen: tuple[VertexId, ...] = ()
            extras: tuple[float, ...] = (0.5,)
            limit: int | None = None
            mode: Literal["plain", "größer"] = "plain"
            BONUS = 1000

            @property
            def bonus(self):
                return self.BONUS if self.mode == "größer" else 0

            @staticmethod
            def half(x):
                return x / 2

            def compute(self, vertex, messages):
                if vertex.superstep == 0:
                    vertex.send_to_neighbors(vertex.id + 1)
                    vertex.value = State(0) if not self.chosen else State(0.0, vertex.id in self.chosen)
                    return
                total = scaled(TABLE[vertex.id]) + np.arange(3).sum()
                total += self.half(sum(self.extras)) + self.bonus
                if messages and self.limit != vertex.id:
                    total += max(messages) * min(messages) * len(list(messages))
                vertex.value = vertex.value._replace(total=total)
                vertex.vote_to_halt()

            def output(self, vertex) -> Row:
                for edge in vertex.in_edges:
                    if vertex.in_degree == 1:
                        return Row(vertex.value.total, vertex.value.seen, edge.source)
                return Row(vertex.value.total, vertex.value.seen, None)
    """)
    assert run(graph, file).rows == {
        "a": (23.25, False, None),
        "b": (44.25, False, "a"),
        "c": (67.25, False, None),
    }
    compiled = len(kernel._kernels)
    params = {"chosen": ["c", "a"], "extras": ["1", "3"], "limit": "2", "mode": "größer"}
    assert run(graph, file, params).rows == {
        "a": (1025, True, None),
        "b": (1046, False, "a"),
        "c": (1065, True, None),
    }
    assert len(kernel._kernels) == compiled


def test_no_edit_runs_stale_code_on_a_warm_worker(graph, write, ray_session):
    def result(own, helper, constant):
        write(f"STEP = {constant}\ndef bump(x):\n    return x + {helper} * STEP", "neighbour.py")
        file = write(f"""
            import neighbour

            class Edited(VertexProgram[int, int]):
                def compute(self, vertex, messages):
                    vertex.value = neighbour.bump({own})
                    vertex.vote_to_halt()
        """)
        return run(graph, file, engine="ray", workers=1).rows["a"]

    assert [result(*edit) for edit in [(1, 2, 3), (4, 2, 3), (4, 5, 3), (4, 5, 6), (1, 2, 3)]] == [
        7,
        10,
        19,
        34,
        7,
    ]


def test_only_a_change_of_meaning_stops_a_resumption(write):
    source = """
        class Same(VertexProgram[int, int]):
            def compute(self, vertex, messages):
                "{}"
                vertex.value = {}
    """
    code = catalog.from_file(write(source.format("Old words.", 1)))
    write("\n\n" + source.format("New words.", "1  # and a comment"))
    assert catalog.Catalog().current(code).revision == code.revision
    write(source.format("Old words.", 2))
    with pytest.raises(Conflict, match="has changed"):
        catalog.Catalog().current(code)


@pytest.mark.newest
@pytest.mark.slow
@pytest.mark.parametrize(
    "expression", ["int(fractions.Fraction(12, 2))", "sum(tuple(x for x in range(4)))", "factorial(3)"]
)
def test_what_cannot_be_compiled_runs_as_python_and_the_line_is_named(graph, write, expression):
    file = write(f"""
        def factorial(n):
            return n * factorial(n - 1) if n else 1

        class Slow(VertexProgram[int, int]):
            def compute(self, vertex, messages):
                vertex.vote_to_halt()
                vertex.value = vertex.id + {expression}

            def output(self, vertex):
                return vertex.value / 2 if vertex.id else None
    """)
    done = run(graph, file, compiled=False, workers=2)
    assert done.rows == {"a": None, "b": 3.5, "c": 4}
    culprit = "factorial(n - 1)" if "factorial" in expression else expression
    assert done.uncompiled.startswith(f"{file}, line {line_of(file, culprit)}: ")


FAULTS = {
    "raise ValueError('no good')": "ValueError: no good",
    "vertex.send(3, 1)": "id 3, which does not exist",
    "vertex.send(-1, 1)": "id -1, which does not exist",
    "vertex.value = np.zeros(2, np.int64)[vertex.id * 10**9]": "IndexError",
    "vertex.value = self.table[vertex.id + 5]": "IndexError",
    "vertex.value = 1 // (vertex.value - 1)": "ZeroDivisionError",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_superstep_the_vertex_and_the_line(graph, write, fault, ray_session):
    branches = "".join(
        f"\n                    if self.fault == {number}:\n                        {line}"
        for number, line in enumerate(FAULTS)
    )
    file = write(f"""
        @dataclass(frozen=True)
        class Faulty(VertexProgram[int, int]):
            fault: int
            table: tuple[int, ...] = (1, 2)

            def compute(self, vertex, messages):
                if vertex.superstep == 2 and vertex.id == 1:
                    vertex.value += 1{branches}
    """)
    for engine in ("inline", "ray") if "send(3" in fault else ("inline",):
        job = Run(graph, file, {"fault": list(FAULTS).index(fault)}, engine=engine, workers=2)
        with pytest.raises(JobFailed) as failure:
            job.go()
        for part in "superstep 2", "vertex 'b'", FAULTS[fault], f"{file}, line {line_of(file, fault)}":
            assert part in str(failure.value)
        assert (job.uncompiled, job.losses) == (None, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["vertex.value = 0.5", "vertex.label = 1", "self.total.value = 1", "exit(3)"]
)
def test_a_misuse_of_the_interface_fails_rather_than_misleads(graph, write, line):
    file = write(f"""
        from sys import exit

        class Misuse(VertexProgram[int, int]):
            total = Sum(int)

            def compute(self, vertex, messages):
                {line}
    """)
    with pytest.raises(JobFailed, match=f"superstep 0.*line {line_of(file, line)}"):
        Run(graph, file, max_supersteps=1).go()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = (", "SyntaxError"),
        ("x = 1", "no subclass"),
        ("class A(VertexProgram[int, int]): pass", "no compute"),
        ("class A(VertexProgram):\n def compute(self, v, m): pass", "give the types"),
        ("class A(VertexProgram[str, int]):\n def compute(self, v, m): pass", "str cannot be stored"),
        ("class A(VertexProgram[int, int]):\n k: int\n def compute(self, v, m): pass", "frozen=True"),
        (
            "class A(VertexProgram[int, int]):\n order_by = 'x'\n def compute(self, v, m): pass",
            "columns are value",
        ),
        ("class A(VertexProgram[int, int]): pass\nclass B(VertexProgram[int, int]): pass", "has A, B"),
    ],
)
def test_a_wrong_declaration_is_refused_before_any_job(write, source, cause):
    with pytest.raises(BadParameter, match=cause):
        catalog.from_file(write(source))


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"dampng": 0.5}, "did you mean damping"),
        ({"damping": "much"}, "valid number"),
        ({"damping": "nan"}, "damping cannot be"),
        ({"damping": [0.5, 0.6]}, "one value"),
        ({"iterations": True}, "type int"),
        ({"iterations": 2**70}, "64 bits"),
        ({"source": 1.5}, "a vertex's key"),
    ],
)
def test_parameters_are_checked_by_their_types(graph, params, cause):
    with pytest.raises(BadParameter, match=cause):
        Run(graph, "pagerank", params)


@pytest.mark.newest
@pytest.mark.slow
def test_a_constant_edited_in_a_notebook_takes_effect(graph):
    cell = {"__name__": "__main__"}
    source = """
        SIZE = 1
        class Cell(VertexProgram[int, int]):
            def compute(self, vertex, messages):
                vertex.value = SIZE
                vertex.vote_to_halt()
    """
    exec(HEADER + textwrap.dedent(source), cell)
    assert run(graph, cell["Cell"]()).rows["a"] == 1
    cell["SIZE"] = 2
    assert run(graph, cell["Cell"]()).rows["a"] == 2


@pytest.mark.slow
def test_a_package_adds_an_algorithm_through_the_entry_point_group(tmp_path):
    (tmp_path / "plugin.py").write_text(
        HEADER + "class Seven(VertexProgram[int, int]):\n def compute(self, v, m): v.value = 7; v.finish()"
    )
    (tmp_path / "plugin-1.dist-info").mkdir()
    (tmp_path / "plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    (tmp_path / "plugin-1.dist-info/entry_points.txt").write_text(
        "[pregel.algorithms]\nlucky = plugin:Seven\n"
    )
    script = """
        import sys, networkx, pregel
        sys.path.append(sys.argv[1])
        client = pregel.PregelClient(engine="inline")
        client.ingest(networkx.path_graph(2))
        print(client.run("Lucky").to_dict())
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), tmp_path], capture_output=True, text=True
    )
    assert done.stdout == "{0: 7, 1: 7}\n", done.stderr


def test_another_environments_packages_are_libraries(tmp_path):
    (borrowed := tmp_path / "site-packages").mkdir()
    for file in borrowed / "library.py", tmp_path / "own.py":
        file.touch()
    script = f"""
        import sys
        sys.path += [{str(borrowed)!r}, {str(tmp_path)!r}]
        import library, own
        from pregel.process.user_code import is_users
        assert is_users(own) and not is_users(library)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)
