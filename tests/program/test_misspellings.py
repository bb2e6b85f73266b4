import dataclasses
import warnings

import networkx
import pytest

from pregel import BadParameter, PregelClient, PregelWarning, Sum, VertexProgram
from pregel.program import catalog
from pregel.program.declaration import declare
from pregel.program.misspellings import warnings_for


class Plain(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        vertex.value = vertex.id
        vertex.vote_to_halt()


def method(self, *arguments):
    return 0


def warned(base=Plain, **members):
    return warnings_for("Mine", declare(type("Mine", (base,), members)), {})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((name, "combine") for name in ("combiner", "Combine", "_combine", "cobmine", "combine_messages")),
        *((name, "output") for name in ("outputs", "ouput", "get_output")),
        *((name, "coordinate") for name in ("coordinator", "cordinate", "master_compute", "masterCompute")),
        *((name, "summarize") for name in ("summarise", "summary")),
        *((name, "order_by") for name in ("orderby", "orderBy", "ORDER_BY", "ordered_by", "sort_by")),
        *((name, "undirected") for name in ("undirect", "is_undirected", "directed", "unidrected")),
    ],
)
def test_a_near_miss_is_named_with_what_was_meant(written, meant):
    member = {"order_by": "-value", "undirected": True}.get(meant, method)
    assert warned(**{written: member}) == [
        f"Mine: {written} is ignored, since pregel reads no such name: did you mean {meant}?"
    ]


def test_helpers_aggregators_and_unrelated_names_are_left_alone():
    def through_a_function(program):
        return program.combiner(1, 2)

    def compute(self, vertex, messages):
        vertex.value = through_a_function(self) + self.directed

    assert warned(compute=compute, combiner=method, directed=True) == []
    assert warned(combine=method, combiner=method) == []
    assert warned(outputs=Sum(int), order=Sum(int), rounds=3, compare=method, count=method) == []


def test_a_misspelt_override_is_found():
    base = type("Base", (Plain,), {"order_by": "value"})
    assert "did you mean order_by" in warned(base, orderby="-value")[0]


def test_fields_and_their_metadata_are_checked():
    @dataclasses.dataclass(frozen=True)
    class Mine(Plain):
        keep_loops: bool = True
        undirected: bool = True
        k: int = dataclasses.field(default=1, metadata={"min": 0, "descripton": "Rounds", "unit": "s"})

    found = warnings_for("Mine", declare(Mine), {"keep_loops": False, "undirected": False, "k": 1})
    assert ["keep_loops=False is ignored" in found[0], "mean 'ge'" in found[1], len(found)] == [True, True, 3]
    assert len(warnings_for("Mine", declare(Mine), {"keep_loops": True, "undirected": False, "k": 1})) == 2


def test_a_misspelt_compute_is_pointed_out():
    class Mine(VertexProgram[int, int]):
        comptue = method

    with pytest.raises(BadParameter, match="no compute method: is comptue a misspelling"):
        declare(Mine)


def test_no_built_in_draws_a_warning():
    for name in (algorithm.name for algorithm in catalog.Catalog().describe()):
        assert warnings_for(name, catalog.Catalog().get(name).declaration, {}) == []


def test_the_job_runs_and_each_interface_warns_once(cli, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from pregel import VertexProgram\n"
        "class Mine(VertexProgram[int, int]):\n"
        "    orderby = '-value'\n"
        "    def compute(self, vertex, messages):\n"
        "        vertex.value = vertex.id\n"
        "        vertex.vote_to_halt()\n"
    )
    with PregelClient(engine="inline") as client:
        client.ingest(networkx.path_graph(3))
        with warnings.catch_warnings(record=True, action="always", category=PregelWarning) as caught:
            result = client.run(file)
    assert result.to_dict() == {0: 0, 1: 1, 2: 2}
    assert [str(warning.message) for warning in caught] == result.job.warnings != []
    done = cli("run", file)
    assert (done.exit_code, done.stderr.count("did you mean order_by?")) == (0, 1)
